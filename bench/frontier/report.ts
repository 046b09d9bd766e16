import { formatTable } from '../../src/cli/table.ts';
import { formatPercent } from '../../src/core/format.ts';
import { pick, seededRandom } from '../../src/core/random.ts';
import { mean, quantile } from '../../src/stats/summary.ts';
import type { Panel } from './chart.ts';
import { costAt, curveOf, type Point, type Tuned } from './curves.ts';

const LEVELS = 7;
const RESAMPLES = 200;

export type Split = Record<string, Tuned[]>;
export interface Played {
  splits: Split[];
  /** The most accurate model's majority of 16, on all questions, if there are that many samples. */
  majority: (Point & { model: string }) | undefined;
}

const curvesOf = (splits: readonly Split[]) =>
  Object.keys(splits[0] ?? {}).map((method): [string, Point[]] => [
    method,
    curveOf(splits.map((split) => split[method] ?? [])),
  ]);

/** At each level: what the cheapest rival pays, over what Espalier pays. */
function ratiosAt(curves: [string, Point[]][], levels: readonly number[]): number[] {
  const [ours = [], ...rivals] = curves.map(([, points]) => points).reverse();
  return levels.map(
    (level) => Math.min(...rivals.map((curve) => costAt(curve, level))) / costAt(ours, level),
  );
}

export const geometricMean = (values: readonly number[]) => Math.exp(mean(values.map(Math.log)));

/** The same ratio when each side must run one setting: the cheapest on its front that reaches the level, split by split. */
function unmixedRatio(splits: readonly Split[], level: number): number {
  const cheapest = (settings: readonly Tuned[]) =>
    Math.min(
      ...settings.filter(({ heldOut }) => heldOut.accuracy >= level).map(({ heldOut }) => heldOut.usd),
    );
  const ratios = splits.map(
    ({ Espalier = [], ...rivals }) => cheapest(Object.values(rivals).flat()) / cheapest(Espalier),
  );
  return geometricMean(ratios.filter((ratio) => ratio > 0 && Number.isFinite(ratio)));
}

/** Prints one task's table. */
export function report(
  name: string,
  unit: Panel['unit'],
  { splits, majority }: Played,
): { panel: Panel; ratios: number[] } {
  const curves = curvesOf(splits);
  const rivals = curves.slice(0, -1);
  const ours = curves.at(-1)?.[1] ?? [];
  const lowest = Math.min(...rivals.map(([, points]) => points[0]?.accuracy ?? 1));
  const highest = Math.max(...rivals.map(([, points]) => points.at(-1)?.accuracy ?? 0));
  // Evenly spaced between the rivals' cheapest and best, stopping half a step short of the top, where their cost diverges.
  const levels = Array.from(
    { length: LEVELS },
    (_, step) => lowest + ((highest - lowest) * (step + 1)) / (LEVELS + 0.5),
  );
  const ratios = ratiosAt(curves, levels);
  const random = seededRandom(name);
  const resampled = Array.from({ length: RESAMPLES }, () =>
    ratiosAt(curvesOf(splits.map(() => pick(random, splits))), levels),
  );
  const { perUsd, label } = unit;
  const shown = (usd: number) => Number((usd * perUsd).toPrecision(3)).toLocaleString('en-US');

  const rows = levels.map((level, index) => {
    const [best] = rivals
      .map(([method, points]) => ({ method, usd: costAt(points, level) }))
      .sort((a, b) => a.usd - b.usd);
    // A resample in which neither side reaches the level says nothing of their ratio.
    const ratiosOfLevel = resampled.map((each) => each[index] ?? 0).filter((ratio) => !Number.isNaN(ratio));
    const spread = [0.025, 0.975].map((share) => quantile(ratiosOfLevel, share).toFixed(2)).join('–');
    const costs = [shown(best?.usd ?? 0), shown(costAt(ours, level))];
    return [
      formatPercent(level),
      best?.method ?? '',
      ...costs,
      `${ratios[index]?.toFixed(2)}×`,
      spread,
      `${unmixedRatio(splits, level).toFixed(2)}×`,
    ];
  });
  console.log(`\n${name}, ${splits.length} splits, ${label}`);
  console.log(
    formatTable([
      ['accuracy', 'best rival', 'its cost', 'ours', 'ratio', '95% over splits', 'unmixed'],
      ...rows,
    ]),
  );
  const unmixed = geometricMean(levels.map((level) => unmixedRatio(splits, level)));
  console.log(
    `  Geometric mean ${geometricMean(ratios).toFixed(2)}× (unmixed ${unmixed.toFixed(2)}×). Top accuracy: ours ${formatPercent(ours.at(-1)?.accuracy ?? 0)}, rivals ${formatPercent(highest)}.`,
  );
  if (majority) {
    const usd = costAt(ours, majority.accuracy - 0.01);
    console.log(
      `  Majority of 16 on ${majority.model}: ${formatPercent(majority.accuracy)} for ${shown(majority.usd)}. ` +
        `Within one point of it we pay ${shown(usd)}, or 1/${(majority.usd / usd).toFixed(1)} (goal: 1/10).`,
    );
  }
  return { panel: { title: `${name}: held-out accuracy`, unit, lowest, curves }, ratios };
}
