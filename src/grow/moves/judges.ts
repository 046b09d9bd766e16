import { abilitiesOf, readsPrompt } from '../../model/abilities.ts';
import type { Action, Node } from '../../protocol/types.ts';
import { auroc } from '../../stats/auroc.ts';
import { quantile } from '../../stats/summary.ts';
import { type Arm, oracleOf } from '../arm.ts';
import { assemble, singleCall, voteNode } from '../build.ts';
import type { Candidate, Proposal } from '../candidate.ts';
import { type Move, onEveryRow, type Rounds } from '../move.ts';
import type { StudyView } from '../study.ts';
import { MOST_ARMS, MOST_PAID_DRAWS } from './pilot.ts';

/** A probe is tried on this many rows, and kept if it tells right from wrong this well. */
const PROBE_TRIAL = { rows: 48, auroc: 0.65 };
/** The calls of both probes on one arm, and of all contests in one order of its draws. */
const MOST_CALLS = { probes: 3, contests: 10 };
export const MOST_PROBE_CALLS = MOST_CALLS.probes;
const GATE_QUANTILES = [0.1, 0.2, 0.35, 0.5, 0.7];

/** The arm's single call with the first way of measuring confidence that works on it, if one does. */
export async function* withConfidence(
  study: StudyView,
  { single, model }: Arm,
  rows = PROBE_TRIAL.rows,
): Rounds<Candidate | undefined> {
  if (!single.action) return undefined;
  for (const confidence of abilitiesOf(model).confidences) {
    const action = { ...single.action, confidence };
    const edit = `${confidence} confidence`;
    const round = {
      proposals: [
        { protocol: singleCall(study.learned, action), edit, parent: single, action, isProbe: true },
      ],
      activity: `Trying ${edit} on ${model.name}`,
      replays: study.findings.replays,
    };
    const [trial] = yield { ...round, trial: Math.min(rows, study.rows.length) };
    if (!trial) continue;
    const separation = auroc(
      trial.candidate.scores.map(({ confidence = 0, correct }) => ({ confidence, correct: correct > 0.5 })),
    );
    if ((separation ?? 0) < PROBE_TRIAL.auroc) continue;
    yield round;
    return trial.candidate;
  }
  return undefined;
}

/** Keeps a confident answer, and otherwise escalates or abstains. The thresholds come from the search rows. */
function gates(study: StudyView, probed: Candidate, stronger: Action | undefined): Proposal[] {
  const { action } = probed;
  if (!action) return [];
  const confidences = probed.scores.map(({ confidence = 0 }) => confidence);
  const thresholds = new Set(GATE_QUANTILES.map((share) => Number(quantile(confidences, share).toFixed(3))));
  const fallbacks = [...(stronger ? [stronger] : []), ...(study.goal.minCoverage < 1 ? [undefined] : [])];
  return [...thresholds].flatMap((threshold) =>
    fallbacks.map((fallback) => ({
      protocol: assemble(study.learned, ({ use }) => {
        const flags: Action['flags'] = [{ kind: 'when', expression: `confidence < ${threshold}` }];
        if (study.view.hasChecks) flags.push({ kind: 'check' });
        return {
          kind: 'selector',
          children: [use({ ...action, flags }), fallback ? use(fallback) : { kind: 'abstain' }],
        };
      }),
      edit: `${fallback ? `escalate to ${fallback.name}` : 'abstain'} under a confidence of ${threshold}`,
      parent: probed,
      fitted: 2,
    })),
  );
}

/** Several draws, chosen among by a judge or weighed by confidence. */
function contests(study: StudyView, arm: Arm, judge: string, probed: Candidate | undefined): Proposal[] {
  const proposal = (edit: string, voter: Action, wrap: (voter: Node) => Node): Proposal => ({
    protocol: assemble(study.learned, ({ use }) => wrap(use(voter))),
    edit,
    parent: arm.single,
    fitted: 1,
  });
  const judged = (['ranking', 'tournament'] as const).map((by) =>
    proposal(`best of 3 by ${by}`, arm.voter, (voter) => ({
      kind: 'best',
      of: 3,
      by,
      judge,
      children: [voter],
    })),
  );
  const confidence = probed?.action?.confidence;
  if (!confidence) return judged;
  const weighted = proposal(
    'vote weighted by confidence',
    { ...arm.voter, confidence, weight: 'confidence' },
    (voter) => voteNode(voter, { ahead: 0.9, max: 4 }),
  );
  return [...judged, weighted];
}

async function* tryJudges(study: StudyView): Rounds {
  const { arms, replays } = study.findings;
  const standing = ({ single }: Arm) => study.standing(single);
  const [strongest] = arms.toSorted((a, b) => standing(b).accuracy - standing(a).accuracy);
  const couldChooseWell = study.maxCalls > 1 && oracleOf(arms) >= study.odds.accuracyNeeded;
  for (const arm of arms.filter(({ model }) => abilitiesOf(model).confidences.length > 0)) {
    if (!strongest || 1.5 * standing(arm).price >= study.safePrice) continue;
    const mayEscalate = study.maxCalls > 1 && standing(strongest).price > 1.5 * standing(arm).price;
    const stronger = mayEscalate ? strongest.single.action : undefined;
    const needsMore =
      arm === strongest && study.safePrice === Infinity && couldChooseWell && readsPrompt(arm.model);
    const probed =
      stronger || needsMore || study.goal.minCoverage < 1 ? yield* withConfidence(study, arm) : undefined;
    if (probed)
      yield { proposals: gates(study, probed, stronger), activity: 'Trying confidence gates', replays };
    if (needsMore && study.safePrice === Infinity) {
      const proposals = contests(study, arm, arm.model.name, probed);
      yield { proposals, activity: 'Trying judges', trial: 'race', replays };
    }
  }
}

/** Confidence gates and the judge patterns. They need new draws, so each is tried only where it could win. */
export const judges: Move = {
  name: 'judges',
  mostCalls(plan) {
    const draws = MOST_ARMS * MOST_CALLS.probes + MOST_PAID_DRAWS * MOST_CALLS.contests;
    return onEveryRow(plan, draws, plan.models.filter(readsPrompt));
  },
  propose: tryJudges,
};
