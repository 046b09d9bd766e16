const QUANTILES = 200;

export function quantilesOf(values: readonly number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  const length = Math.min(QUANTILES, sorted.length);
  return Array.from(
    { length },
    (_, index) => sorted[Math.floor(((index + 0.5) / length) * sorted.length)] ?? 0,
  );
}

/** The share of the values behind `quantiles` that are less than `value`. */
export function shareBelow(quantiles: readonly number[], value: number): number {
  const first = quantiles.findIndex((quantile) => quantile >= value);
  return first < 0 ? 1 : first / quantiles.length;
}
