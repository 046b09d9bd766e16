import { sum } from '../stats/summary.ts';
import { type Centres, nearnessOf } from './centres.ts';
import { type ConfidenceModel, confidenceOf, logistic, type Signs } from './confidence.ts';
import type { FeatureSpace, Reading } from './features.ts';
import type { Matrix } from './matrix.ts';
import { shareBelow } from './novelty.ts';

export interface RankedLabel {
  label: string;
  /** As the regression gives it. It is not calibrated. */
  probability: number;
}

export interface Guess {
  /** The answer, likeliest first: one label or, where several may hold, any number. */
  labels: string[];
  /** The ten likeliest labels, or all of the answer if that is longer. */
  ranked: RankedLabel[];
  /** The log-odds by which the answer leads the next best. The smaller it is, the more a label would teach. */
  lead: number;
}

export interface Prediction extends Guess {
  /** The calibrated chance that the whole answer is right. */
  confidence: number;
  /** The share of training rows that are less unlike the rest than this input is. */
  novelty: number;
}

export interface Classifier {
  labels: readonly string[];
  several: boolean;
  mayBeEmpty: boolean;
  space: FeatureSpace;
  weights: Matrix;
  centres: Centres;
  names: Centres;
}

/** A guess, with what its confidence and novelty are made from. */
export interface Evidence extends Signs {
  guess: Guess;
  unlikeness: number;
}

export interface Calibration extends ConfidenceModel {
  unlikeness: number[];
}

export const SIGNS = 8;
const RANKED_LABELS = 10;
const LONGEST_LEAD = 30;
/** What a label's score gains for each unit of cosine with its nearest centre. */
const NEARNESS_WEIGHT = 4;
/** Brings cosines with names to the size of the other signs, which share one penalty. */
const NAME_SCALE = 2;

function probabilitiesOf(scores: readonly number[], several: boolean): number[] {
  if (several) return scores.map(logistic);
  const top = Math.max(...scores);
  const powers = scores.map((score) => Math.exp(score - top));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

export function classify(
  { labels, several, mayBeEmpty, space, weights, centres }: Classifier,
  reading: Reading,
) {
  const unknown = space.write(reading, weights);
  const nearness = nearnessOf(space, centres, reading.vector, labels.length);
  const gain = several ? 0 : NEARNESS_WEIGHT;
  const linear = weights.multiply();
  const scores = nearness.map((cosine, column) => (linear[column] ?? 0) + gain * cosine);
  const probabilities = probabilitiesOf(scores, several);
  const order = [...scores.keys()].sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0));
  const chosen = several ? Math.max(mayBeEmpty ? 0 : 1, scores.filter((score) => score > 0).length) : 1;
  const ranked = order
    .slice(0, Math.max(RANKED_LABELS, chosen))
    .map((column) => ({ label: labels[column] ?? '', probability: probabilities[column] ?? 0 }));
  const [best = 0, ...others] = order.map((column) => scores[column] ?? 0);
  // The next best answer adds or drops one label. A label that cannot be dropped is swapped for the second.
  const swap = best - (others[0] ?? -Infinity);
  const lead = several
    ? Math.min(mayBeEmpty || chosen > 1 ? Math.abs(best) : swap, ...others.map(Math.abs))
    : swap;
  const guess: Guess = {
    labels: ranked.slice(0, chosen).map(({ label }) => label),
    ranked,
    lead: Math.min(LONGEST_LEAD, lead),
  };
  return { guess, label: order[0] ?? 0, best, probabilities, nearness, unknown };
}

export function evidenceOf(classifier: Classifier, reading: Reading): Evidence {
  const { guess, label, best, probabilities, nearness, unknown } = classify(classifier, reading);
  const distance = reading.vector.length > 0 ? 1 - Math.max(...nearness) : 0;
  const chance = classifier.several
    ? probabilities.reduce((product, each) => product * Math.max(each, 1 - each), 1)
    : Math.max(...probabilities);
  const logOdds = Math.log((chance + 1e-9) / (1 - chance + 1e-9));
  const likeNames = nearnessOf(classifier.space, classifier.names, reading.vector, classifier.labels.length);
  const [likeOwnName = 0] = likeNames.splice(label, 1);
  const signs = [
    1,
    guess.lead,
    logOdds,
    best,
    distance,
    unknown,
    NAME_SCALE * likeOwnName,
    NAME_SCALE * Math.max(0, ...likeNames),
  ];
  return { guess, label, signs, unlikeness: Math.max(distance, unknown) };
}

export function predictionOf(evidence: Evidence, calibration: Calibration): Prediction {
  return {
    ...evidence.guess,
    confidence: confidenceOf(calibration, evidence),
    novelty: shareBelow(calibration.unlikeness, evidence.unlikeness),
  };
}
