export interface LabelledConfidence {
  /** From 0 to 1. */
  confidence: number;
  correct: boolean;
}

/**
 * The chance that a right answer has more confidence than a wrong one, a tie counting half: 0.5 is no signal.
 * `null` unless there are both right and wrong answers.
 */
export function auroc(samples: readonly LabelledConfidence[]): number | null {
  const levels = new Map<number, { right: number; wrong: number }>();
  for (const { confidence, correct } of samples) {
    const level = levels.get(confidence) ?? { right: 0, wrong: 0 };
    level[correct ? 'right' : 'wrong']++;
    levels.set(confidence, level);
  }
  let wins = 0;
  let wrongBelow = 0;
  for (const [, { right, wrong }] of [...levels].sort(([a], [b]) => a - b)) {
    wins += right * (wrongBelow + wrong / 2);
    wrongBelow += wrong;
  }
  const pairs = wrongBelow * (samples.length - wrongBelow);
  return pairs === 0 ? null : wins / pairs;
}
