// Cost per answer at equal held-out accuracy, beside four stopping rules.
// npm run bench -- frontier [--splits 20] [--chart docs/images/frontier.svg]
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { execaNode } from 'execa';
import { formatTable } from '../src/cli/table.ts';
import { formatPercent } from '../src/core/format.ts';
import { pick, seededRandom } from '../src/core/random.ts';
import { mean, quantile } from '../src/stats/summary.ts';
import { drawChart, type Panel } from './frontier/chart.ts';
import { costAt, curveOf, type Point, type Tuned } from './frontier/curves.ts';
import { playSplit, pointOn, rivalSettings } from './frontier/splits.ts';
import { cruxEval, math500, openRecorded } from './support/recorded.ts';

const TASKS = {
  CRUXEval: {
    load: cruxEval,
    target: 0.7,
    unit: { label: 'dollars per 1,000 answers (assumed prices)', perUsd: 1000 },
  },
  MATH500: { load: math500, target: 0.93, unit: { label: 'output tokens per answer', perUsd: 1e6 } },
};
const LEVELS = 7;
const ORDERS = 4;
const RESAMPLES = 200;

type Split = Record<string, Tuned[]>;
interface Played {
  splits: Split[];
  /** The most accurate model's majority of 16, on all questions, if there are that many samples. */
  majority: (Point & { model: string }) | undefined;
}

async function play(name: keyof typeof TASKS, count: number): Promise<Played> {
  const task = TASKS[name].load();
  const contest = {
    task,
    rivals: rivalSettings(task),
    orders: await openRecorded(task, ORDERS),
    target: TASKS[name].target,
  };
  const splits: Split[] = [];
  for (let split = 0; split < count; split++) splits.push(await playSplit(contest, split));
  const [majority] = contest.rivals
    .filter(({ family, setting }) => family === 'Fixed majority' && setting === '16')
    .map((rival) => ({
      model: rival.model,
      ...pointOn(
        rival,
        task.rows.map(({ id }) => id),
      ),
    }))
    .sort((a, b) => b.accuracy - a.accuracy);
  return { splits, majority };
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

const geometricMean = (values: readonly number[]) => Math.exp(mean(values.map(Math.log)));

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

function report(name: keyof typeof TASKS, { splits, majority }: Played): { panel: Panel; ratios: number[] } {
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
  const { perUsd, label } = TASKS[name].unit;
  const shown = (usd: number) => Number((usd * perUsd).toPrecision(3)).toLocaleString('en-US');

  const rows = levels.map((level, index) => {
    const [best] = rivals
      .map(([method, points]) => ({ method, usd: costAt(points, level) }))
      .sort((a, b) => a.usd - b.usd);
    const spread = [0.025, 0.975]
      .map((share) =>
        quantile(
          resampled.map((each) => each[index] ?? 0),
          share,
        ).toFixed(2),
      )
      .join('–');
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
  return { panel: { title: `${name}: held-out accuracy`, unit: TASKS[name].unit, lowest, curves }, ratios };
}

const { values } = parseArgs({
  options: { splits: { type: 'string', default: '20' }, chart: { type: 'string' }, task: { type: 'string' } },
});
if (values.task) {
  console.log(JSON.stringify(await play(values.task as keyof typeof TASKS, Number(values.splits))));
} else {
  const names = Object.keys(TASKS) as (keyof typeof TASKS)[];
  const inOwnProcess = async (task: string): Promise<Played> =>
    JSON.parse(
      (
        await execaNode(import.meta.filename, ['--task', task, '--splits', values.splits], {
          stderr: 'inherit',
        })
      ).stdout,
    );
  const played = await Promise.all(names.map(inOwnProcess));
  const reports = names.map((name, index) => report(name, played[index] as Played));
  console.log(
    `\nBoth tasks: ${geometricMean(reports.flatMap(({ ratios }) => ratios)).toFixed(2)}× cheaper than the best rival (goal: 1.5×).`,
  );
  if (values.chart) writeFileSync(values.chart, drawChart(reports.map(({ panel }) => panel)));
}
