// Usage: npm run bench -- learning [espalier] [jevstiller] [--orders 10] [--from 1] [--store DIR]
// `serve --learn` from nothing, on a stream of Banking77 requests with DeepSeek's recorded answers.
// The stream waits for each search and test, so the figures do not depend on the machine's speed.

import { parseArgs } from 'node:util';
import { NO_COST } from '../src/core/cost.ts';
import { formatCount, formatPercent } from '../src/core/format.ts';
import { seededRandom } from '../src/core/random.ts';
import { loadDomain } from '../src/domain/load.ts';
import { taskOf } from '../src/measure/sample.ts';
import { labelNamesOf } from '../src/measure/teaching.ts';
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
import { distil } from './peers/distillers.ts';
import { EMBEDDER, EMBEDDING_STORE } from './support/labelled.ts';
import { temporaryFolder } from './support/recorded.ts';
import { bankingStream, streamDomain } from './support/stream.ts';

const TARGET = 0.95;
const GOAL = 5500;
const TEACHER = 'deepseek';
const AT_ONCE = 20;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    orders: { type: 'string', default: '10' },
    from: { type: 'string', default: '1' },
    store: { type: 'string' },
  },
});

interface Figures {
  sent: number;
  calls: number;
  agreed: number;
  localTimes: number[];
}

const vectors = new Map<string, Float32Array>();
/** The real embeddings, which are made once and then replayed. */
const embeddings = await inSession({ store: EMBEDDING_STORE }, async (session): Promise<EmbeddingSource> => {
  const embedder = await session.embedder(EMBEDDER);
  const stream = bankingStream(0);
  const names = labelNamesOf(await loadDomain(streamDomain(stream, TEACHER)));
  for (const { text } of [...stream, ...names])
    vectors.set(text.normalize(), (await embedder.embed(text)).vector);
  return {
    fingerprint: embedder.fingerprint,
    reads: 'all',
    costOf: () => NO_COST,
    embed: async (text) => ({ vector: vectors.get(text) as Float32Array, ms: 0, tokens: 0 }),
  };
});
const findEmbedder = async () => embeddings;
const train: Trainer = (job, { call }, signal) => runJob(job, { call, findEmbedder, signal });

async function runStream(order: number): Promise<Figures> {
  const stream = bankingStream(order);
  const byText = new Map(stream.map((request) => [request.text.normalize(), request]));
  const call: Model = async (_, context) => {
    const { answer: text = '', usage = null } = byText.get(String(context?.instance?.fields.text)) ?? {};
    return { text, finish: 'stop', usage };
  };
  const teacher = withPrice({ name: TEACHER, source: 'recorded', call }, { input: 1, output: 1 });
  let [sent, agreed] = [0, 0];
  const localTimes: number[] = [];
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
      const { domain, answer, watch } = catalog.get('banking') as Served;
      for (const request of stream) {
        const started = performance.now();
        const { result } = await answer(
          taskOf(domain, { text: request.text }),
          new AbortController().signal,
          '',
        );
        if (result.cost.calls === 0) localTimes.push(performance.now() - started);
        agreed += Number(outputOf(domain, result) === request.answer);
        if (++sent % AT_ONCE === 0) await watch?.settled();
      }
      await closeCatalog(catalog);
      return { sent, calls: session.spent.calls, agreed, localTimes };
    },
  );
}

/** Jevstiller as a library, with the same embeddings, and tuned to start on 5 rows of a class in place of 50. */
async function runPeer(order: number): Promise<Figures> {
  const stream = bankingStream(order);
  const rows = stream.map((request) => ({
    ...request,
    vector: vectors.get(request.text.normalize()) as Float32Array,
  }));
  const routed = await distil('stream', [], rows, TARGET);
  const localTimes = routed.flatMap(({ isLocal, ms = 0 }) => (isLocal ? ms : []));
  const agreed = routed.filter(({ label }, at) => label === stream[at]?.answer).length;
  return { sent: stream.length, calls: stream.length - localTimes.length, agreed, localTimes };
}

const runners = { espalier: runStream, jevstiller: runPeer };
console.log('order, teacher calls, answered locally, agreement, median ms of a local answer');
for (const [name, runner] of Object.entries(runners)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  const counts: number[] = [];
  for (let order = Number(values.from); counts.length < Number(values.orders); order++) {
    const { sent, calls, agreed, localTimes } = await runner(order);
    const median = localTimes.sort((a, b) => a - b)[localTimes.length >> 1]?.toFixed(2);
    const shares = [localTimes.length / sent, agreed / sent].map(formatPercent);
    console.log(`${name}: ${[order, calls, ...shares, median].join(', ')}`);
    counts.push(calls);
  }
  console.log(
    `${name} makes a mean of ${formatCount(mean(counts))} teacher calls. The goal is ${formatCount(GOAL)}.`,
  );
}
