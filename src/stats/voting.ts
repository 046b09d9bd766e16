/**
 * The chance that first-to-ahead-by-`margin` picks the right answer, when every draw is right with
 * probability `p`, independently, and all wrong draws agree (Meyerson et al., arXiv 2511.09030).
 */
export function voteAccuracy(p: number, margin: number): number {
  return 1 / (1 + ((1 - p) / p) ** margin);
}

/** The least margin at which all of `steps` such votes are right with probability `target`. */
export function marginNeeded(p: number, steps: number, target: number): number {
  if (p <= 0.5) return Number.POSITIVE_INFINITY;
  const oddsPerStep = Math.expm1(-Math.log(target) / steps);
  return Math.max(1, Math.ceil(Math.log(oddsPerStep) / Math.log((1 - p) / p)));
}
