// For each kind of claim, how often the whole search certifies it falsely, and how often it certifies one that holds.
// The models are simulated, so the truth is known.
// npm run bench -- false-claims [SEEDS] [START OF A NAME]…
import { formatPercent } from '../src/core/format.ts';
import { interval } from '../src/stats/binomial.ts';
import { mean } from '../src/stats/summary.ts';
import { growIn, WORLDS, type World } from '../test/support/payments.ts';

const SEEDS = Number(process.argv[2] ?? 80);
const WANTED = process.argv.slice(3);
/** The risk does not depend on the number of rows, so it is measured on few. Power does. */
const ROWS = { risk: 240, power: 500 };
/** Enough sealed rows for the test to stop early. */
const MANY_ROWS = 900;

async function report(name: string, world: World, rows: number, seeds: number): Promise<void> {
  if (WANTED.length > 0 && !WANTED.some((start) => name.startsWith(start))) return;
  const runs: Awaited<ReturnType<typeof growIn>>[] = [];
  for (let seed = 0; seed < seeds; seed++) runs.push(await growIn(world, seed, rows));
  const opened = runs.filter((run) => run.opened);
  const falsely = runs.filter(({ isFalse }) => isFalse).length;
  const truly = runs.filter(({ isCheaper, isFalse }) => isCheaper && !isFalse).length;
  const range = interval(falsely, seeds).map(formatPercent).join('–');
  console.log(
    `${name}: of ${seeds} searches, ${opened.length} opened the sealed rows, and read ${Math.round(mean(opened.map(({ read }) => read)))} on average. ` +
      `False: ${formatPercent(falsely / seeds)} (95%: ${range}; allowed: 5%). True, and not the baseline: ${formatPercent(truly / seeds)}.`,
  );
}

for (const [name, { under, over }] of Object.entries(WORLDS)) {
  await report(`${name}, just under`, under, ROWS.risk, SEEDS);
  await report(`${name}, beside a model that meets it`, over, ROWS.power, SEEDS / 4);
}

const accuracy = (share: number): World => ({
  skills: [{ finds: share, clears: share }],
  goal: { target: 0.9, maxCallsPerTask: 1 },
  holds: (truth) => truth.accuracy > 0.9,
});
await report('accuracy with early stops, just under', accuracy(0.899), MANY_ROWS, SEEDS);
await report('accuracy with early stops, at 97%', accuracy(0.97), MANY_ROWS, SEEDS / 4);
