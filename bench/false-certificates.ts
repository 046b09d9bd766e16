// How often the whole search certifies a protocol that is truly below its target, on simulated models.
// npm run bench -- false-certificates [SEEDS]
import { formatPercent } from '../src/core/format.ts';
import { interval } from '../src/stats/binomial.ts';
import { growAmong } from '../test/support/worlds.ts';

const SEEDS = Number(process.argv[2] ?? 400);
const TARGET = 0.8;
const WORLDS = {
  'the best just under the target': [0.76, 0.78, 0.799],
  'models on both sides of it': [0.78, 0.799, 0.86, 0.92],
};

for (const [name, accuracies] of Object.entries(WORLDS)) {
  const runs: Awaited<ReturnType<typeof growAmong>>[] = [];
  for (let seed = 0; seed < SEEDS; seed++) runs.push(await growAmong(accuracies, TARGET, seed, 300));
  const count = (key: 'opened' | 'certified' | 'isFalse') => runs.filter((run) => run[key]).length;
  const range = interval(count('isFalse'), SEEDS).map(formatPercent).join('–');
  console.log(
    `${name} (${accuracies.join(', ')}; target ${TARGET}): of ${SEEDS} searches, ${count('opened')} opened the sealed rows, ` +
      `${count('certified')} certified, and ${count('isFalse')} falsely: ${formatPercent(count('isFalse') / SEEDS)} (95%: ${range}; allowed: 5%).`,
  );
}
