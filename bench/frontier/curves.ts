import { mean } from '../../src/stats/summary.ts';

export interface Point {
  accuracy: number;
  usd: number;
}

/** One setting of a method, on one split. */
export interface Tuned {
  search: Point;
  heldOut: Point;
}

/** The cheapest setting that reaches `level` on the search rows, or else the most accurate there. */
function choose(settings: readonly Tuned[], level: number): Tuned {
  const reaching = settings.filter(({ search }) => search.accuracy >= level);
  return reaching.length > 0
    ? reaching.reduce((a, b) => (b.search.usd < a.search.usd ? b : a))
    : settings.reduce((a, b) => (b.search.accuracy > a.search.accuracy ? b : a));
}

/**
 * What a method delivers on held-out rows, averaged over splits, as the accuracy asked of it on the search rows
 * rises. Held-out rows choose nothing.
 */
export function curveOf(splits: readonly (readonly Tuned[])[]): Point[] {
  const accuracies = splits.flat().map(({ search }) => search.accuracy);
  const [low, high] = [
    accuracies.reduce((a, b) => Math.min(a, b)),
    accuracies.reduce((a, b) => Math.max(a, b)),
  ];
  const steps = 200;
  const points = Array.from({ length: steps + 1 }, (_, step) => {
    const chosen = splits.map((settings) => choose(settings, low + ((high - low) * step) / steps).heldOut);
    return {
      accuracy: mean(chosen.map(({ accuracy }) => accuracy)),
      usd: mean(chosen.map(({ usd }) => usd)),
    };
  });
  return efficient(points, (point) => point);
}

/** The items that no other beats on both cost and accuracy, cheapest first. */
export function efficient<T>(items: readonly T[], pointOf: (item: T) => Point): T[] {
  let best = -1;
  return items
    .toSorted((a, b) => pointOf(a).usd - pointOf(b).usd || pointOf(b).accuracy - pointOf(a).accuracy)
    .filter((item) => {
      const isBetter = pointOf(item).accuracy > best;
      best = Math.max(best, pointOf(item).accuracy);
      return isBetter;
    });
}

/** What a held-out accuracy costs on a curve, by linear interpolation. Infinite beyond its top. */
export function costAt(curve: readonly Point[], accuracy: number): number {
  const index = curve.findIndex((point) => point.accuracy >= accuracy);
  const [below, above] = [curve[index - 1], curve[index]];
  if (!above || !below) return above?.usd ?? Infinity;
  return (
    below.usd + ((above.usd - below.usd) * (accuracy - below.accuracy)) / (above.accuracy - below.accuracy)
  );
}
