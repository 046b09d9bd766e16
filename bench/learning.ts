// Usage: npm run bench -- learning [--orders 3] [--from 0] [--store DIR]
// `serve --learn` from nothing, on a stream of Banking77 requests with DeepSeek's recorded answers.
// The stream waits for each search and test, so the figures do not depend on the machine's speed.
import { parseArgs } from 'node:util';
import { formatTable } from '../src/cli/table.ts';
import { NO_COST } from '../src/core/cost.ts';
import { formatCount, formatPercent } from '../src/core/format.ts';
import { seededRandom } from '../src/core/random.ts';
import { taskOf } from '../src/measure/sample.ts';
import type { EmbeddingSource } from '../src/model/embed/types.ts';
import { withPrice } from '../src/model/prices.ts';
import type { Model } from '../src/model/types.ts';
import { outputOf } from '../src/operations/run.ts';
import { closeCatalog, loadCatalog } from '../src/serve/catalog.ts';
import { runJob } from '../src/serve/learning/jobs.ts';
import type { Trainer } from '../src/serve/learning/trainer.ts';
import type { Served } from '../src/serve/served.ts';
import { inSession } from '../src/session/session.ts';
import { mean } from '../src/stats/summary.ts';
import { EMBEDDER, EMBEDDING_STORE } from './support/labelled.ts';
import { temporaryFolder } from './support/recorded.ts';
import { bankingStream, streamDomain } from './support/stream.ts';

const TARGET = 0.95;
const GOAL = 5500;
const TEACHER = 'deepseek';
const AT_ONCE = 20;

const { values } = parseArgs({
  options: {
    orders: { type: 'string', default: '3' },
    from: { type: 'string', default: '0' },
    store: { type: 'string' },
  },
});

/** The real embeddings, which are made once and then replayed. */
const embeddings = await inSession({ store: EMBEDDING_STORE }, async (session): Promise<EmbeddingSource> => {
  const embedder = await session.embedder(EMBEDDER);
  const vectors = new Map<string, Float32Array>();
  for (const { text } of bankingStream(0)) vectors.set(text.normalize(), (await embedder.embed(text)).vector);
  return {
    fingerprint: embedder.fingerprint,
    reads: 'all',
    costOf: () => NO_COST,
    embed: async (text) => ({ vector: vectors.get(text) as Float32Array, ms: 0, tokens: 0 }),
  };
});
const findEmbedder = async () => embeddings;
const train: Trainer = (job, { call }, signal) => runJob(job, { call, findEmbedder, signal });

async function runStream(order: number) {
  const stream = bankingStream(order);
  const byText = new Map(stream.map((request) => [request.text.normalize(), request]));
  const call: Model = async (_, context) => {
    const { answer: text = '', usage = null } = byText.get(String(context?.instance?.fields.text)) ?? {};
    return { text, finish: 'stop', usage };
  };
  const teacher = withPrice({ name: TEACHER, source: 'recorded', call }, { input: 1, output: 1 });
  let [sent, agreed] = [0, 0];
  const onProgress = (line: string) => console.log(`Request ${formatCount(sent)}, ${line}`);
  const store = values.store ?? temporaryFolder();
  return inSession(
    { store, models: [teacher], findEmbedder, onProgress, onWarning: onProgress },
    async (session) => {
      const domains = [streamDomain(stream, TEACHER)];
      const learning = {
        learn: true,
        target: TARGET,
        embedder: EMBEDDER,
        train,
        random: seededRandom('audits', order),
      };
      const catalog = await loadCatalog(
        session,
        { protocols: [], domains, store, onWarning: onProgress, ...learning },
        () => {},
      );
      const { domain, answer, watch, counts } = catalog.get('banking') as Served;
      for (const request of stream) {
        const { result } = await answer(
          taskOf(domain, { text: request.text }),
          new AbortController().signal,
          '',
        );
        agreed += Number(outputOf(domain, result) === request.answer);
        if (++sent % AT_ONCE === 0) await watch?.settled();
      }
      await closeCatalog(catalog);
      return {
        order,
        sent,
        calls: session.spent.calls,
        local: counts.answeredLocally / sent,
        agreement: agreed / sent,
      };
    },
  );
}

const results = [];
for (let order = Number(values.from); results.length < Number(values.orders); order++)
  results.push(await runStream(order));
const lines = results.map(({ order, sent, calls, local, agreement }) => [
  ...[order, sent, calls].map(formatCount),
  ...[local, agreement].map(formatPercent),
]);
console.log(formatTable([['order', 'requests', 'teacher calls', 'local', 'agreement'], ...lines]));
console.log(
  `Mean teacher calls: ${formatCount(mean(results.map(({ calls }) => calls)))}. The goal is ${formatCount(GOAL)}.`,
);
