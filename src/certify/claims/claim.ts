import { formatCount } from '../../core/format.ts';
import type { RowResult } from '../../measure/grader.ts';
import { chanceOfAtMost, errorsAllowed, instancesNeeded, pValueAbove } from '../../stats/binomial.ts';

/** Of some `rows`, the `trials` that a claim is about, and the `hits` among those. Means over replays are fractions. */
export interface Tally {
  hits: number;
  trials: number;
  rows: number;
}

export const HIT: Tally = { hits: 1, trials: 1, rows: 1 };
export const MISS: Tally = { hits: 0, trials: 1, rows: 1 };
/** A row that says nothing about a claim. */
export const NO_TRIAL: Tally = { hits: 0, trials: 0, rows: 1 };

export function addTallies(tallies: Iterable<Tally>): Tally {
  const total = { hits: 0, trials: 0, rows: 0 };
  for (const { hits, trials, rows } of tallies) {
    total.hits += hits;
    total.trials += trials;
    total.rows += rows;
  }
  return total;
}

export function scaleTally({ hits, trials, rows }: Tally, factor: number): Tally {
  return { hits: hits * factor, trials: trials * factor, rows: rows * factor };
}

export const rateOf = ({ hits, trials }: Tally): number => (trials === 0 ? 0 : hits / trials);

/** One testable statement about a protocol. The race, the odds, the ladder, `eval` and the report all read it. */
export interface Claim {
  /** Tells it from a goal's other claims. */
  name: string;
  /** The setting that asked for it, as the user wrote it. */
  askedAs: string;
  /** The class that it is about. `rowsNeeded` then counts rows of that class. */
  label?: string;
  /** What its `rate` must exceed. */
  floor: number;
  /** Follows "This protocol". `unit` is what a row is called, where that is not a task. */
  describe(unit?: string): string;
  /** What one row adds. A fault is never a hit. */
  count(row: RowResult): Tally;
  /** A tally in a few words. */
  finding(tally: Tally): string;
  rate(tally: Tally): number;
  /** How many rows its rate is taken over. */
  size(tally: Tally): number;
  /** Of one of those rows, for a protocol that only just meets it. */
  variance(tally: Tally): number;
  /** A row's worth, by which two candidates are compared row by row. */
  merit(tally: Tally): number;
  /** The fewest trials on which a perfect score passes. */
  rowsNeeded(): number;
  pValue(tally: Tally): number;
  /** The chance that a protocol that did so on search rows passes on that many sealed rows. */
  chance(tally: Tally, sealedRows: number): number;
  /** By how much such a protocol's rate exceeds what the sealed rows must show. */
  margin(tally: Tally, sealedRows: number): number;
}

/** Whether accuracy and coverage, which every result states, are all that a claim is about. */
export const followsFromRates = ({ name }: Pick<Claim, 'name'>): boolean =>
  name === 'accuracy' || name === 'coverage';

/** The rate that so many trials must show to pass. */
export function rateNeeded(floor: number, trials: number, confidence: number): number {
  return 1 - Math.max(0, errorsAllowed(trials, floor, confidence)) / (trials || 1);
}

/** The claim that more than a share `floor` of trials are hits, by the exact binomial test. */
export function shareClaim(
  floor: number,
  confidence: number,
  about: Pick<Claim, 'name' | 'askedAs' | 'label' | 'describe' | 'count'>,
): Claim {
  const trialsIn = ({ trials, rows }: Tally, sealedRows: number) =>
    Math.round((sealedRows * trials) / (rows || 1));
  // A fit asks for the same few numbers thousands of times.
  const ratesNeeded = new Map<number, number>();
  return {
    ...about,
    floor,
    finding: ({ hits, trials }) => `${formatCount(hits)} of ${formatCount(trials)}`,
    rate: rateOf,
    size: ({ trials }) => trials,
    variance: () => floor * (1 - floor),
    // A row that is no trial neither helps nor harms, so it is worth as much as the floor.
    merit: ({ hits, trials }) => hits + (1 - trials) * floor,
    rowsNeeded: () => instancesNeeded(floor, confidence),
    pValue: ({ hits, trials }) => pValueAbove(floor, hits, trials),
    chance(tally, sealedRows) {
      const trials = trialsIn(tally, sealedRows);
      const allowed = errorsAllowed(trials, floor, confidence);
      return chanceOfAtMost(allowed, trials, tally.trials - tally.hits, tally.trials);
    },
    margin(tally, sealedRows) {
      const trials = trialsIn(tally, sealedRows);
      const needed = ratesNeeded.get(trials) ?? rateNeeded(floor, trials, confidence);
      ratesNeeded.set(trials, needed);
      return rateOf(tally) - needed;
    },
  };
}

/** How a claim fared on some rows, as a certificate keeps it. */
export interface ClaimResult {
  name: string;
  statement: string;
  /** What the rows showed, in a few words. */
  finding: string;
  /** For `within`, the trials are the rows that only one of the two got right, and the hits are the protocol's. */
  hits: number;
  trials: number;
  pValue: number;
  passed: boolean;
}

/** A line for each claim, where a goal has more than the score alone can show. */
export function describeClaims(results: readonly ClaimResult[]): string[] {
  if (results.every(followsFromRates)) return [];
  return results.map(
    ({ statement, finding, passed }) => `${passed ? 'Passed' : 'Not shown'}: it ${statement} (${finding}).`,
  );
}

/** Each claim is tested at the full risk. That all hold is one statement, so their number needs no correction. */
export function testClaims(
  claims: readonly Claim[],
  rows: readonly RowResult[],
  risk: number,
  unit?: string,
): ClaimResult[] {
  return claims.map((claim) => {
    const tally = addTallies(rows.map(claim.count));
    const pValue = claim.pValue(tally);
    const { hits, trials } = tally;
    const words = { name: claim.name, statement: claim.describe(unit), finding: claim.finding(tally) };
    return { ...words, hits, trials, pValue, passed: risk > 0 && pValue <= risk };
  });
}
