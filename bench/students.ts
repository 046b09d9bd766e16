// What students save on real models' recorded answers, measured on sealed rows.
// Usage: npm run bench -- students [banking] [banking-all] [misinfo] [mmlu-pro] [--splits 5]
import { parseArgs } from 'node:util';
import { formatTable } from '../src/cli/table.ts';
import { formatPercent } from '../src/core/format.ts';
import { grow } from '../src/grow/grow.ts';
import type { NamedModel } from '../src/model/types.ts';
import { mean } from '../src/stats/summary.ts';
import {
  domainOf,
  EMBEDDER,
  EMBEDDING_STORE,
  embedAll,
  freshStore,
  type LabelledRow,
  linesOf,
  recorded,
} from './support/labelled.ts';

const SETUPS = { embeddings: { embedder: EMBEDDER }, 'n-grams': {}, 'no student': { student: false } };

interface Task {
  rows: LabelledRow[];
  /** The first is the most accurate, and costs are shares of its cost. */
  models: NamedModel[];
  /** Without one, the first model's accuracy less a point. */
  target?: number;
  setups: (keyof typeof SETUPS)[];
}

/** Assumed where the recording has no token counts. All prices are assumed, in dollars per million tokens. */
const USAGE = { inputTokens: 400, outputTokens: 5 };
const banking = () => linesOf<LabelledRow>('banking77-answers', 'rows.jsonl');

const TASKS: Record<string, () => Promise<Task>> = {
  banking: async () => ({
    rows: banking().filter(({ id }) => id.startsWith('test-')),
    models: [
      await recorded('banking77-answers', 'gpt-4', { input: 30, output: 60 }, USAGE),
      await recorded('banking77-answers', 'gpt-3.5', { input: 1.5, output: 2 }, USAGE),
    ],
    target: 0.85,
    setups: ['embeddings', 'n-grams'],
  }),
  'banking-all': async () => ({
    rows: banking(),
    models: [await recorded('banking77-answers', 'deepseek-v4.1-flash', { input: 0.14, output: 0.28 })],
    target: 0.9,
    setups: ['embeddings', 'n-grams'],
  }),
  misinfo: async () => ({
    rows: linesOf('misinfo', 'rows.jsonl'),
    models: [await recorded('misinfo', 'gpt-4o', { input: 2.5, output: 10 }, USAGE)],
    setups: ['embeddings', 'n-grams', 'no student'],
  }),
  'mmlu-pro': async () => ({
    rows: linesOf('mmlu-pro', 'rows.jsonl'),
    models: [
      await recorded('mmlu-pro', 'gemini-1.5-pro-002', { input: 1.25, output: 5 }),
      await recorded('mmlu-pro', 'gemini-1.5-flash-002', { input: 0.075, output: 0.3 }),
      await recorded('mmlu-pro', 'llama-3.1-70b-instruct', { input: 0.6, output: 0.6 }),
      await recorded('mmlu-pro', 'llama-3.1-8b-instruct', { input: 0.06, output: 0.06 }),
    ],
    setups: ['n-grams', 'no student'],
  }),
};

/** One call to a model on every row. */
async function singleCall(rows: readonly LabelledRow[], model: NamedModel) {
  const [right, usd]: [number[], number[]] = [[], []];
  for (const { id, text, label } of rows) {
    const request = { messages: [{ role: 'user' as const, content: text }], maxTokens: 1e6 };
    const reply = await model.call(request, { instance: { key: id, id, fields: {} } });
    right.push(Number(reply.text.trim().toLowerCase() === label.toLowerCase()));
    usd.push(model.priceOf?.(reply) ?? Number.NaN);
  }
  return { accuracy: mean(right), usd: mean(usd) };
}

async function report(name: string, { rows, models, target: given, setups }: Task, splits: number) {
  const best = await singleCall(rows, models[0] as NamedModel);
  const target = given ?? Number((best.accuracy - 0.01).toFixed(3));
  if (setups.includes('embeddings')) await embedAll(rows, EMBEDDING_STORE);
  const table = [['', 'certified', 'accuracy', 'by student', 'share of cost', 'on each split']];
  for (const setup of setups) {
    const results = [];
    for (let split = 0; split < splits; split++) {
      const store = setup === 'embeddings' && freshStore();
      const { status, comparison, perTask, answeredBy } = await grow({
        domain: domainOf(name, rows, split),
        models,
        target,
        store,
        ...SETUPS[setup],
      });
      results.push({
        isCertified: status === 'certified',
        accuracy: comparison[0]?.accuracy ?? Number.NaN,
        local: answeredBy.find(({ by }) => by === 'student')?.share ?? 0,
        cost: Number(((perTask.usd ?? Number.NaN) / best.usd).toFixed(4)),
      });
    }
    table.push([
      setup,
      `${results.filter(({ isCertified }) => isCertified).length} of ${splits}`,
      formatPercent(mean(results.map(({ accuracy }) => accuracy))),
      formatPercent(mean(results.map(({ local }) => local))),
      formatPercent(mean(results.map(({ cost }) => cost))),
      results
        .map(({ cost, isCertified }) => `${formatPercent(cost)}${isCertified ? '' : ' (failed)'}`)
        .join(', '),
    ]);
  }
  console.log(
    `\n${name}: ${rows.length} rows, target ${formatPercent(target)}. ${models[0]?.name} alone: ${formatPercent(best.accuracy)}.`,
  );
  console.log(formatTable(table));
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { splits: { type: 'string', default: '5' } },
});
for (const [name, load] of Object.entries(TASKS)) {
  if (positionals.length === 0 || positionals.includes(name))
    await report(name, await load(), Number(values.splits));
}
