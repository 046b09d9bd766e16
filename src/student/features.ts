// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their typed arrays
import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import type { StudentFeatures } from '../protocol/student.ts';
import { Matrix } from './matrix.ts';
import { HASHES, MOST_NGRAMS, type Ngrams, ngramsOf } from './ngrams.ts';

export interface StudentInput {
  fields: JsonObject;
  /** The input's embedding, unless the student uses n-grams alone. */
  vector?: Float32Array;
}

/** An input as far as it can be read without any training row. A part that is not used is empty. */
export interface Reading extends Ngrams {
  vector: Float32Array;
}

const MOST_KNOWN_NGRAMS = 32_768;
const MOST_NGRAM_WEIGHTS = 1_500_000;
/** An n-gram of one row alone says little about others, and its hash could give that row away. */
const FEWEST_ROWS = 2;
const BIAS = 0.5;
/** The length of the n-grams' part, where the embedding's is 1. */
const LENGTH_BESIDE_EMBEDDING = 0.8;

const NO_VECTOR = new Float32Array();
const NO_NGRAMS: Ngrams = { hashes: new Int32Array(), ends: [] };

export function read(
  input: StudentInput,
  features: StudentFeatures,
  dimensions: number,
  place: string,
): Reading {
  const { hashes, ends } = features === 'embedding' ? NO_NGRAMS : ngramsOf(input.fields);
  if (features === 'ngrams') return { hashes, ends, vector: NO_VECTOR };
  const { vector } = input;
  if (!vector?.length)
    throw new InputError(place, 'there is no embedding', 'Give an embedder, or use n-grams alone.');
  if (vector.length !== dimensions) {
    const problem = `the embedding has ${vector.length} numbers, and the student needs ${dimensions}`;
    throw new InputError(place, problem, 'Use one embedder throughout.');
  }
  if (!vector.every(Number.isFinite))
    throw new InputError(place, 'the embedding holds a number that is not finite', 'Check the embedder.');
  return { hashes, ends, vector };
}

/** Turns readings into the inputs of a matrix of weights. It learns from inputs, and never from labels. */
export class FeatureSpace {
  readonly meanVector: Float32Array;
  readonly hashes: Int32Array;
  /** The inverse document frequency of each of `hashes`, and then that of any other n-gram. */
  readonly rarities: Float32Array;
  /** For each hash, its place in `hashes`, counting from 1. */
  private readonly places = new Uint16Array(HASHES);

  constructor(meanVector: Float32Array, hashes: Int32Array, rarities: Float32Array) {
    this.meanVector = meanVector;
    this.hashes = hashes;
    this.rarities = rarities;
    hashes.forEach((hash, index) => {
      this.places[hash] = index + 1;
    });
  }

  /** Keeps the commonest n-grams, as many as the limits on size allow. */
  static of(readings: readonly Reading[], dimensions: number, labels: number): FeatureSpace {
    const total = new Float64Array(dimensions);
    const counts = new Int32Array(HASHES);
    const shared: number[] = [];
    for (const { hashes, vector } of readings) {
      for (let index = 0; index < dimensions; index++) total[index]! += vector[index]!;
      for (const hash of hashes) if (++counts[hash]! === FEWEST_ROWS) shared.push(hash);
    }
    const known = shared
      .sort((a, b) => counts[b]! - counts[a]! || a - b)
      .slice(0, Math.min(MOST_KNOWN_NGRAMS, MOST_NGRAM_WEIGHTS / labels));
    const rarity = (count: number) => 1 + Math.log((1 + readings.length) / (1 + count));
    return new FeatureSpace(
      Float32Array.from(total, (value) => value / (readings.length || 1)),
      Int32Array.from(known),
      Float32Array.from([...known.map((hash) => rarity(counts[hash]!)), rarity(0)]),
    );
  }

  emptyWeights(labels: number): Matrix {
    const dense = 1 + this.meanVector.length;
    return new Matrix(dense + this.hashes.length, labels, dense + MOST_NGRAMS);
  }

  /**
   * Writes the direction of `vector` from the mean. Some embedders put all texts close together, and this
   * spreads them, so that one strength of regularisation suits all.
   */
  writeDirection(vector: Float32Array, into: Float32Array, start: number): void {
    const { meanVector } = this;
    let squares = 0;
    for (let index = 0; index < vector.length; index++) squares += (vector[index]! - meanVector[index]!) ** 2;
    const scale = squares > 1e-12 ? 1 / Math.sqrt(squares) : 0;
    for (let index = 0; index < vector.length; index++)
      into[start + index] = (vector[index]! - meanVector[index]!) * scale;
  }

  /** Makes `reading` the input of `weights`. Returns the share of its n-grams, by weight, that are unknown. */
  write({ vector, hashes, ends }: Reading, weights: Matrix): number {
    const { indices, factors } = weights;
    const { places, rarities } = this;
    const unknownRarity = rarities[rarities.length - 1]!;
    factors[0] = BIAS;
    this.writeDirection(vector, factors, 1);
    let [entries, next, unknown] = [1 + vector.length, 0, 0];
    const length = vector.length > 0 ? LENGTH_BESIDE_EMBEDDING : 1;
    for (const end of ends) {
      const [first, start] = [entries, next];
      let squares = 0;
      for (; next < end; next++) {
        const place = places[hashes[next]!]!;
        if (place === 0) continue;
        const rarity = rarities[place - 1]!;
        squares += rarity * rarity;
        indices[entries] = vector.length + place;
        factors[entries++] = rarity;
      }
      const unknownSquares = (end - start - (entries - first)) * unknownRarity ** 2;
      if (unknownSquares > 0) unknown += unknownSquares / (squares + unknownSquares) / ends.length;
      const scale = length / Math.sqrt((squares + unknownSquares) * ends.length);
      for (let entry = first; entry < entries; entry++) factors[entry]! *= scale;
    }
    weights.entries = entries;
    return unknown;
  }
}
