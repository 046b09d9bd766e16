// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their typed arrays
import { yieldIfBusy } from '../core/async.ts';
import { FeatureSpace } from './features.ts';
import { Matrix } from './matrix.ts';

const PASSES = 5;
const NO_NGRAMS = { hashes: new Int32Array(), ends: [] };

function nearestIn(centres: Matrix, direction: Float32Array): { centre: number; cosine: number } {
  centres.factors.set(direction);
  centres.entries = direction.length;
  const cosines = centres.multiply();
  let centre = 0;
  for (let other = 1; other < cosines.length; other++) if (cosines[other]! > cosines[centre]!) centre = other;
  return { centre, cosine: cosines[centre]! };
}

/**
 * The places of at most `count` vectors that stand for all, in order: the one in the middle of each cluster that
 * k-means finds. The clusters start from the first `count`.
 */
export async function typicalAmong(vectors: readonly Float32Array[], count: number): Promise<number[]> {
  const dimensions = vectors[0]?.length ?? 0;
  const space = FeatureSpace.of(
    vectors.map((vector) => ({ ...NO_NGRAMS, vector })),
    dimensions,
    1,
  );
  const directions = vectors.map((vector) => {
    const direction = new Float32Array(dimensions);
    space.writeDirection(vector, direction, 0);
    return direction;
  });
  const centres = new Matrix(dimensions, count);
  let sums = directions.slice(0, count);
  const middles = new Map<number, { place: number; cosine: number }>();
  for (let pass = 0; pass < PASSES; pass++) {
    const lengths = sums.map((sum) => Math.hypot(...sum) || 1);
    for (let index = 0; index < dimensions; index++)
      centres.row(index).set(sums.map((sum, centre) => sum[index]! / lengths[centre]!));
    sums = sums.map(() => new Float32Array(dimensions));
    middles.clear();
    for (const [place, direction] of directions.entries()) {
      const { centre, cosine } = nearestIn(centres, direction);
      const sum = sums[centre]!;
      for (let index = 0; index < dimensions; index++) sum[index]! += direction[index]!;
      if (cosine > (middles.get(centre)?.cosine ?? -Infinity)) middles.set(centre, { place, cosine });
      await yieldIfBusy();
    }
  }
  return [...middles.values()].map(({ place }) => place).sort((a, b) => a - b);
}
