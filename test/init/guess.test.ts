import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDomain } from '../../src/domain/load.ts';
import { initDomain } from '../../src/init/init.ts';
import { scratch } from '../support/cli.ts';

const lines = (lineAt) => Array.from({ length: 24 }, (_, at) => `${lineAt(at)}\n`).join('');
const jsonLines = (rowAt) => lines((at) => JSON.stringify(rowAt(at)));
const mood = (at) => ['glad', 'sad', 'calm'][at % 3];
const said = (at) => `Parcel ${at} came late today`;

async function init(content, options = {}) {
  const folder = scratch({ data: content });
  const out = join(folder, 'domain.yaml');
  const result = await initDomain({ from: join(folder, 'data'), out, environment: {}, ...options });
  expect(result.problem).toBeNull();
  const domain = await loadDomain(out);
  const instances = await domain.instances(100);
  const passes = async (reply, at = 0) => (await domain.grade(domain.read(reply), instances[at])).passed;
  return { ...result, loaded: instances.length, prompt: domain.render(instances[0]), passes };
}

test('a file with no header keeps its first row, and the columns are a guess', async () => {
  const result = await init(lines((at) => `${mood(at)}\t${said(at)}`));
  expect(result).toMatchObject({
    input: ['column 2'],
    answer: ['column 1'],
    rows: 24,
    loaded: 24,
    sure: false,
  });
  expect([result.notes[0], await result.passes('glad')]).toEqual([
    expect.stringContaining('no header'),
    true,
  ]);
});

test('finds the text and the label in an annotation export', async () => {
  const result = await init(
    jsonLines((at) => ({
      id: at,
      annotations: [
        {
          id: at,
          result: [{ id: `r${at}`, type: 'choices', value: { choices: [mood(at)] } }],
          lead_time: at % 5,
        },
      ],
      data: { text: said(at) },
      project: 3,
    })),
  );
  expect(result).toMatchObject({ input: ['data.text'], answer: ['annotations.0.result.0.value.choices.0'] });
  expect([result.prompt.endsWith(`\ntext: ${said(0)}`), await result.passes('glad')]).toEqual([true, true]);
});

test('reads a chat by its roles, or by the paths that are given', async () => {
  const chats = jsonLines((at) => ({
    messages: Object.entries({ system: 'Label it.', user: said(at), assistant: mood(at) }).map(
      ([role, content]) => ({ role, content }),
    ),
  }));
  const paths = { input: ['messages.1.content'], answer: ['messages.2.content'] };
  const [byRoles, byPaths] = [await init(chats), await init(chats, paths)];
  expect(byRoles.prompt).toBe(`[system]\nLabel it.\n\n[user]\n${said(0)}`);
  expect(byPaths).toMatchObject(paths);
  for (const result of [byRoles, byPaths]) {
    expect(result.labels).toEqual(['calm', 'glad', 'sad']);
    expect(await result.passes('sad', 1)).toBe(true);
  }
});

test.each([
  ['tongue,phrase,expected', (at) => `${mood(at)},Day ${at},word${at}`, ['tongue', 'phrase']],
  ['question,A,B,answer', (at) => `${said(at)},x${at},y${at},${'AB'[at % 2]}`, ['question', 'A', 'B']],
  ['premise,hypothesis,label', (at) => `${said(at)},It is ${at},${mood(at)}`, ['premise', 'hypothesis']],
])('shows the model every input of %s', async (header, lineAt, input) => {
  expect(await init(`${header}\n${lines(lineAt)}`)).toMatchObject({ input, sure: false });
});

test('is unsure where it leaves a column out, or no column is named like an answer', async () => {
  const aspects = await init(`text,aspect,label\n${lines((at) => `${said(at)},${at % 2},${mood(at)}`)}`);
  expect([aspects.sure, aspects.notes[0]]).toEqual([false, expect.stringContaining('will not see "aspect"')]);
  expect((await init(`text,author\n${lines((at) => `${said(at)},${mood(at)}`)}`)).sure).toBe(false);
});

test('ids, times and a label’s number leave it sure', async () => {
  const lineAt = (at) => `u${at % 2},2024-01-02T10:${at + 10},${said(at)},${at % 3},${mood(at)}`;
  const result = await init(`user_id,sent,text,label,label_text\n${lines(lineAt)}`);
  expect(result).toMatchObject({ input: ['text'], answer: ['label_text'], sure: true });
});

const SETS = [['fee', 'late'], ['fee'], ['late', 'lost'], ['lost']];
test.each([
  ['a JSON list', (set) => set],
  ['JSON text', JSON.stringify],
  ['a Python list', (set) => `['${set.join("', '")}']`],
  ['a Python tuple', (set) => `('${set.join("', '")}',)`],
  ['a Python set', (set) => `{'${set.join("', '")}'}`],
  ['a Postgres array', (set) => `{${set}}`],
  ...[',', ', ', ';', '|'].map((mark) => [`"${mark}"`, (set) => set.join(mark)]),
])('reads several labels in %s', async (_, cellOf) => {
  const { labels, passes } = await init(jsonLines((at) => ({ text: said(at), tags: cellOf(SETS[at % 4]) })));
  expect(labels).toEqual(['fee', 'late', 'lost']);
  expect([await passes('["late", "fee"]'), await passes('["fee"]')]).toEqual([true, false]);
});

test('a comma inside a label does not split it', async () => {
  const texts = ['Fees, other', 'Cards, other', 'Loans'];
  const { labels } = await init(jsonLines((at) => ({ text: said(at), label: texts[at % 3] })));
  expect(labels).toEqual(texts.toSorted());
});

test('a column for each label becomes a field for each', async () => {
  const result = await init(
    `text,fee,late,lost\n${lines((at) => [said(at), at % 2, +(at % 3 > 0), +(at > 9)])}`,
  );
  expect(result).toMatchObject({ answer: ['fee', 'late', 'lost'], sure: false });
});

test('the domain keeps an encoding that was named', async () => {
  const gbk = Buffer.from(`text,label\n${lines((at) => `\xcd\xcb\xbf\xee ${at},${mood(at)}`)}`, 'latin1');
  expect((await init(gbk, { encoding: 'gbk' })).prompt).toContain('退款 0');
  expect((await init(gbk)).notes[0]).toContain('read as Windows-1252');
});

test('suggests an embedder for labels, in the script of the inputs', async () => {
  const suggested = async (lineAt) =>
    /--embedder ([^`]+)/.exec((await init(`text,answer\n${lines(lineAt)}`)).notes.join())?.[1];
  expect(await suggested((at) => `${said(at)},${mood(at)}`)).toBe('local:Xenova/all-MiniLM-L6-v2');
  expect(await suggested((at) => `Посылка ${at},${mood(at)}`)).toContain('multilingual');
  expect(await suggested((at) => `${said(at)},${at * at}`)).toBeUndefined();
});

test('labels that are equal as numbers stay apart', async () => {
  const texts = ['3.1', '3.10', '3.2', '3.20'];
  const { labels, passes } = await init(`text,label\n${lines((at) => `${said(at)},${texts[at % 4]}`)}`);
  expect([labels.toSorted(), await passes('3.1'), await passes('3.10')]).toEqual([texts, true, false]);
});

test('a list of accepted answers is no set of labels', async () => {
  const { labels, passes } = await init(
    jsonLines((at) => ({ text: said(at), key: [`Ada ${at}`, `A. ${at}`] })),
  );
  expect([labels, await passes('Ada 0')]).toEqual([null, true]);
});

test.each([
  [
    'question,model_answer,label',
    (at) => `${said(at)},It is ${at},${mood(at)}`,
    'will not see "model_answer"',
  ],
  ['text,lead_source,label', (at) => `${said(at)},${at % 2},${mood(at)}`, 'will not see "lead_source"'],
  ['text,target_language', (at) => `${said(at)},${mood(at)}`, ''],
  ['text,answer_count', (at) => `${said(at)},${at % 3}`, ''],
  ['text,expected', (at) => `${said(at)},contains:${at}`, 'looks like a check'],
  ['text,label', (at) => `${said(at)},-1`, 'the same label'],
  ['text,tags', (at) => `${said(at)},${mood(at)}${at % 2 ? ` ${mood(at + 1)}` : ''}`, 'put semicolons'],
])('is not sure of %s', async (header, lineAt, note) => {
  const { sure, notes } = await init(`${header}\n${lines(lineAt)}`);
  expect([sure, notes.join()]).toEqual([false, expect.stringContaining(note)]);
});

test.each(['ground_truth', 'Expected Output', 'category_name'])(
  'is sure of the answers in %s',
  async (name) => {
    expect((await init(`text,${name}\n${lines((at) => `${said(at)},${mood(at)}`)}`)).sure).toBe(true);
  },
);

test('points out a column of groups or of dates, and near-twins', async () => {
  const lineAt = (at) => `${at % 5},3/${at + 1}/2024,${said(at)},${mood(at)}`;
  const { notes } = await init(`customer_id,opened,text,label\n${lines(lineAt)}`);
  expect(notes.join()).toMatch(/`group: customer_id`.*`time: opened`/);
  const twinAt = (at) =>
    `${['lost box at depot', 'fee on my card', 'need one more quote'][at % 3]} ${at},${mood(at)}`;
  expect((await init(`text,label\n${lines(twinAt)}`)).notes.join()).toMatch(/near-twin.*`group`/);
  const plain = await init(`user_id,text,label\n${lines((at) => `${at},${said(at)},${mood(at)}`)}`);
  expect(plain.notes.join()).not.toMatch(/`group|`time/);
});

test.each([
  ['a short first message and no header', lines((at) => `${at ? said(at) : 'Thanks a lot'},${mood(at)}`), 24],
  ['a Markdown table', `| text | label |\n|---|:---|\n${lines((at) => `| ${said(at)} | ${mood(at)} |`)}`, 24],
  [
    'splits that hold a list for each column',
    JSON.stringify({
      train: { text: [0, 1, 2, 3].map(said), label: [0, 1, 2, 3].map(mood) },
      test: { text: [4, 5].map(said), label: [4, 5].map(mood) },
    }),
    6,
  ],
])('finds exactly the rows of %s', async (_, content, rows) => {
  expect(await init(content)).toMatchObject({ rows, loaded: rows, labels: ['calm', 'glad', 'sad'] });
});

test('a list of labels is read whole, however late the first row with two', async () => {
  const rows = Array.from({ length: 240 }, (_, at) => ({
    text: said(at),
    label: at < 220 ? [mood(at)] : [mood(at), mood(at + 1)],
  }));
  expect(await init(JSON.stringify(rows))).toMatchObject({
    answer: ['label'],
    labels: ['calm', 'glad', 'sad'],
  });
});
