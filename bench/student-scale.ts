// The time and memory of a whole search with a student. Each search has a process of its own, and times are CPU times.
// Usage: npm run bench -- student-scale [embedding] [tenfold]
import { execaNode } from 'execa';
import { pick, seededRandom } from '../src/core/random.ts';
import { grow } from '../src/grow/grow.ts';
import { run } from '../src/operations/run.ts';
import { parseProtocol } from '../src/protocol/parse.ts';
import { domainOf, EMBEDDER, embedAll, type LabelledRow, linesOf, recorded } from './support/labelled.ts';
import { temporaryFolder } from './support/recorded.ts';

const ANSWERED_ROWS = 3000;

async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

/** Each further copy of a row has a word of another row put before it, so that no two are equal. */
function copiesOf(rows: LabelledRow[], times: number): LabelledRow[] {
  const random = seededRandom('copies');
  const copy = (row: LabelledRow) => ({
    ...row,
    text: `${pick(random, pick(random, rows).text.split(' '))} ${row.text}`,
  });
  return Array.from({ length: times }, (_, turn) => (turn === 0 ? rows : rows.map(copy))).flat();
}

async function measure(times: number, embedder: string | undefined) {
  const rows = copiesOf(linesOf<LabelledRow>('banking77-answers', 'rows.jsonl'), times);
  const models = [await recorded('banking77-answers', 'deepseek-v4.1-flash', { input: 1, output: 1 })];
  const [domain, store] = [domainOf('scale', rows, 0), temporaryFolder()];
  const embedding = embedder ? await secondsFor(() => embedAll(rows, store)) : 0;
  let text = '';
  const search = await secondsFor(async () => {
    text = (await grow({ domain, models, target: embedder ? 0.9 : 0.85, embedder, store })).text ?? '';
  });
  const megabytes = process.resourceUsage().maxRSS / 1024;
  if (!embedder) return { search, megabytes, embedding, answering: 0 };

  // The embeddings are stored, so this is all that an answer takes besides them, the store's own work included.
  const protocol = parseProtocol(text);
  const answer = (count: number) =>
    secondsFor(async () => {
      const input = rows.slice(0, count).map(({ id, text }) => ({ id, text0: text }));
      for await (const _ of run({ protocol, domain, models, input, store }));
    });
  // A run of one row is the price of opening the protocol and the embedder.
  const answering = (await answer(1 + ANSWERED_ROWS)) - (await answer(1));
  return { search, megabytes, embedding, answering: answering / ANSWERED_ROWS / (embedding / rows.length) };
}

const inOwnProcess = async (...args: string[]): Promise<Awaited<ReturnType<typeof measure>>> =>
  JSON.parse((await execaNode(import.meta.filename, ['--measure', ...args], { stderr: 'inherit' })).stdout);

const parts = process.argv.slice(2);
const isWanted = (part: string) => parts.length === 0 || parts.includes(part);
if (parts[0] === '--measure') console.log(JSON.stringify(await measure(Number(parts[1]), parts[2])));
if (isWanted('embedding')) {
  const { search, megabytes, embedding, answering } = await inOwnProcess('1', EMBEDDER);
  console.log(
    `Embedding 13,083 rows: ${embedding.toFixed(0)} s. The whole search, embedding included: ${(1 + search / embedding).toFixed(2)}× that, in ${megabytes.toFixed(0)} MB. ` +
      `An answer adds ${answering.toFixed(2)} of the embedder's time.`,
  );
}
if (isWanted('tenfold')) {
  const [once, tenfold] = [await inOwnProcess('1'), await inOwnProcess('10')];
  console.log(
    `With n-grams: ${once.search.toFixed(0)} s and ${once.megabytes.toFixed(0)} MB. ` +
      `At ten times the rows: ${(tenfold.search / once.search).toFixed(1)}× the time, and ${(tenfold.megabytes / once.megabytes).toFixed(1)}× the memory.`,
  );
}
