// `grow` on recorded CRUXEval draws through the CLI: what it certifies, and its time and memory at 1× and 10× the rows.
// npm run bench -- grow-scale
import { join } from 'node:path';
import { execa } from 'execa';
import { formatPercent, formatUsd } from '../src/core/format.ts';
import type { GrowResult } from '../src/grow/result.ts';
import { buildForBench } from './support/build.ts';
import { cruxEval, type RecordedTask, temporaryFolder, writeRecorded } from './support/recorded.ts';

const cli = join(buildForBench(), 'cli/espalier.js');
const REPORT_PEAK =
  'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

/** Each question under `copies` ids. This is for timing only: copies add nothing to a certificate. */
function multiplied(task: RecordedTask, copies: number): RecordedTask {
  const idsOf = (id: string) => Array.from({ length: copies }, (_, copy) => `${id}-${copy}`);
  return {
    ...task,
    rows: task.rows.flatMap((row) => idsOf(row.id).map((id) => ({ ...row, id }))),
    models: task.models.map((model) => ({
      ...model,
      samples: new Map(
        [...model.samples].flatMap(([id, samples]) => idsOf(id).map((copy) => [copy, samples] as const)),
      ),
    })),
  };
}

async function timedGrow(task: RecordedTask, target: number) {
  const cwd = temporaryFolder();
  const args = [
    '--import',
    REPORT_PEAK,
    cli,
    'grow',
    ...writeRecorded(task, cwd),
    '--target',
    `${target}`,
    '--json',
  ];
  const { stdout, stderr, exitCode, durationMs } = await execa(process.execPath, args, {
    cwd,
    reject: false,
  });
  if (exitCode !== 0 && exitCode !== 1) throw new Error(stderr);
  const megabytes = Math.round(Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024);
  return { result: JSON.parse(stdout) as GrowResult, exitCode, seconds: durationMs / 1000, megabytes };
}

const task = cruxEval();
const small = await timedGrow(task, 0.65);
const [grown, ...singles] = small.result.comparison;
const strongest = singles.find(({ name }) => name.includes('gpt-4-0613+cot'));
const [ours, theirs] = [grown?.perTask.usd ?? Number.NaN, strongest?.perTask.usd ?? Number.NaN];
console.log(
  `Target 65%: ${small.result.status}, ${formatPercent(grown?.accuracy ?? 0)} on ${grown?.n} sealed rows, at ${formatUsd(ours)} an answer, ` +
    `${(ours / theirs).toFixed(2)} of one call to gpt-4-0613+cot (${formatUsd(theirs)}).`,
);
console.log(`800 rows, 8 models: ${small.seconds.toFixed(1)} s, ${small.megabytes} MB (goal: 20 s, 500 MB).`);
const large = await timedGrow(multiplied(task, 10), 0.65);
console.log(
  `8,000 rows: ${large.seconds.toFixed(1)} s, ${large.megabytes} MB; ${(large.seconds / small.seconds).toFixed(1)}× the time (goal: 12×).`,
);
