// Growing with no labels, from a real model's recorded answers.
// Usage: npm run bench -- teachers [banking] [misinfo] [table] [--splits 5] [--no-peers]
import { parseArgs } from 'node:util';
import { formatTable } from '../src/cli/table.ts';
import { formatCount, formatPercent } from '../src/core/format.ts';
import { seededRandom, shuffled } from '../src/core/random.ts';
import { grow, planGrow } from '../src/grow/grow.ts';
import { run } from '../src/operations/run.ts';
import { parseProtocol } from '../src/protocol/parse.ts';
import { mean } from '../src/stats/summary.ts';
import { DISTILLERS, distil, type Routed } from './peers/distillers.ts';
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

const TASKS = {
  banking: { folder: 'banking77-answers', teacher: 'deepseek-v4.1-flash' },
  misinfo: { folder: 'misinfo', teacher: 'gpt-4o' },
} as const;
const TARGETS = [0.95, 0.98];
const FRESH_SHARE = 0.16;
const SEALED = 0.3;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { splits: { type: 'string', default: '5' }, 'no-peers': { type: 'boolean' } },
});
const splits = Array.from({ length: Number(values.splits) }, (_, split) => split);
const isWanted = (part: string) => positionals.length === 0 || positionals.includes(part);

async function load(name: keyof typeof TASKS) {
  const { folder, teacher } = TASKS[name];
  const labelled = linesOf<LabelledRow>(folder, 'rows.jsonl');
  const lines = linesOf<{ id: string; samples: [{ text: string }] }>(folder, `${teacher}.jsonl`);
  const answers = new Map(lines.map(({ id, samples }) => [id, samples[0].text]));
  const labels = new Map(labelled.map(({ label }) => [label.toLowerCase(), label]));
  const vectors = await embedAll(labelled, EMBEDDING_STORE);
  const rows = labelled.map((row, index) => {
    const logged = answers.get(row.id) ?? '';
    return {
      ...row,
      logged,
      answer: labels.get(logged.trim().toLowerCase()) ?? '',
      vector: vectors[index] as Float32Array,
    };
  });
  return { rows, model: await recorded(folder, teacher, { input: 1, output: 1 }) };
}

type Loaded = Awaited<ReturnType<typeof load>>;
type Rows = Loaded['rows'];

const inputOf = (rows: Rows, split: number) => rows.map(({ id, text }) => ({ id, [`text${split}`]: text }));

/** A row that is not answered locally gets the teacher's answer. */
function figuresOf(routed: readonly Routed[], fresh: Rows) {
  const given = fresh.map(({ answer }, row) => (routed[row]?.isLocal ? routed[row].label : answer));
  return {
    local: routed.filter(({ isLocal }) => isLocal).length / fresh.length,
    agreement: mean(fresh.map(({ answer }, row) => Number(given[row] === answer))),
    accuracy: mean(fresh.map(({ label }, row) => Number(given[row] === label))),
  };
}

/** The peer with the best threshold for these very rows, at a given agreement. That hindsight favours the peer. */
function atAgreement(routed: readonly Routed[], fresh: Rows, agreement: number): Routed[] {
  const surestFirst = [...routed.entries()].sort(([, a], [, b]) => b.score - a.score);
  let errorsLeft = Math.round((1 - agreement) * fresh.length);
  const local = new Set<number>();
  for (const [row, { label }] of surestFirst) {
    if (label !== fresh[row]?.answer && errorsLeft-- === 0) break;
    local.add(row);
  }
  return routed.map((each, row) => ({ ...each, isLocal: local.has(row) }));
}

async function ours({ model }: Loaded, known: Rows, fresh: Rows, split: number, target: number) {
  const domain = domainOf('logs', known, split, { type: 'agrees', model: model.name, fieldRef: 'logged' });
  const shared = { domain, models: [model], store: freshStore() };
  const { status, text } = await grow({ ...shared, target, embedder: EMBEDDER, sealed: SEALED });
  const routed: Routed[] = [];
  for await (const { output, by } of run({
    ...shared,
    protocol: parseProtocol(text ?? ''),
    input: inputOf(fresh, split),
  }))
    routed.push({ label: String(output), score: 0, isLocal: by === 'student' && status === 'certified' });
  return routed;
}

/** All answers but those of the fresh rows are in a log. */
async function fromLogs(name: keyof typeof TASKS): Promise<void> {
  const loaded = await load(name);
  const results = new Map<string, ReturnType<typeof figuresOf>[]>();
  for (const split of splits) {
    const known = shuffled(seededRandom('fresh', split), loaded.rows);
    const fresh = known.splice(0, FRESH_SHARE * known.length).filter(({ answer }) => answer);
    const note = (method: string, routed: readonly Routed[]) => {
      results.set(method, [...(results.get(method) ?? []), figuresOf(routed, fresh)]);
      return figuresOf(routed, fresh).agreement;
    };
    note('the teacher', []);
    const agreements = [];
    for (const target of TARGETS)
      agreements.push(
        note(`Espalier, certified at ${target}`, await ours(loaded, known, fresh, split, target)),
      );
    for (const peer of values['no-peers'] ? [] : DISTILLERS) {
      const routed = await distil(
        peer,
        known.filter(({ answer }) => answer),
        fresh,
        0.95,
      );
      note(`${peer}, asked for 0.95`, routed);
      for (const [index, agreement] of agreements.entries())
        note(`${peer}, at our agreement for ${TARGETS[index]}`, atAgreement(routed, fresh, agreement));
    }
  }
  const lines = [...results].map(([method, all]) => [
    method,
    ...(['local', 'agreement', 'accuracy'] as const).map((key) =>
      formatPercent(mean(all.map((each) => each[key]))),
    ),
    all.map(({ local }) => formatPercent(local)).join(', '),
  ]);
  console.log(
    `\n${name}, on fresh rows\n${formatTable([['', 'local', 'agreement', 'accuracy', 'local on each split'], ...lines])}`,
  );
}

/** No answer is known. `grow` buys what it needs, and `run` then answers every row. */
async function wholeTable(): Promise<void> {
  const { rows, model } = await load('banking');
  const lines = [['split', 'status', 'likely', 'grow', 'run', 'in all', 'agreement']];
  for (const split of splits) {
    const domain = domainOf('table', rows, split, { type: 'agrees', model: model.name });
    const shared = { domain, models: [model], store: freshStore() };
    const options = { ...shared, target: 0.95, embedder: EMBEDDER };
    const { likely } = await planGrow(options);
    const { status, text, spent } = await grow(options);
    const answers = run({ ...shared, protocol: parseProtocol(text ?? ''), input: inputOf(rows, split) });
    let [agreed, next] = [0, await answers.next()];
    for (; !next.done; next = await answers.next())
      agreed += Number(next.value.output === rows[next.value.index]?.answer);
    const calls = [likely?.calls ?? 0, spent.calls, next.value.calls, spent.calls + next.value.calls];
    lines.push([`${split}`, status, ...calls.map(formatCount), formatPercent(agreed / rows.length)]);
  }
  console.log(`\nTeacher calls for all ${formatCount(rows.length)} rows of banking\n${formatTable(lines)}`);
}

if (isWanted('table')) await wholeTable();
for (const name of ['misinfo', 'banking'] as const) if (isWanted(name)) await fromLogs(name);
