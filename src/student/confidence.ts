// biome-ignore-all lint/style/noNonNullAssertion: these loops stay inside their arrays
// The chance that an answer is right: a second, tiny logistic regression, on signs such as the lead of the
// best label. It is fitted by Newton's method to answers that were given out of fold.
import type { StoredStudent } from '../protocol/student.ts';

export interface Signs {
  /** The column of the likeliest label. */
  label: number;
  signs: readonly number[];
}

export interface Outcome extends Signs {
  right: boolean;
}

export type ConfidenceModel = Pick<StoredStudent, 'confidenceWeights' | 'confidenceOffsets'>;

/** The pull of every weight towards 0. It keeps a few rows, or rows that are all right, from giving certainty. */
const PENALTY = 1;
/** The pull on each label's offset. Labels differ by about a third of a unit of log-odds. */
const OFFSET_PENALTY = 10;
const OFFSET_STEPS = 3;
const MOST_STEPS = 25;
/** Newton's step is cut to this length, since from afar it overshoots. */
const LONGEST_STEP = 2;
const SHORTEST_STEP = 1e-3;

export const logistic = (logOdds: number) => 1 / (1 + Math.exp(-logOdds));

const logOddsOf = (weights: readonly number[], signs: readonly number[]) =>
  signs.reduce((total, sign, index) => total + sign * weights[index]!, 0);

export function confidenceOf(model: ConfidenceModel, { label, signs }: Signs): number {
  return logistic(logOddsOf(model.confidenceWeights, signs) + model.confidenceOffsets[label]!);
}

/** Solves a positive definite system by Gauss-Jordan elimination. Each row ends in its right-hand side. */
function solveSystem(rows: Float64Array[]): number[] {
  rows.forEach((pivot, column) => {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[column]! / pivot[column]!;
      for (let index = column; index < row.length; index++) row[index]! -= factor * pivot[index]!;
    }
  });
  return rows.map((row, index) => row[rows.length]! / row[index]!);
}

function fitWeights(outcomes: readonly Outcome[], size: number): number[] {
  let weights = new Array<number>(size).fill(0);
  for (let steps = 0; steps < MOST_STEPS; steps++) {
    const system = weights.map((weight, index) => {
      const row = new Float64Array(size + 1);
      [row[index], row[size]] = [PENALTY, -PENALTY * weight];
      return row;
    });
    for (const { signs, right } of outcomes) {
      const chance = logistic(logOddsOf(weights, signs));
      system.forEach((row, index) => {
        const curvature = signs[index]! * chance * (1 - chance);
        for (let other = 0; other < size; other++) row[other]! += curvature * signs[other]!;
        row[size]! += signs[index]! * (Number(right) - chance);
      });
    }
    const step = solveSystem(system);
    const length = Math.hypot(...step);
    weights = weights.map((weight, index) => weight + step[index]! * Math.min(1, LONGEST_STEP / length));
    if (length < SHORTEST_STEP) break;
  }
  return weights;
}

export function fitConfidence(outcomes: readonly Outcome[], signs: number, labels: number): ConfidenceModel {
  const offsets = new Array<number>(labels).fill(0);
  const model = { confidenceWeights: fitWeights(outcomes, signs), confidenceOffsets: offsets };
  for (let steps = 0; steps < OFFSET_STEPS; steps++) {
    const slopes = offsets.map((offset) => -OFFSET_PENALTY * offset);
    const curvatures = offsets.map(() => OFFSET_PENALTY);
    for (const outcome of outcomes) {
      const chance = confidenceOf(model, outcome);
      slopes[outcome.label]! += Number(outcome.right) - chance;
      curvatures[outcome.label]! += chance * (1 - chance);
    }
    for (const label of offsets.keys())
      offsets[label]! += Math.max(-1, Math.min(1, slopes[label]! / curvatures[label]!));
  }
  return model;
}
