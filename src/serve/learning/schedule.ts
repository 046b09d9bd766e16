import { instancesNeeded } from '../../stats/binomial.ts';

/** The chance that any version, however many there come to be, is promoted although it misses the target. */
export const PROMOTION_RISK = 0.05;
/** The first version has learned the least and is the soonest replaced, so the second test takes the most risk. */
const FIRST_SHARES = [0.2, 0.5];
const LATER_SHARE = 0.3;
/** Sizes are in disagreements that the target allows, since those carry the information. */
const ERRORS = { firstSearch: 40, fewestScoring: 5, mostScoring: 80, shortestTest: 20, longestTest: 160 };
/** A lower target needs no fewer rows than this one, because a student still has to learn. */
const EASIEST_TARGET = 0.8;
/** A test allows some disagreements only with a few times the rows on which a perfect score passes. */
const PERFECT_MULTIPLE = 3;
/** A test is expected to pay for itself within as many requests as there have been, or this many. */
const SHORTEST_PAYBACK = 10_000;
/** A smaller saving, in answers of the teacher for each request, is not worth any of the risk. */
const LEAST_SAVING = 0.02;

/** The risk of test number `test`, rounded down to two digits. Those of all tests sum to under `PROMOTION_RISK`. */
export function riskOfTest(test: number): number {
  const later = test - FIRST_SHARES.length;
  const risk = PROMOTION_RISK * (FIRST_SHARES[test - 1] ?? LATER_SHARE / (later * (later + 1)));
  const unit = 10 ** (Math.floor(Math.log10(risk)) - 1);
  return Number((Math.floor(risk / unit + 1e-9) * unit).toPrecision(2));
}

export const rowsFor = (purpose: keyof typeof ERRORS, target: number): number =>
  Math.round(ERRORS[purpose] / (1 - Math.max(target, EASIEST_TARGET)));

/** A version that has learned from more will serve for longer, which repays a longer test with a narrower margin. */
export function rowsOfTest(target: number, risk: number, learnedFrom: number): number {
  return Math.max(
    rowsFor('shortestTest', target),
    PERFECT_MULTIPLE * instancesNeeded(target, 1 - risk),
    Math.min(Math.round(learnedFrom / 3), rowsFor('longestTest', target)),
  );
}

/** The next search waits until the keys have doubled, or have filled the store anew. */
export const keysUntilSearch = (target: number, known: number, maxRows: number): number =>
  Math.max(rowsFor('firstSearch', target), Math.min(known, maxRows));

/** Costs are in answers of the teacher for each request. A test buys only the keys that the incumbent does not. */
export function isWorthTesting(
  costs: { incumbent: number; candidate: number },
  rows: number,
  requests: number,
): boolean {
  const saving = costs.incumbent - costs.candidate;
  const price = rows * Math.max(0, 1 - costs.incumbent);
  return saving >= LEAST_SAVING && saving * Math.max(SHORTEST_PAYBACK, requests) > price;
}
