import { InputError } from '../core/errors.ts';
import type { LabelledConfidence } from './auroc.ts';

/** Platt scaling: calibrated log-odds = slope × raw log-odds + intercept. Plain JSON, so it can be saved. */
export interface Calibration {
  slope: number;
  intercept: number;
}

interface Point {
  x: number;
  target: number;
}

const EDGE = 1e-6;
/** Keeps Newton's step defined when every confidence is the same. */
const RIDGE = 1e-6;
const MAX_STEPS = 100;
const MIN_STEP = 1e-9;

function logOdds(probability: number): number {
  const inside = Math.min(1 - EDGE, Math.max(EDGE, probability));
  return Math.log(inside / (1 - inside));
}

function predict({ slope, intercept }: Calibration, x: number): number {
  return 1 / (1 + Math.exp(-(slope * x + intercept)));
}

function logLoss(fit: Calibration, points: Point[]): number {
  return points.reduce((sum, { x, target }) => {
    const p = predict(fit, x);
    return sum - target * Math.log(p) - (1 - target) * Math.log1p(-p);
  }, 0);
}

/** One Newton step, halved until it lowers the loss; nothing once no step does. */
function improve(fit: Calibration, points: Point[]): Calibration | undefined {
  const sum = (term: (point: Point, p: number) => number) =>
    points.reduce((total, point) => total + term(point, predict(fit, point.x)), 0);
  const gradient = (power: number) => sum(({ x, target }, p) => (p - target) * x ** power);
  const curvature = (power: number) => sum(({ x }, p) => p * (1 - p) * x ** power);
  const [bySlope, byIntercept] = [gradient(1), gradient(0)];
  const [xx, cross, ones] = [curvature(2) + RIDGE, curvature(1), curvature(0) + RIDGE];
  const determinant = xx * ones - cross ** 2;
  const loss = logLoss(fit, points);
  for (let size = 1; size > MIN_STEP; size /= 2) {
    const next = {
      slope: fit.slope - (size * (ones * bySlope - cross * byIntercept)) / determinant,
      intercept: fit.intercept - (size * (xx * byIntercept - cross * bySlope)) / determinant,
    };
    if (logLoss(next, points) < loss) return next;
  }
  return undefined;
}

/** Fits on answers whose correctness is known. Targets are smoothed, so few samples never give certainty. */
export function fitCalibration(samples: readonly LabelledConfidence[]): Calibration {
  if (samples.length === 0)
    throw new InputError('fitCalibration', 'there are no samples', 'Give at least one.');
  const bad = samples.findIndex(
    ({ confidence }) => !Number.isFinite(confidence) || confidence < 0 || confidence > 1,
  );
  if (bad >= 0) {
    const remedy = 'Give a number from 0 to 1, and leave out probes that gave none.';
    throw new InputError(`samples[${bad}]`, `${samples[bad]?.confidence} is not a confidence`, remedy);
  }
  const right = samples.filter(({ correct }) => correct).length;
  const wrong = samples.length - right;
  const points = samples.map(({ confidence, correct }) => ({
    x: logOdds(confidence),
    target: correct ? (right + 1) / (right + 2) : 1 / (wrong + 2),
  }));
  let fit: Calibration = { slope: 0, intercept: Math.log((right + 1) / (wrong + 1)) };
  for (let step = 0; step < MAX_STEPS; step++) {
    const next = improve(fit, points);
    if (!next) break;
    fit = next;
  }
  return fit;
}

export function applyCalibration(calibration: Calibration, confidence: number): number {
  return predict(calibration, logOdds(confidence));
}
