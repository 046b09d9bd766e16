import type { Goal } from '../../session/options.ts';
import { accuracy } from './accuracy.ts';
import type { Claim, ClaimResult } from './claim.ts';
import { coverage } from './coverage.ts';

/** Each gives the claims of its kind that a goal asks for. A certificate's sentence lists them in this order. */
const KINDS = [coverage, accuracy];

export function claimsOf(goal: Required<Goal>): Claim[] {
  return KINDS.flatMap((kind) => kind(goal));
}

/** What follows "This protocol". */
export function describeGoal(goal: Required<Goal>, unit?: string): string {
  return claimsOf(goal)
    .map((claim) => claim.describe(unit))
    .join(' and ');
}

/** Results have fields of their own for accuracy and coverage, so they list claims only where there are others. */
export function listedClaims(results: ClaimResult[]): { claims?: ClaimResult[] } {
  return results.some(({ name }) => name !== 'accuracy' && name !== 'coverage') ? { claims: results } : {};
}
