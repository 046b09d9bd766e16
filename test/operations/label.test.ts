import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readRows } from '../../src/data/rows.ts';
import { writeTable } from '../../src/data/write.ts';
import { defineDomain } from '../../src/domain/define.ts';
import { grow } from '../../src/grow/grow.ts';
import { splitDomain, taskOf } from '../../src/measure/split.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { certify } from '../../src/operations/evaluate.ts';
import { label } from '../../src/operations/label/label.ts';
import { run } from '../../src/operations/run.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { typicalAmong } from '../../src/student/typical.ts';
import { scratch } from '../support/cli.ts';
import { TEAMS, teamOf, textOf } from '../support/logs.ts';

const rowsFrom = (start, count, more = (_at) => ({})) =>
  Array.from({ length: count }, (_, n) => ({ text: textOf(start + n), ...more(start + n) }));
const labelled = (count) => rowsFrom(0, count, (at) => ({ team: TEAMS[at % 3] }));
/** No labelled row is like these. They belong to billing. */
const NOVEL = Array.from({ length: 40 }, (_, at) => ({ text: `Chargeback dispute ${'xyzw'[at % 4]}${at}` }));
const truthOf = ({ text }) => teamOf(text) ?? 'billing';
const EQUALS = { type: 'equals', fieldRef: 'team' };
const AGREES = { type: 'agrees', model: 'teacher', fieldRef: 'team' };

function project(dataset, rule = EQUALS) {
  const folder = scratch({});
  const sheets = [];
  const domain = () =>
    defineDomain({
      dataset: { ...dataset, labels: [...sheets] },
      taskTemplate: '{{text}}',
      verifier: { rules: [{ type: 'one_of', values: TEAMS }, rule] },
    });
  async function sheet(input, count, options = {}) {
    const out = join(folder, `sheet-${sheets.length}.${options.type ?? 'csv'}`);
    const result = await label({ domain: domain(), input, count, out, store: false, random: options.random });
    const rows = [];
    for await (const { row } of readRows(out)) rows.push(row);
    const fill = (labelOf = truthOf) => {
      const filled = rows.map((row, at) => ({ ...row, your_label: labelOf(row, at) }));
      writeTable(out, { names: Object.keys(filled[0]), rows: filled.map(Object.values) });
      if (!sheets.includes(out)) sheets.push(out);
    };
    const picked = (kind) => rows.filter((row) => row.picked_as === kind);
    return { ...result, picked, fill, all: rows };
  }
  return { domain, sheet, folder };
}

const textsOf = (rows) => rows.map((row) => row.text ?? row.task.fields.text).sort();

test('picks what the student is least sure of; only the random rows are ever scored', async () => {
  const { domain, sheet } = project({ rows: labelled(90) });
  const first = await sheet([...rowsFrom(0, 300), ...NOVEL], 25);
  expect(first.rows).toEqual({ random: 5, doubted: 0, unsure: 20 });
  // Chance would give 3.
  expect(first.picked('unsure').filter(({ text }) => !teamOf(text)).length).toBeGreaterThan(15);
  expect(first.all.map((row) => row.suggested_label !== '')).toEqual(
    first.all.map((row) => row.picked_as !== 'random'),
  );
  first.fill();
  const { sides, picked } = await splitDomain(domain(), {});
  expect(textsOf([...sides.sealed, ...sides.unsealed])).toEqual(
    textsOf([...labelled(90), ...first.picked('random')]),
  );
  expect(textsOf(picked)).toEqual(textsOf(first.picked('unsure')));

  const models = [scriptedModel(() => 'sales')];
  const grown = await grow({ domain: domain(), models, target: 0.8, store: false });
  const { sources } = parseProtocol(grown.text).student;
  expect(sources).toEqual(expect.arrayContaining(picked.map(({ task }) => task.key)));
  expect(grown.certificate.n).toBe(sides.sealed.length);
});

test('the random rows do not depend on which hard rows were labelled before', async () => {
  const input = [...rowsFrom(100, 200), ...NOVEL];
  const [plain, afterHard] = [project({ rows: labelled(60) }), project({ rows: labelled(60) })];
  (await afterHard.sheet(input, 120, { random: 0 })).fill();
  const [one, other] = await Promise.all(
    [plain, afterHard].map(({ sheet }) => sheet(input, 30, { random: 1 })),
  );
  expect([one.rows.random, textsOf(one.all)]).toEqual([30, textsOf(other.all)]);
});

test('lists wrong labels, but no sealed one, and `ok` corrects them in place', async () => {
  const rows = labelled(300).map((row, at) => (at % 31 === 0 ? { ...row, team: TEAMS[(at + 1) % 3] } : row));
  const { domain, sheet } = project({ rows });
  const wrongIn = (side) => side.filter(({ instance }) => instance.team !== truthOf(instance));
  const before = (await splitDomain(domain(), {})).sides;
  const { picked, fill, doubted } = await sheet(rows, 20);
  expect([doubted > 0, textsOf(picked('doubted'))]).toEqual([true, textsOf(wrongIn(before.unsealed))]);
  fill(() => ' OK ');
  const after = (await splitDomain(domain(), {})).sides;
  expect([textsOf(after.unsealed), wrongIn(after.unsealed)]).toEqual([textsOf(before.unsealed), []]);
});

test.each(['csv', 'xlsx', 'jsonl'])(
  'starts with no labels, and a row comes back from %s as it went',
  async (type) => {
    const input = ['=SUM(A1)', "'- quoted", '007', 'two\nlines; "é"', 12, ['a', 'b']].map((text) => ({
      text,
    }));
    const { domain, sheet } = project({});
    const { fill, learnedFrom, all } = await sheet(input, 6, { type });
    expect([learnedFrom, all.some(({ text }) => text === '=SUM(A1)')]).toEqual([0, type !== 'csv']);
    fill(() => 'Sales');
    const keysOf = (rows) => rows.map((row) => taskOf(domain(), row).key).sort();
    const back = await domain().sheets.labelled();
    expect(keysOf(back.map(({ instance }) => instance))).toEqual(keysOf(input));
    expect(back[0].labels).toEqual(['sales']);
  },
);

test('one row stands for each cluster, and it is no oddity', async () => {
  const around = (axis, offsets) =>
    offsets.map((offset) =>
      Float32Array.from([0, 1, 2, 3], (at) => (at === axis ? 1 : at === 3 ? offset : 0)),
    );
  const [a, b, c] = [0, 1, 2].map((axis) => around(axis, [0.3, 0, -0.3]));
  expect(await typicalAmong([a[0], b[0], c[2], a[1], a[2], b[1], b[2], c[0], c[1]], 3)).toEqual([3, 5, 8]);
});

test('a row of a sealed group is not picked to teach', async () => {
  const grouped = (at) => ({ customer: `c${at % 40}`, team: TEAMS[at % 3] });
  const { domain, sheet } = project({ rows: rowsFrom(0, 120, grouped), group: 'customer' });
  const sealed = new Set((await splitDomain(domain(), {})).sealed.map(({ instance }) => instance.customer));
  const unsure = (await sheet(rowsFrom(200, 120, grouped), 30)).picked('unsure');
  expect([unsure.length, unsure.filter(({ customer }) => sealed.has(customer))]).toEqual([24, []]);
});

test("a person's labels outrank the teacher's in training, and the random rows certify accuracy", async () => {
  const teach = (row) => teamOf(row.text) ?? 'sales';
  const rows = [...rowsFrom(0, 400), ...NOVEL.slice(0, 12)].map((row) => ({ ...row, team: teach(row) }));
  const { domain, sheet } = project({ rows }, AGREES);
  const before = textsOf((await splitDomain(domain(), {})).sealed);
  const first = await sheet(rows, 400, { random: 0.15 });
  expect(before).toEqual(expect.arrayContaining(textsOf(first.picked('random'))));
  expect(first.picked('unsure').map((row) => row.suggested_label)).toEqual(first.picked('unsure').map(teach));
  expect(first.picked('unsure').filter(({ text }) => before.includes(text))).toEqual([]);
  first.fill();

  const models = [scriptedModel((_, { instance }) => teach(instance.fields), { name: 'teacher' })];
  const options = { domain: domain(), models, target: 0.85, store: false };
  const grown = await grow(options);
  expect(grown.certificate).toMatchObject({ agreesWith: 'teacher', n: before.length });
  const protocol = parseProtocol(grown.text);
  for await (const answer of run({ ...options, protocol, input: NOVEL.slice(20, 21) }))
    expect(answer).toMatchObject({ output: 'billing', by: 'student' });
  const { certificate } = await certify({ ...options, protocol, byPeople: true });
  expect(certificate).toMatchObject({ certified: true, n: first.rows.random, correct: first.rows.random });
  expect(certificate.agreesWith ?? null).toBeNull();
});

test('names the line of a bad label, warns of skipped random rows, and replaces no sheet', async () => {
  const { domain, sheet, folder } = project({ rows: labelled(60) });
  const input = rowsFrom(100, 100);
  const { fill } = await sheet(input, 10, { random: 1 });
  fill((_, at) => (at === 1 ? 'biling' : ''));
  await expect(domain().instances(0)).rejects.toThrow(/line 3: "biling" is not one of the labels.*billing/);
  fill(() => 'ok');
  await expect(domain().instances(0)).rejects.toThrow('line 2: there is no suggestion to accept');
  fill((row, at) => (at % 2 ? '' : truthOf(row)));
  const warnings = [];
  expect(await domain().instances(0, { warn: (text) => warnings.push(text) })).toHaveLength(65);
  expect(warnings).toEqual([expect.stringContaining('skips 4 random rows')]);
  const path = join(folder, 'sheet-0.csv');
  writeFileSync(path, readFileSync(path, 'utf8').replace('case', 'box'));
  await domain().instances(0, { warn: (text) => warnings.push(text) });
  expect(warnings[1]).toMatch(/input of 1 row is not what `label` wrote.*line 2/);
  writeFileSync(join(folder, 'sheet-1.csv'), 'work');
  await expect(sheet(input, 10)).rejects.toThrow('this file exists');

  const out = join(folder, 'other.csv');
  const sums = defineDomain({
    taskTemplate: '{{text}}',
    verifier: { rules: [{ type: 'number', fieldRef: 'n' }] },
  });
  await expect(label({ domain: sums, input, count: 5, out, store: false })).rejects.toThrow(
    'answers that are labels',
  );
  expect(existsSync(out)).toBe(false);
});

test('a sheet that was not filled in is warned of', async () => {
  const { domain, sheet } = project({});
  (await sheet(rowsFrom(0, 20), 5)).fill(() => '');
  const warnings = [];
  await domain().sheets.labelled({ warn: (warning) => warnings.push(warning) });
  expect(warnings).toEqual([expect.stringContaining('no row has a label in `your_label`')]);
});
