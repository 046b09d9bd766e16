import { yieldIfBusy } from '../core/async.ts';
import { read, type StudentInput } from './features.ts';
import { classify, type Guess } from './predict.ts';
import { foldsOf, isRight, prepare, type Residuals, type TrainingOptions, train } from './training.ts';

/** One fit with no folds, and so with no calibrated confidence. It cannot be stored. */
export interface Draft {
  guess(input: StudentInput): Guess;
  readonly labels: readonly string[];
  readonly residuals: Residuals;
}

export interface DraftOptions extends TrainingOptions {
  /** An earlier draft, to save time on the row objects that it shares with this one. It stays usable. */
  warmStart?: Draft | undefined;
}

export interface CurvePoint {
  /** How many rows were fitted to. */
  rows: number;
  /** The share of held-out rows whose whole answer was right. */
  accuracy: number;
  heldOut: number;
}

const CURVE_FOLDS = 5;
const CURVE_SHARES = [1 / 8, 1 / 4, 1 / 2, 1];
/** The curve is drawn again with another fold held out, until it rests on this many rows or on all. */
const ENOUGH_HELD_OUT = 600;

/** New labels may have come since the earlier fit, and so columns may have moved. */
function carriedOver(earlier: Draft, labels: readonly string[]): Residuals {
  const columns = labels.map((label) => earlier.labels.indexOf(label));
  const moved = (residual: Float32Array) => Float32Array.from(columns, (column) => residual[column] ?? 0);
  return new Map([...earlier.residuals].map(([row, residual]) => [row, moved(residual)]));
}

export async function fitDraft(options: DraftOptions): Promise<Draft> {
  const training = await prepare(options);
  const { examples, labels, features, dimensions } = training;
  const residuals: Residuals = options.warmStart ? carriedOver(options.warmStart, labels) : new Map();
  const classifier = await train(training, examples, residuals);
  return {
    guess: (input) => classify(classifier, read(input, features, dimensions, 'student')).guess,
    labels,
    residuals,
  };
}

/** Held-out accuracy at an eighth, a quarter, half and all of four fifths of the rows. Empty for one group. */
export async function learningCurve(options: TrainingOptions): Promise<CurvePoint[]> {
  const training = await prepare(options);
  const folds = foldsOf(training, CURVE_FOLDS);
  if (folds.length < 2) return [];
  const totals = CURVE_SHARES.map((share) => ({ share, rows: 0, right: 0 }));
  let heldOut = 0;
  for (const fold of folds) {
    if (heldOut >= ENOUGH_HELD_OUT) break;
    heldOut += fold.length;
    const rest = folds.filter((other) => other !== fold).flat();
    const residuals: Residuals = new Map();
    for (const total of totals) {
      const examples = rest.slice(0, Math.ceil(rest.length * total.share));
      const classifier = await train(training, examples, residuals);
      total.rows += examples.length * fold.length;
      for (const example of fold) {
        if (isRight(example, classify(classifier, example.reading).guess.labels)) total.right++;
        await yieldIfBusy();
      }
    }
  }
  return totals
    .map(({ rows, right }) => ({ rows: Math.round(rows / heldOut), accuracy: right / heldOut, heldOut }))
    .filter((point, index, points) => point.rows !== points[index + 1]?.rows);
}
