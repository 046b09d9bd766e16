import { readsPrompt } from '../../model/abilities.ts';
import { type Check, type Node, nodesOf } from '../../protocol/types.ts';
import { mean } from '../../stats/summary.ts';
import { type Arm, ballotsOf } from '../arm.ts';
import { assemble, rebuilt } from '../build.ts';
import type { Proposal } from '../candidate.ts';
import { type Move, onEveryRow } from '../move.ts';
import type { StudyView } from '../study.ts';
import { MOST_ARMS } from './pilot.ts';

const SOUND: Check = { kind: 'check', name: 'sound', verify: '@answer' };
const MOST_TRIES = 3;

function repairsOf(study: StudyView, arms: readonly Arm[]): Proposal[] {
  const accuracyOf = ({ single }: Arm) => study.standing(single).accuracy;
  const strongest = arms.toSorted((a, b) => accuracyOf(b) - accuracyOf(a))[0];
  return arms.flatMap((arm): Proposal[] => {
    const { single, model } = arm;
    const { action } = single;
    const rejected = mean(study.rows.map((_, row) => Number(ballotsOf(arm, row)[0]?.key === undefined)));
    // With no stronger arm to fall back on, a repair can at best mend every rejected answer.
    const isHopeless = arm === strongest && accuracyOf(arm) + rejected < study.odds.aim;
    if (rejected === 0 || isHopeless) return [];
    if (!action || !readsPrompt(model) || study.standing(single).price >= study.safePrice) return [];
    const repaired = (max: number, fallback?: Arm): Proposal => ({
      protocol: assemble(study.learned, ({ use }) => {
        const tries: Node = { kind: 'retry', max, critique: true, children: [use(action), use(SOUND)] };
        return fallback?.single.action
          ? { kind: 'selector', children: [tries, use(fallback.single.action)] }
          : tries;
      }),
      edit: `verify and repair, up to ${max} tries${fallback ? `, then ${fallback.voter.name}` : ''}`,
      parent: single,
      fitted: fallback ? 2 : 1,
    });
    return [repaired(2), repaired(MOST_TRIES), ...(strongest !== arm ? [repaired(2, strongest)] : [])];
  });
}

/** Verify and repair: an answer that fails a run-time rule goes back with the critique, and then to a stronger arm. */
export const repairs: Move = {
  name: 'repairs',
  mostCalls: (plan) => onEveryRow(plan, MOST_ARMS * (MOST_TRIES - 1), plan.models.filter(readsPrompt)),
  async *propose(study) {
    const { arms, replays } = study.findings;
    if (!study.view.hasChecks) return;
    yield { proposals: repairsOf(study, arms), activity: 'Trying repairs', trial: 'race', replays };
  },
  vary({ view, models }, protocol) {
    const retries = nodesOf(protocol.root).some(({ kind }) => kind === 'retry');
    if (retries || !view.hasChecks || !models.some(readsPrompt)) return [];
    const repairing = rebuilt(
      protocol,
      (action) => ({ ...action, flags: [...action.flags, { kind: 'check' }] }),
      (root) => ({ kind: 'retry', max: 2, critique: true, children: [root] }),
    );
    return [{ edit: 'verify and repair, up to 2 tries', protocol: repairing }];
  },
};
