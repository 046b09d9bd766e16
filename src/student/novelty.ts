// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their typed arrays
import { yieldIfBusy } from '../core/async.ts';
import { type Random, shuffled } from '../core/random.ts';
import type { FeatureSpace, Reading } from './features.ts';
import { Matrix } from './matrix.ts';

const MOST_CENTRES = 128;
/** Fewer, and a centre would be little more than one row's own vector. */
const ROWS_PER_CENTRE = 8;
const MOST_CLUSTERED_ROWS = 4096;
const ROUNDS = 3;
const QUANTILES = 200;

/** The centre that is nearest in direction, and one less the cosine with it. */
export function nearestCentre(space: FeatureSpace, centres: Matrix, vector: Float32Array) {
  space.writeDirection(vector, centres.factors, 0);
  centres.entries = vector.length;
  const cosines = centres.multiply();
  let nearest = 0;
  for (let centre = 1; centre < cosines.length; centre++)
    if (cosines[centre]! > cosines[nearest]!) nearest = centre;
  return { nearest, distance: cosines.length === 0 ? 0 : 1 - cosines[nearest]! };
}

/** A few rounds of k-means on the sphere. Each column is a centre, of unit length. */
export async function centresOf(
  space: FeatureSpace,
  readings: readonly Reading[],
  random: Random,
): Promise<Matrix> {
  const dimensions = space.meanVector.length;
  const sample = dimensions === 0 ? [] : shuffled(random, readings).slice(0, MOST_CLUSTERED_ROWS);
  const centres = new Matrix(dimensions, Math.min(MOST_CENTRES, Math.ceil(sample.length / ROWS_PER_CENTRE)));
  for (let round = 0; round <= ROUNDS; round++) {
    const totals = Array.from({ length: centres.columns }, () => new Float64Array(dimensions));
    for (const [row, { vector }] of (round === 0 ? sample.slice(0, centres.columns) : sample).entries()) {
      const { nearest } = nearestCentre(space, centres, vector);
      const total = totals[round === 0 ? row : nearest]!;
      for (let index = 0; index < dimensions; index++) total[index]! += centres.factors[index]!;
    }
    const lengths = totals.map((total) => Math.hypot(...total) || 1);
    for (let index = 0; index < dimensions; index++)
      centres.row(index).set(totals.map((total, centre) => total[index]! / lengths[centre]!));
    await yieldIfBusy();
  }
  return centres;
}

export function quantilesOf(values: readonly number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  const length = Math.min(QUANTILES, sorted.length);
  return Array.from({ length }, (_, index) => sorted[Math.floor(((index + 0.5) / length) * sorted.length)]!);
}

/** The share of the values behind `quantiles` that are less than `value`. */
export function shareBelow(quantiles: readonly number[], value: number): number {
  const first = quantiles.findIndex((quantile) => quantile >= value);
  return first < 0 ? 1 : first / quantiles.length;
}
