// Model calls to finish a search, beside measuring the same candidates afresh and in full.
// npm run bench -- search-calls [SPLITS]

import { formatTable } from '../src/cli/table.ts';
import { formatCount, formatPercent, formatUsd } from '../src/core/format.ts';
import { defineDomain } from '../src/domain/define.ts';
import { compileProtocol } from '../src/engine/program.ts';
import type { Candidate } from '../src/grow/candidate.ts';
import { explore } from '../src/grow/explore.ts';
import { makePlan } from '../src/grow/plan.ts';
import { scoreOf } from '../src/grow/score.ts';
import { likelyWinner } from '../src/grow/select.ts';
import { Study } from '../src/grow/study.ts';
import type { NamedModel } from '../src/model/types.ts';
import { inSession } from '../src/session/session.ts';
import { mean, sum } from '../src/stats/summary.ts';
import { heldOutPoint } from './frontier/splits.ts';
import { cruxEval, domainSpecOf, math500, openRecorded, type RecordedTask } from './support/recorded.ts';

const SPLITS = Number(process.argv[2] ?? 3);

/** The candidate scored as a search without shared draws would score it: its own calls, on every row. */
async function afresh(study: Study, candidate: Candidate, models: readonly NamedModel[]): Promise<Candidate> {
  const { domain } = study.measurer;
  const program = compileProtocol(candidate.protocol, {
    domain,
    model: (name) => models.find((each) => each.name === name) as NamedModel,
  });
  const scores = [];
  for (const row of study.rows) {
    scores.push(scoreOf(study, [await study.measurer.answer(program, row)]));
  }
  return { ...candidate, scores };
}

function compare(task: RecordedTask, orders: NamedModel[][], target: number, split: number) {
  // Marked as paid, the models are sampled as sparingly as live ones would be.
  const models = (orders[0] ?? []).map((model): NamedModel => ({ ...model, source: 'simulated' }));
  const options = { domain: defineDomain(domainSpecOf(task, split)), models, target, store: false as const };
  return inSession(options, async (session) => {
    const { sealed, ...plan } = await makePlan(session, options);
    const study = new Study(plan);
    await explore(study);
    const remeasured: Candidate[] = [];
    for (const [index, candidate] of study.candidates.entries()) {
      remeasured.push(await afresh(study, candidate, orders[index % orders.length] ?? []));
    }
    const winnerOf = (candidates: readonly Candidate[]) =>
      heldOutPoint(likelyWinner(study, candidates).protocol, options.domain, sealed, orders);
    return {
      ours: session.spent.calls,
      measured: sum(remeasured.flatMap(({ scores }) => scores.map(({ cost }) => cost.calls))),
      ourUsd: session.spent.usd ?? Number.NaN,
      measuredUsd: sum(remeasured.flatMap(({ scores }) => scores.map(({ cost }) => cost.usd ?? Number.NaN))),
      tried: study.findings.forecasts * study.rows.length,
      ourWinner: await winnerOf(study.front()),
      theirWinner: await winnerOf(study.front(remeasured)),
    };
  });
}

const rows = [
  [
    '',
    'our calls',
    'measured afresh',
    'ratio',
    'in dollars',
    'all tried, at least',
    'ratio',
    'our winner',
    'afresh winner',
  ],
];
for (const [task, target] of [
  [cruxEval(), 0.65],
  [math500(), 0.92],
] as const) {
  const orders = await openRecorded(task, 4);
  const runs: Awaited<ReturnType<typeof compare>>[] = [];
  for (let split = 0; split < SPLITS; split++) runs.push(await compare(task, orders, target, split));
  const [ours = 0, measured = 0, tried = 0, ourUsd = 0, measuredUsd = 0] = (
    ['ours', 'measured', 'tried', 'ourUsd', 'measuredUsd'] as const
  ).map((key) => mean(runs.map((run) => run[key])));
  const winners = (['ourWinner', 'theirWinner'] as const).map(
    (key) =>
      `${formatPercent(mean(runs.map((run) => run[key].accuracy)))} at ${formatUsd(mean(runs.map((run) => run[key].usd)))}`,
  );
  const beside = (calls: number) => [formatCount(calls), `${(calls / ours).toFixed(1)}×`];
  rows.push([
    `${task.name}, target ${target}`,
    formatCount(ours),
    ...beside(measured),
    `${formatUsd(ourUsd)} against ${formatUsd(measuredUsd)}`,
    ...beside(tried),
    ...winners,
  ]);
}
console.log(
  `Means of ${SPLITS} splits; winners are judged on held-out rows (goal: 10× fewer calls).\n${formatTable(rows)}`,
);
