// What 1,000 labels teach a student when `label` picks the rows, and when they are random. The gold column plays the person.
// Usage: npm run bench -- label [--splits 5] [--rounds 1,5]

import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { formatTable } from '../src/cli/table.ts';
import { formatPercent } from '../src/core/format.ts';
import type { JsonObject } from '../src/core/json.ts';
import { seededRandom, shuffled } from '../src/core/random.ts';
import { readRows } from '../src/data/rows.ts';
import { writeTable } from '../src/data/write.ts';
import { defineDomain } from '../src/domain/define.ts';
import { SHEET } from '../src/domain/sheets.ts';
import { splitDomain } from '../src/measure/split.ts';
import { trainingOn } from '../src/measure/teaching.ts';
import { label } from '../src/operations/label/label.ts';
import { inSession } from '../src/session/session.ts';
import { mean } from '../src/stats/summary.ts';
import { fitDraft } from '../src/student/draft.ts';
import { EMBEDDER, EMBEDDING_STORE, type LabelledRow, linesOf } from './support/labelled.ts';
import { temporaryFolder } from './support/recorded.ts';

const LABELS = 1000;
const HELD_OUT = 3000;

const { values } = parseArgs({
  options: { splits: { type: 'string', default: '5' }, rounds: { type: 'string', default: '1,5' } },
});
const rounds = values.rounds.split(',').map(Number);
const byText = new Map(linesOf<LabelledRow>('banking77-answers', 'rows.jsonl').map((row) => [row.text, row]));
const byId = new Map([...byText.values()].map((row) => [row.id, row]));
const classes = [...new Set([...byId.values()].map((row) => row.label))];

const domainWith = (sheets: readonly string[]) =>
  defineDomain({
    dataset: { labels: [...sheets] },
    taskTemplate: '{{text}}',
    verifier: {
      rules: [
        { type: 'one_of', values: classes },
        { type: 'equals', fieldRef: 'label' },
      ],
    },
  });

const sheetsFolder = temporaryFolder();
const vectors = new Map<string, Float32Array>();
const { names } = await inSession({ store: EMBEDDING_STORE }, async (session) => {
  const embedder = await session.embedder(EMBEDDER);
  for (const { id, text } of byId.values()) vectors.set(id, (await embedder.embed(text)).vector);
  return trainingOn({ domain: domainWith([]), session, embedder }, []);
});
const inputOf = ({ id, text }: LabelledRow) => ({ fields: { text }, vector: vectors.get(id) });

async function accuracyOf(taught: readonly LabelledRow[], heldOut: readonly LabelledRow[]): Promise<number> {
  const rows = taught.map((row) => ({ input: inputOf(row), labels: [row.label] }));
  const { guess } = await fitDraft({ rows, names, features: 'both' });
  return mean(heldOut.map((row) => Number(guess(inputOf(row)).labels[0] === row.label)));
}

/** Starts with no labels and the default settings. Gives the rows that `grow` would learn from: none that is sealed. */
async function taughtBySheets(pool: readonly LabelledRow[], sheets: number): Promise<LabelledRow[]> {
  const [folder, labels] = [mkdtempSync(join(sheetsFolder, 'run-')), [] as string[]];
  const input = pool.map(({ id, text }) => ({ id, text }));
  while (labels.length < sheets) {
    const out = join(folder, `${labels.length}.csv`);
    await label({
      domain: domainWith(labels),
      input,
      count: LABELS / sheets,
      out,
      embedder: EMBEDDER,
      store: EMBEDDING_STORE,
    });
    const rows: JsonObject[] = [];
    for await (const { row } of readRows(out))
      rows.push({ ...row, [SHEET.given]: byId.get(String(row.id))?.label ?? '' });
    writeTable(out, { names: Object.keys(rows[0] ?? {}), rows: rows.map(Object.values) });
    labels.push(out);
  }
  const { sides, picked } = await splitDomain(domainWith(labels), {});
  return [...sides.unsealed, ...picked].flatMap(({ task }) => byId.get(task.id ?? '') ?? []);
}

const atRandom: number[] = [];
const results = rounds.map((sheets) => ({ sheets, accuracies: [] as number[], taught: [] as number[] }));
for (let split = 0; split < Number(values.splits); split++) {
  const pool = shuffled(seededRandom('labelling', split), [...byId.values()]);
  const heldOut = pool.splice(0, HELD_OUT);
  atRandom.push(await accuracyOf(pool.slice(0, LABELS), heldOut));
  for (const result of results) {
    const taught = await taughtBySheets(pool, result.sheets);
    result.taught.push(taught.length);
    result.accuracies.push(await accuracyOf(taught, heldOut));
  }
  console.error(
    `Split ${split + 1}: ${[atRandom, ...results.map((each) => each.accuracies)].map((each) => formatPercent(each[split] ?? 0)).join(' ')}`,
  );
}

const points = (share: number) => (100 * share).toFixed(1);
console.log(
  formatTable([
    [`${LABELS} labels`, 'learned from', 'held-out accuracy', 'gain in points (range)'],
    ['at random', String(LABELS), formatPercent(mean(atRandom)), ''],
    ...results.map(({ sheets, accuracies, taught }) => {
      const gains = accuracies.map((accuracy, split) => accuracy - (atRandom[split] ?? 0));
      const gain = `${points(mean(gains))} (${points(Math.min(...gains))} to ${points(Math.max(...gains))})`;
      return [`${sheets} × label`, mean(taught).toFixed(0), formatPercent(mean(accuracies)), gain];
    }),
  ]),
);
