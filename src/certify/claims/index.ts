import type { Grading } from '../../domain/graders.ts';
import type { FullGoal } from '../../session/options.ts';
import { accuracy } from './accuracy.ts';
import type { Claim } from './claim.ts';
import { precision, recall } from './classes.ts';
import { coverage } from './coverage.ts';
import { latency } from './latency.ts';
import { within } from './within.ts';

/** Each gives the claims of its kind that a goal asks for. A certificate's sentence lists them in this order. */
const KINDS = [coverage, accuracy, within, recall, precision, latency];

export function claimsOf(goal: FullGoal & Grading): Claim[] {
  return KINDS.flatMap((kind) => kind(goal));
}

/** What follows "This protocol". */
export function describeGoal(goal: FullGoal & Grading, unit?: string): string {
  return claimsOf(goal)
    .map((claim) => claim.describe(unit))
    .join(' and ');
}
