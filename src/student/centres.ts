// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their typed arrays
// A summary of the training vectors: the means of small clusters, each of one label. The nearest centre tells
// how novel an input is, and each label's nearest centre sees local detail that a linear score misses.
import { yieldIfBusy } from '../core/async.ts';
import { type Random, shuffled } from '../core/random.ts';
import type { FeatureSpace } from './features.ts';
import { Matrix } from './matrix.ts';
import type { Example } from './solver.ts';

export interface Centres {
  /** Each column is a centre, of unit length. */
  matrix: Matrix;
  /** The column of each centre's label. Where several labels may hold, clusters ignore labels, and it is 0. */
  owners: number[];
}

/** Every label may have one centre beyond this. */
const MOST_CELLS = 400_000;
const MOST_CENTRES = 1024;
/** So that no centre is one row's own vector, unless its label has only that row. */
const SMALLEST_CLUSTER = 2;
const MOST_ROWS = 8192;
/** How many rows are searched for a row's neighbours, which keeps the time linear. */
const SEARCHED_ROWS = 256;

function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let index = 0; index < a.length; index++) total += a[index]! * b[index]!;
  return total;
}

function directionOf(space: FeatureSpace, { reading }: Example): Float32Array {
  const direction = new Float32Array(reading.vector.length);
  space.writeDirection(reading.vector, direction, 0);
  return direction;
}

function matrixOf(columns: readonly Float32Array[], dimensions: number): Matrix {
  const matrix = new Matrix(dimensions, columns.length);
  for (let index = 0; index < dimensions; index++)
    matrix.row(index).set(columns.map((column) => column[index]!));
  return matrix;
}

/** Takes a vector and its nearest neighbours out of `pool`, or all that is left, and gives their direction. */
function takeCentre(pool: Float32Array[], size: number): Float32Array {
  const centre = pool.pop()!;
  const near = pool
    .splice(-Math.max(SEARCHED_ROWS, 2 * size))
    .map((vector) => ({ vector, cosine: dot(centre, vector) }));
  const count = near.length + 1 < 2 * size ? near.length : size - 1;
  const members = near.toSorted((a, b) => b.cosine - a.cosine).slice(0, count);
  for (const each of near) if (!members.includes(each)) pool.push(each.vector);
  for (const { vector } of members)
    for (let index = 0; index < centre.length; index++) centre[index]! += vector[index]!;
  const length = Math.sqrt(dot(centre, centre)) || 1;
  return centre.map((value) => value / length);
}

export async function centresOf(
  space: FeatureSpace,
  examples: readonly Example[],
  several: boolean,
  random: Random,
): Promise<Centres> {
  const dimensions = space.meanVector.length;
  const byOwner = new Map<number, Example[]>();
  for (const example of dimensions === 0 ? [] : shuffled(random, examples)) {
    const owner = several ? 0 : example.key[0]!;
    if (!byOwner.get(owner)?.push(example)) byOwner.set(owner, [example]);
  }
  const share = Math.min(1, MOST_ROWS / examples.length);
  const mostCentres = Math.min(MOST_CENTRES, MOST_CELLS / dimensions);
  const size = Math.max(SMALLEST_CLUSTER, Math.ceil((examples.length * share) / mostCentres));
  const centres: Float32Array[] = [];
  const owners: number[] = [];
  for (const [owner, own] of byOwner) {
    const pool = own.slice(0, Math.max(size, own.length * share)).map((each) => directionOf(space, each));
    while (pool.length > 0) {
      centres.push(takeCentre(pool, size));
      owners.push(owner);
      await yieldIfBusy();
    }
  }
  return { matrix: matrixOf(centres, dimensions), owners };
}

/** The labels' names, each as a centre of its own. There are none if they would outgrow the centres. */
export function namesOf(space: FeatureSpace, names: readonly Example[]): Centres {
  const dimensions = space.meanVector.length;
  const kept = dimensions > 0 && dimensions * names.length <= MOST_CELLS ? names : [];
  const directions = kept.map((name) => directionOf(space, name));
  return { matrix: matrixOf(directions, dimensions), owners: kept.map(({ key }) => key[0]!) };
}

/** For each label, the cosine of `vector` with its nearest centre, and at least 0. */
export function nearnessOf(
  space: FeatureSpace,
  { matrix, owners }: Centres,
  vector: Float32Array,
  labels: number,
): number[] {
  space.writeDirection(vector, matrix.factors, 0);
  matrix.entries = vector.length;
  const cosines = matrix.multiply();
  const nearness = new Array<number>(labels).fill(0);
  owners.forEach((owner, centre) => {
    nearness[owner] = Math.max(nearness[owner]!, cosines[centre]!);
  });
  return nearness;
}
