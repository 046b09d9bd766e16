// How often the whole search certifies a protocol that is truly below its target, on simulated models.
// npm run bench -- false-certificates [SEEDS] [distinct | traffic | groups]
import { formatPercent } from '../src/core/format.ts';
import type { Domain } from '../src/domain/types.ts';
import { interval } from '../src/stats/binomial.ts';
import { customerRows, trafficLog } from '../test/support/samples.ts';
import { growAmong } from '../test/support/worlds.ts';

const SEEDS = Number(process.argv[2] ?? 400);
const KIND = process.argv[3] ?? '';
const TARGET = 0.8;
const JUST_UNDER = [0.76, 0.78, 0.799];
const ON_BOTH_SIDES = [0.78, 0.799, 0.86, 0.92];

/** The models' true accuracies, and the rows. Worlds that lack their setting show what it is for. */
const WORLDS: [name: string, accuracies: number[], rowsOf: (seed: number) => number | Domain][] = [
  ['distinct rows', JUST_UNDER, () => 300],
  ['distinct rows', ON_BOTH_SIDES, () => 300],
  ['traffic', [0.799], (seed) => trafficLog(seed, 400)],
  ['traffic', [0.799, 0.88], (seed) => trafficLog(seed, 400)],
  ['traffic without `repeats`', [0.799], (seed) => trafficLog(seed, 400, {})],
  ['groups, 200 customers', [0.799], (seed) => customerRows(seed, 200)],
  ['groups, 200 customers', [0.799, 0.88], (seed) => customerRows(seed, 200)],
  ['groups, 60 customers', [0.799], (seed) => customerRows(seed, 60)],
  ['groups, 60 customers without `group`', [0.799], (seed) => customerRows(seed, 60, {})],
];

for (const [name, accuracies, rowsOf] of WORLDS.filter(([each]) => each.startsWith(KIND))) {
  const runs: Awaited<ReturnType<typeof growAmong>>[] = [];
  for (let seed = 0; seed < SEEDS; seed++) runs.push(await growAmong(accuracies, TARGET, seed, rowsOf(seed)));
  const count = (key: 'opened' | 'certified' | 'isFalse') => runs.filter((run) => run[key]).length;
  const range = interval(count('isFalse'), SEEDS).map(formatPercent).join('–');
  console.log(
    `${name} (${accuracies.join(', ')}; target ${TARGET}): of ${SEEDS} searches, ${count('opened')} opened the sealed rows, ` +
      `${count('certified')} certified, and ${count('isFalse')} falsely: ${formatPercent(count('isFalse') / SEEDS)} (95%: ${range}; allowed: 5%).`,
  );
}
