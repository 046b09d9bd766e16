import { yieldIfBusy } from '../core/async.ts';
import type { StoredStudent, StudentEmbedder } from '../protocol/student.ts';
import { fitConfidence, type Outcome } from './confidence.ts';
import { quantilesOf } from './novelty.ts';
import {
  type Calibration,
  type Evidence,
  evidenceOf,
  type Prediction,
  predictionOf,
  SIGNS,
} from './predict.ts';
import { storeStudent } from './stored.ts';
import {
  foldsOf,
  isRight,
  prepare,
  type Residuals,
  type Training,
  type TrainingExample,
  type TrainingOptions,
  train,
} from './training.ts';

export interface FitOptions extends TrainingOptions {
  /** Stored with a student that uses embeddings. */
  embedder?: StudentEmbedder;
  /** Told after each fit: one for each fold, and one to all rows. */
  onProgress?: (done: number, total: number) => void;
}

export interface Fitted {
  student: StoredStudent;
  /**
   * One for each row, in order. Its answer comes from a fit that saw nothing of the row's fold, which holds its
   * whole group. Its confidence and novelty are scaled by how the answers in the other folds fared.
   */
  outOfFold: Prediction[];
}

type Scored = Evidence & Outcome & { example: TrainingExample };

const FOLDS = 5;

const calibrate = ({ labels }: Training, scored: Scored[]): Calibration => ({
  ...fitConfidence(scored, SIGNS, labels.length),
  unlikeness: quantilesOf(scored.map(({ unlikeness }) => unlikeness)),
});

/** Fits a student to all the rows, and scores each row out of fold. Equal options give equal bits. */
export async function fitStudent(options: FitOptions): Promise<Fitted> {
  const training = await prepare(options);
  const folds = foldsOf(training, FOLDS);
  const scoredFolds: Scored[][] = [];
  let residuals: Residuals = new Map();
  for (const fold of folds) {
    // Each fold starts cold: every other fit has seen its rows. Only the last fit, to all rows, starts warm.
    residuals = new Map();
    const rest = folds.filter((other) => other !== fold).flat();
    const classifier = await train(training, rest, residuals);
    const scored: Scored[] = [];
    for (const example of fold) {
      const evidence = evidenceOf(classifier, example.reading);
      scored.push({ ...evidence, example, right: isRight(example, evidence.guess.labels) });
      await yieldIfBusy();
    }
    scoredFolds.push(scored);
    options.onProgress?.(scoredFolds.length, folds.length + 1);
  }

  const predictions = new Map<TrainingExample, Prediction>();
  for (const fold of scoredFolds) {
    const calibration = calibrate(training, scoredFolds.filter((other) => other !== fold).flat());
    for (const scored of fold) predictions.set(scored.example, predictionOf(scored, calibration));
    await yieldIfBusy();
  }

  const classifier = await train(training, training.examples, residuals);
  const student = storeStudent(classifier, calibrate(training, scoredFolds.flat()), options);
  options.onProgress?.(folds.length + 1, folds.length + 1);
  return { student, outOfFold: training.examples.map((example) => predictions.get(example) as Prediction) };
}
