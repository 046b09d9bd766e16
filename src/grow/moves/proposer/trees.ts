import type { Move } from '../../move.ts';
import { askerOf } from './ask.ts';
import { treeBrief } from './briefs.ts';
import { mostCallsFor } from './limits.ts';
import { hasRoom, pursue } from './rounds.ts';
import { readTree, treesIn } from './tree.ts';

/** A model writes whole protocols. */
export const trees: Move = {
  name: 'proposed trees',
  mostCalls: (plan) => mostCallsFor('tree', plan),
  async *propose(study) {
    const { proposer } = study.plan;
    if (!proposer) return;
    yield* pursue(study, {
      kind: 'tree',
      title: 'Proposed trees',
      proposer,
      ask: askerOf(proposer, study.measurer.session.signal),
      parent() {
        const front = study.front();
        if (!front.some((each) => hasRoom(study, each, 'tree'))) return undefined;
        return front.find((each) => study.standing(each).price < study.safePrice);
      },
      brief: (parent, failures) => treeBrief(study, parent, failures),
      read: (reply, parent) => ({
        protocol: readTree(study, treesIn(reply)[0] ?? ''),
        edit: `a tree proposed by ${proposer.name}`,
        parent,
        fitted: (parent.fitted ?? 0) + 1,
      }),
    });
  },
};
