// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their typed arrays
// Logistic regression with a squared penalty, by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013).
// Each row holds a residual: its key less its probabilities. The weights are always the sum, over rows, of
// `freedom` × features × residual. A visit to a row gives it the best residual, with the others held still.
// There is no step size to tune, and about ten passes do the work of a hundred by L-BFGS.
import { yieldIfBusy } from '../core/async.ts';
import { type Random, shuffled } from '../core/random.ts';
import { logistic } from './confidence.ts';
import type { FeatureSpace, Reading } from './features.ts';
import type { Matrix } from './matrix.ts';

export interface Example {
  reading: Reading;
  /** The columns of the labels that hold. */
  key: number[];
}

export interface Problem {
  examples: readonly Example[];
  space: FeatureSpace;
  labels: number;
  several: boolean;
  /** The inverse of the penalty, as `C` is in scikit-learn. */
  freedom: number;
  /** One for each example: zeros, or those of an earlier fit. They are changed in place. */
  residuals: readonly Float32Array[];
  random: Random;
  signal?: AbortSignal | undefined;
}

const MOST_PASSES = 40;
/** The fit ends when a pass changes the residuals by less than this share of their size. */
const TOLERANCE = 0.05;
/** A change of scores that is too small to be worth writing to the weights. */
const NEGLIGIBLE = 0.01;
const ROWS_PER_TURN = 64;

/** Wright's omega function: the `u` for which u + log u = x. Good to five digits from x = -1 up. */
function omega(x: number): number {
  let u = x > 1.5 ? x - Math.log(x) : Math.log1p(Math.exp(x)) * 0.8;
  for (let step = 0; step < 2; step++) u *= (1 + x - Math.log(u)) / (1 + u);
  return u;
}

/** Omega of log(power), by a Padé fraction. It needs no logarithm, and serves the many unlikely labels. */
const smallOmega = (power: number) => (power * (6 + 8 * power)) / (6 + power * (14 + 5 * power));

/**
 * Finds the probabilities p = softmax(scores - stiffness × p). With u = stiffness × p, that is
 * u + log u = score - level, and Newton's method raises the level until the `u` add up to the stiffness.
 */
function balance(scores: Float64Array, stiffness: number, powers: Float64Array, into: Float64Array): void {
  let top = -Infinity;
  for (let label = 0; label < scores.length; label++) if (scores[label]! > top) top = scores[label]!;
  const floor = top - stiffness - Math.log(stiffness);
  for (let label = 0; label < scores.length; label++) powers[label] = Math.exp(scores[label]! - floor);
  let [rise, total] = [0, Infinity];
  while (total > stiffness * 1.0001) {
    const shrink = Math.exp(-rise);
    let slope = 0;
    total = 0;
    for (let label = 0; label < scores.length; label++) {
      const power = powers[label]! * shrink;
      const u = power < 0.4 ? smallOmega(power) : omega(scores[label]! - floor - rise);
      into[label] = u;
      total += u;
      slope += u / (1 + u);
    }
    rise += (total - stiffness) / slope;
  }
  for (let label = 0; label < scores.length; label++) into[label]! /= total;
}

/**
 * As `balance`, with each label against its own absence: the log-odds z are score - stiffness × logistic(z).
 * It solves for the less likely side, where Newton's method cannot overshoot.
 */
function balanceEach(scores: Float64Array, stiffness: number, _: Float64Array, into: Float64Array): void {
  for (let label = 0; label < scores.length; label++) {
    const holds = scores[label]! > stiffness / 2;
    const score = holds ? stiffness - scores[label]! : scores[label]!;
    let logOdds = Math.min(0, score);
    let chance = 0;
    for (let step = Infinity; step > 1e-3; logOdds -= step) {
      chance = logistic(logOdds);
      step = (logOdds + stiffness * chance - score) / (1 + stiffness * chance * (1 - chance));
    }
    into[label] = holds ? 1 - chance : chance;
  }
}

function squaredLength({ factors, entries }: Matrix): number {
  let squares = 0;
  for (let entry = 0; entry < entries; entry++) squares += factors[entry]! * factors[entry]!;
  return squares;
}

export async function solve(problem: Problem): Promise<Matrix> {
  const { examples, space, labels, freedom, residuals, signal } = problem;
  const weights = space.emptyWeights(labels);
  const settle = problem.several ? balanceEach : balance;
  const [pulls, powers, best] = [
    new Float64Array(labels),
    new Float64Array(labels),
    new Float64Array(labels),
  ];
  const step = new Float32Array(labels);
  const stiffnesses = new Float64Array(examples.length);
  let [moved, size] = [0, 0];

  const enter = (row: number) => {
    const residual = residuals[row]!;
    space.write(examples[row]!.reading, weights);
    stiffnesses[row] = freedom * squaredLength(weights);
    if (residual.some(Boolean)) weights.addOuter(residual.map((value) => freedom * value));
  };

  const visit = (row: number) => {
    const { reading, key } = examples[row]!;
    const residual = residuals[row]!;
    const stiffness = stiffnesses[row]!;
    space.write(reading, weights);
    const scores = weights.multiply();
    for (let label = 0; label < labels; label++) pulls[label] = scores[label]! - stiffness * residual[label]!;
    for (const label of key) pulls[label]! += stiffness;
    settle(pulls, stiffness, powers, best);
    for (const label of key) best[label]! -= 1;
    let change = 0;
    for (let label = 0; label < labels; label++) {
      const difference = -best[label]! - residual[label]!;
      step[label] = freedom * difference;
      change += Math.abs(difference);
      size += Math.abs(best[label]!);
    }
    if (change * stiffness < NEGLIGIBLE) return;
    moved += change;
    for (let label = 0; label < labels; label++) residual[label] = -best[label]!;
    weights.addOuter(step);
  };

  const pass = async (rows: number[], work: (row: number) => void) => {
    for (let start = 0; start < rows.length; start += ROWS_PER_TURN) {
      rows.slice(start, start + ROWS_PER_TURN).forEach(work);
      await yieldIfBusy();
      signal?.throwIfAborted();
    }
  };

  const rows = [...examples.keys()];
  await pass(rows, enter);
  for (let passes = 0; passes < MOST_PASSES; passes++) {
    [moved, size] = [0, 0];
    await pass(shuffled(problem.random, rows), visit);
    if (moved <= TOLERANCE * size) break;
  }
  return weights;
}
