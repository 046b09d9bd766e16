// How often a student with a fitted gate is certified when it is truly below its target, on simulated traffic.
// npm run bench -- false-gates [SEEDS]
import { formatPercent } from '../src/core/format.ts';
import { interval } from '../src/stats/binomial.ts';
import { mean } from '../src/stats/summary.ts';
import { type GateWorld, growGate } from '../test/support/gates.ts';

const SEEDS = Number(process.argv[2] ?? 200);
const TARGET = 0.8;
const ROWS = 600;

const WORLDS: [name: string, world: GateWorld][] = [
  ['labels; every gate is just under', { purity: [0.799, 0.799], accuracy: 0.799 }],
  ['labels; gates on both sides', { purity: [0.6, 0.99], accuracy: 0.9 }],
  ['a noisy teacher; the student alone is just under', { purity: [0.799, 0.799] }],
  ['a noisy teacher; gates on both sides', { purity: [0.55, 0.95] }],
];

for (const [name, world] of WORLDS) {
  const runs = [];
  for (let seed = 0; seed < SEEDS; seed++) runs.push(await growGate(world, TARGET, seed, ROWS));
  const certified = runs.filter((run) => run.certified);
  const wrongly = runs.filter(({ isFalse }) => isFalse).length;
  console.log(
    `${name}: of ${SEEDS} searches, ${certified.length} certified, with ${formatPercent(mean(certified.map(({ local }) => local)))} of rows local, ` +
      `and ${wrongly} falsely: ${formatPercent(wrongly / SEEDS)} (95%: ${interval(wrongly, SEEDS).map(formatPercent).join('–')}; allowed: 5%).`,
  );
}
