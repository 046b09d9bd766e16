// Cost per answer at equal held-out accuracy, beside four stopping rules.
// npm run bench -- frontier [--splits 20] [--search-rows 100] [--model NAME]... [--chart docs/images/frontier.svg]
import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { requireCount } from '../src/session/option-kinds.ts';
import { drawChart } from './frontier/chart.ts';
import { geometricMean, type Played, report, type Split } from './frontier/report.ts';
import { playSplit, pointOn, rivalSettings } from './frontier/splits.ts';
import { cruxEval, math500, openRecorded, type RecordedTask } from './support/recorded.ts';

const TASKS = {
  CRUXEval: {
    load: cruxEval,
    target: 0.7,
    unit: { label: 'dollars per 1,000 answers (assumed prices)', perUsd: 1000 },
  },
  MATH500: { load: math500, target: 0.93, unit: { label: 'output tokens per answer', perUsd: 1e6 } },
};
const ORDERS = 4;

const { values } = parseArgs({
  options: {
    splits: { type: 'string', default: '20' },
    'search-rows': { type: 'string' },
    model: { type: 'string', multiple: true },
    chart: { type: 'string' },
  },
});
const count = requireCount('--splits', Number(values.splits));
const searchRows = requireCount('--search-rows', Number(values['search-rows'] ?? Number.MAX_SAFE_INTEGER));

async function play(task: RecordedTask, target: number): Promise<Played> {
  const contest = {
    task,
    rivals: rivalSettings(task),
    orders: await openRecorded(task, ORDERS),
    target,
    searchRows,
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

const tasks = Object.entries(TASKS).map(([name, { load, ...rest }]) => ({ name, task: load(), ...rest }));
const known = tasks.flatMap(({ task }) => task.models.map(({ name }) => name));
const unknown = values.model?.find((name) => !known.includes(name));
if (unknown) throw new Error(`--model ${unknown} is not recorded. Choose from ${known.join(', ')}.`);

const reports: ReturnType<typeof report>[] = [];
for (const { name, task, target, unit } of tasks) {
  const models = task.models.filter((model) => values.model?.includes(model.name) ?? true);
  if (models.length > 0) reports.push(report(name, unit, await play({ ...task, models }, target)));
}
const overall = geometricMean(reports.flatMap(({ ratios }) => ratios));
console.log(`\nIn all: ${overall.toFixed(2)}× cheaper than the best rival (goal: 1.5×).`);
if (values.chart) writeFileSync(values.chart, drawChart(reports.map(({ panel }) => panel)));
