import type { Program } from '../project/program.ts';
import { formatMetric } from '../wire/comment.ts';
import { didNotRun, type Outcome } from '../wire/events.ts';
import { acceptedMetrics, type Row } from './ledger.ts';
import { bestOf, contradictionOf, gainOf, type Result } from './queries.ts';
import type { Attempt, Posted, Thesis } from './types.ts';

export interface Ruling {
  outcome: Outcome;
  /** One sentence for the people on the thread. */
  why: string;
}

/** The gain that must be exceeded. `noise` is the gain's standard error; unmeasured, it lets nothing through. */
export function requiredGain(program: Program, noise: number | undefined): number {
  const beyondNoise = program.noiseMargin > 0 ? program.noiseMargin * (noise ?? Number.POSITIVE_INFINITY) : 0;
  return Math.max(program.tolerance ?? 0, beyondNoise);
}

/** Why an attempt cannot be believed, if another gives its commit a different result. */
export function conflictOf(
  attempt: Result | undefined,
  thesis: Thesis,
  program: Program,
): string | undefined {
  const other = attempt && contradictionOf(attempt, thesis, program);
  if (!other) return undefined;
  const results = [attempt, other].map(
    ({ metric, observation }) => `${formatMetric(metric)} (${observation})`,
  );
  return `Commit ${attempt.candidate_sha?.slice(0, 7)} has conflicting results: ${results.join(' and ')}.`;
}

/** The ruling of a project that needs no confirmations. */
export function ruleOnAttempt(
  attempt: Attempt,
  headSha: string,
  ledger: readonly Row[],
  program: Program,
): Ruling {
  const lacking = (why: string): Ruling => ({ outcome: 'non_improvement', why });
  if (attempt.candidate_sha !== undefined && attempt.candidate_sha !== headSha) {
    return { outcome: 'stale', why: `The attempt measured ${attempt.candidate_sha}, which is not the head.` };
  }
  if (didNotRun(attempt.observation)) return lacking('The attempt has no metric.');
  if (attempt.baseline_metric === undefined) return lacking('The attempt has no baseline.');
  const needed = requiredGain(program, attempt.noise);
  if (!Number.isFinite(needed))
    return lacking('This project sets noise_margin, and the attempt measured no noise.');
  const gain = gainOf(attempt.metric, attempt.baseline_metric, program);
  const figures = `The gain is ${formatMetric(gain)}; it must exceed ${formatMetric(needed)}.`;
  if (gain <= needed) return lacking(figures);
  const best = bestOf(acceptedMetrics(ledger), program);
  if (best && gainOf(attempt.metric, best.metric, program) < 0) {
    return lacking(`The best accepted metric, ${formatMetric(best.metric)}, is better.`);
  }
  const caveat = attempt.noise === 0 ? ' Its repeated runs did not vary, so they measured no noise.' : '';
  return { outcome: 'accepted', why: figures + caveat };
}

export function ruleOnReviews(
  reviews: readonly Posted<'review'>[],
  baseMoved: boolean,
  program: Program,
): Ruling {
  if (baseMoved)
    return { outcome: 'stale', why: `${program.mainBranch} has changed since a review's baseline.` };
  if (new Set(reviews.flatMap((review) => review.env_sha ?? [])).size > 1) {
    return { outcome: 'disagreement', why: 'The reviewers ran different evaluators.' };
  }
  if (2 * reviews.filter((review) => didNotRun(review.observation)).length >= reviews.length) {
    return { outcome: 'infra_failure', why: 'At least half of the reviews did not run.' };
  }
  const metrics = reviews.map((review) => review.metric);
  const spread = Math.abs(gainOf(Math.max(...metrics), Math.min(...metrics), program));
  const agreed = (seen: string) =>
    spread <= (program.tolerance ?? 0) && reviews.every((review) => review.observation === seen);
  if (agreed('improved')) return { outcome: 'accepted', why: 'Every reviewer saw the improvement.' };
  if (agreed('no_improvement')) return { outcome: 'non_improvement', why: 'No reviewer saw an improvement.' };
  return { outcome: 'disagreement', why: `The reviews differ; their metrics span ${formatMetric(spread)}.` };
}

/** A zero-confirmation `non_improvement` and the two outcomes that requeue leave the issue open. */
export function closesThesis({
  outcome,
  confirmations,
}: {
  outcome: Outcome;
  confirmations: number;
}): boolean {
  if (outcome === 'non_improvement') return confirmations > 0;
  return outcome !== 'stale' && outcome !== 'infra_failure';
}
