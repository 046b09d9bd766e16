import { addCost } from '../../../core/cost.ts';
import { type Action, actionsOf, type Protocol } from '../../../protocol/types.ts';
import { assemble } from '../../build.ts';
import type { Candidate, Proposal, RowScore } from '../../candidate.ts';
import type { StudyView } from '../../study.ts';

export const STUDENT_ACTION: Action = {
  kind: 'action',
  name: 'student',
  student: true,
  flags: [],
  onSuccess: [{ symbol: '@answer', expression: 'result' }],
  onFailure: [],
};

export const asksStudent = (protocol: Protocol): boolean =>
  actionsOf(protocol).some(({ student }) => student);

/** For each share of rows, the confidence under which about that share falls, in as few digits as tell them apart. */
export function thresholdsAt({ scores }: Candidate, shares: readonly number[]): number[] {
  const sorted = Float64Array.from(scores, ({ confidence = 0 }) => confidence).sort();
  return shares.map((share) => {
    const confidence = sorted[Math.min(sorted.length - 1, Math.round(share * sorted.length))] ?? 0;
    return Number((1 - Number((1 - confidence).toPrecision(3))).toFixed(9));
  });
}

/**
 * The student answers when it is sure enough, and otherwise `fallback` does, or nobody. It also passes on an input
 * that is unlike every training row, however sure it is: no search row can show what it would do with those.
 */
export function gate(study: StudyView, alone: Candidate, threshold: number, fallback?: Candidate): Proposal {
  const [doubts, words] = [[`confidence < ${threshold}`], `under a confidence of ${threshold}`];
  return gateOn(study, alone, { doubts, words, action: STUDENT_ACTION }, fallback);
}

/** A gate at which the student's `action` passes on a row when any of the `doubts` holds. `words` says when that is. */
export function gateOn(
  study: StudyView,
  alone: Candidate,
  { doubts, words, action }: { doubts: readonly string[]; words: string; action: Action },
  fallback?: Candidate,
): Proposal {
  const flags: Action['flags'] = [
    ...doubts.map((expression) => ({ kind: 'when' as const, expression })),
    { kind: 'when', expression: 'novelty >= 1' },
    ...(study.view.hasChecks ? [{ kind: 'check' as const }] : []),
  ];
  return {
    protocol: assemble(study.learned, ({ use, graft }) => ({
      kind: 'selector',
      children: [use({ ...action, flags }), fallback ? graft(fallback.protocol) : { kind: 'abstain' }],
    })),
    edit: `${words}, ${fallback ? `hand over to ${fallback.edit}` : 'abstain'}`,
    parent: alone,
    fallback,
    fitted: (fallback?.fitted ?? 0) + doubts.length,
  };
}

/** Each of a run of gates hands over this share of the rows that the one before it does. */
const NARROWING = 0.975;
const NARROWEST_SHARE = 0.005;

/**
 * Every gate to a teacher that hands over at most `share` of the rows, the safest first, and then the student alone.
 * Each makes all the errors of those before it, so a test that takes them in turn loses nothing by their number.
 */
export function everyGate(study: StudyView, alone: Candidate, teacher: Candidate, share: number): Protocol[] {
  const shares: number[] = [];
  for (let next = share; next >= NARROWEST_SHARE; next *= NARROWING) shares.push(next);
  const thresholds = [...new Set(thresholdsAt(alone, shares))];
  return [...thresholds.map((each) => gate(study, alone, each, teacher).protocol), alone.protocol];
}

/** The scores that a gate would get, from the student's and from those of what it hands over to. */
export function gatedScores(
  alone: Candidate,
  threshold: number,
  handedOver: readonly RowScore[],
): RowScore[] {
  return handedOver.map((theirs, row) => {
    const own = alone.scores[row] as RowScore;
    if ((own.confidence ?? 0) >= threshold) return own;
    // Only a hosted embedder makes a student's answer cost anything.
    return own.cost.tokens === 0 ? theirs : { ...theirs, cost: addCost(theirs.cost, own.cost) };
  });
}
