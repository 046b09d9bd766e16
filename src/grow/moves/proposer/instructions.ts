import { excerpt } from '../../../core/format.ts';
import { canonicalJson } from '../../../core/json.ts';
import { singleCall } from '../../build.ts';
import type { Candidate, Proposal } from '../../candidate.ts';
import type { Move } from '../../move.ts';
import { editableCalls, singlesOf } from '../single-calls.ts';
import { askerOf } from './ask.ts';
import { instructionBrief } from './briefs.ts';
import { literal, readInstruction } from './instruction.ts';
import { mostCallsFor } from './limits.ts';
import { hasRoom, pursue } from './rounds.ts';

const settingsOf = ({ action }: Candidate) => canonicalJson({ ...action, task: undefined });

/** A model writes instructions for single calls, which the pilot and the votes then build on. */
export const instructions: Move = {
  name: 'proposed instructions',
  mostCalls: (plan) => mostCallsFor('instruction', plan),
  async *propose(study) {
    const { proposer } = study.plan;
    if (!proposer) return;
    const ask = askerOf(proposer, study.measurer.session.signal);
    const byTemplate = new Map<string | undefined, string>();

    function instructed(parent: Candidate, instruction: string): Proposal {
      if (!parent.action) throw new Error('Only a single call can take an instruction.');
      const action = { ...parent.action, task: `${literal(instruction)}\n\n{{task}}` };
      byTemplate.set(action.task, instruction);
      const edit = `the instruction "${excerpt(instruction, 40)}"`;
      return { protocol: singleCall(study.learned, action), edit, parent, action, fitted: 1 };
    }

    /** Whether an instruction has already made this call safe. Another would cost about the same. */
    const isMended = (call: Candidate) =>
      study.finishers.some(
        (each) =>
          byTemplate.has(each.action?.task) && settingsOf(each) === settingsOf(call) && study.isSafe(each),
      );

    for (const { plain, model } of editableCalls(study)) {
      yield* pursue(study, {
        kind: 'instruction',
        title: `Proposed instructions for ${model.name}`,
        proposer,
        ask,
        parent: () =>
          [...singlesOf(study, model), plain].find(
            (each) => hasRoom(study, each, 'instruction') && !isMended(each),
          ),
        brief: (parent, failures) => instructionBrief(parent, byTemplate.get(parent.action?.task), failures),
        read: (reply, parent) => instructed(parent, readInstruction(reply)),
        // The instruction may make the parent's examples needless.
        sequel: ({ action }) => instructed(plain, byTemplate.get(action?.task) ?? ''),
      });
    }
  },
};
