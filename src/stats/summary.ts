export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** 0 for no values. */
export function mean(values: readonly number[]): number {
  return values.length === 0 ? 0 : sum(values) / values.length;
}

/** The lower of the two nearest values; 0 for none. */
export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? 0;
}

export interface Difference {
  mean: number;
  standardError: number;
}

/**
 * The mean of `a - b` over the same instances, for scores from 0 to 1. Half a disagreement is added each way,
 * so that a few equal scores do not pass for certainty.
 */
export function pairedDifference(a: readonly number[], b: readonly number[]): Difference {
  const n = Math.min(a.length, b.length);
  if (n === 0) return { mean: 0, standardError: 1 };
  const differences = a.slice(0, n).map((value, index) => value - (b[index] ?? 0));
  const average = mean(differences);
  const squares = sum(differences.map((difference) => (difference - average) ** 2));
  return { mean: average, standardError: Math.sqrt(squares + 1) / n };
}

/** What a step does to answers: it corrects some wrong ones and corrupts some right ones. */
export interface StepEffect {
  n: number;
  /** Accuracy before and after. */
  p0: number;
  p1: number;
  /** P(right after | wrong before), smoothed. */
  c: number;
  /** P(wrong after | right before), smoothed. */
  gamma: number;
}

export function stepEffect(before: readonly boolean[], after: readonly boolean[]): StepEffect {
  const count = (was: boolean, is: boolean) =>
    before.filter((right, index) => right === was && after[index] === is).length;
  const [kept, corrupted, corrected] = [count(true, true), count(true, false), count(false, true)];
  const [n, right] = [before.length, kept + corrupted];
  return {
    n,
    p0: right / (n || 1),
    p1: (kept + corrected) / (n || 1),
    c: (corrected + 0.5) / (n - right + 1),
    gamma: (corrupted + 0.5) / (right + 1),
  };
}

/** How often each value occurs. */
export function countsOf<T>(values: Iterable<T>): Map<T, number> {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}
