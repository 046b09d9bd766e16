import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { readRows } from '../../src/data/rows.ts';
import { writeTable } from '../../src/data/write.ts';
import { run } from '../../src/operations/run.ts';
import { espalier, scratch } from '../support/cli.ts';

const FILES = {
  'one.bt': '--- ACTIONS ---\nsolve (action):\n  task "{{task}}"\n\n--- TREE ---\nroot = action solve\n',
  'domain.yaml': 'taskTemplate: "{{text}}"\n',
  'models.mjs': `export const loud = { name: 'loud', call: async ({ messages }) =>
    ({ text: messages[0].content.toUpperCase(), finish: 'stop', usage: null }) };`,
};
const COMMAND = [
  'run',
  'one.bt',
  '--domain',
  'domain.yaml',
  '--models-from',
  'models.mjs',
  '--model',
  'loud',
];

function job(files) {
  const folder = scratch({ ...FILES, ...files });
  const at = (name) => join(folder, name);
  const prompts = [];
  const call = async ({ messages: [{ content }] }) => {
    prompts.push(content);
    return { text: content.startsWith('{') ? content : content.toUpperCase(), finish: 'stop', usage: null };
  };
  const base = {
    protocol: at('one.bt'),
    domain: at('domain.yaml'),
    model: { name: 'loud', call },
    store: false,
  };
  async function answer(input, out, options = {}) {
    const rows = [];
    for await (const row of run({ ...base, input: at(input), out: out && at(out), ...options }))
      rows.push(row);
    return rows;
  }
  async function read(name) {
    const rows = [];
    for await (const { row } of readRows(at(name))) rows.push(row);
    return rows;
  }
  return { folder, at, prompts, answer, read };
}

describe('rows with nothing to answer', () => {
  test('keep their places, say why and cost nothing', async () => {
    const { answer, prompts } = job({
      'a.csv': 'ticket_id,text\nA1,hi\nA2, \n\nA4,bye\n,\nExported by Ann\n\n',
    });
    const rows = await answer('a.csv');
    expect(rows.map(({ index, id, output, reason }) => [index, id, output ?? reason])).toEqual([
      [0, 'A1', 'HI'],
      [1, 'A2', 'The input is empty.'],
      [2, undefined, 'This is a blank row.'],
      [3, 'A4', 'BYE'],
      [4, undefined, 'This is a blank row.'],
      [5, undefined, 'This is a note below the table.'],
    ]);
    expect([rows[1].outcome, rows[1].usage.calls, prompts]).toEqual(['skipped', 0, ['hi', 'bye']]);
  });

  test('include a formula that was never calculated', async () => {
    const { at, answer, prompts } = job({});
    writeTable(at('a.xlsx'), { names: ['text'], rows: [[7], ['hi']] });
    const parts = unzipSync(readFileSync(at('a.xlsx')));
    const sheet = strFromU8(parts['xl/worksheets/sheet1.xml']).replace('<v>7</v>', '<f>B2</f><v/>');
    const input = scratch({ 'b.xlsx': zipSync({ ...parts, 'xl/worksheets/sheet1.xml': strToU8(sheet) }) });
    const [first] = await answer('', undefined, { input: join(input, 'b.xlsx') });
    expect([first.reason, prompts]).toEqual([
      expect.stringContaining('`text` is a formula with no result'),
      ['hi'],
    ]);
  });
});

describe('the file of answers', () => {
  const INPUT =
    'Nr,Text,,Output\n007,"café, <b> & ""x""\n_x0041_\u0001",odd,mine\n\n12345678901234567890,bye,,1.50\n';

  test.each(['csv', 'tsv', 'xlsx', 'jsonl'])(
    'as %s has the user’s columns and rows in their places',
    async (format) => {
      const { answer, read } = job({ 'a.csv': INPUT });
      await answer('a.csv', `new/b.${format}`);
      const [first, blank, last] = await read(`new/b.${format}`);
      expect(Object.entries(first).slice(0, 4)).toEqual([
        ['Nr', '007'],
        ['Text', 'café, <b> & "x"\n_x0041_\u0001'],
        ['column 3', 'odd'],
        ['Output', 'mine'],
      ]);
      expect(blank).toMatchObject({ outcome: 'skipped', reason: 'This is a blank row.' });
      expect(last).toMatchObject({
        Nr: '12345678901234567890',
        Output: '1.50',
        espalier_output: 'BYE',
        outcome: 'answered',
      });
    },
  );

  test('keeps the exact numbers and the dates of a workbook', async () => {
    const { answer, read, at } = job({});
    const numbers = [
      { value: 1234.567, format: '#,##0.00 "kg"' },
      { value: 45293, format: 'yyyy-mm-dd' },
    ];
    writeTable(at('a.xlsx'), {
      names: ['weight', 'day', 'text'],
      rows: [Object.assign(['', '', 'hi'], { numbers })],
    });
    await answer('a.xlsx', 'b.xlsx');
    expect(await read('b.xlsx')).toMatchObject([{ weight: '1,234.57 kg', day: '2024-01-02', output: 'HI' }]);
    const sheet = strFromU8(unzipSync(readFileSync(at('b.xlsx')))['xl/worksheets/sheet1.xml']);
    expect(sheet).toMatch(/<v>1234.567<.*<v>45293</);
  });

  test('keeps text that looks like a formula as text', async () => {
    const texts = ['=1+1', '@sum(a1)', '+cmd|x', '-2+3', '-5.5'];
    const { answer, read, at } = job({ 'a.json': JSON.stringify(texts.map((text) => ({ text }))) });
    await answer('a.json', 'b.csv');
    await answer('a.json', 'b.xlsx');
    expect((await read('b.csv')).map((row) => row.output)).toEqual([
      "'=1+1",
      "'@SUM(A1)",
      "'+CMD|X",
      "'-2+3",
      '-5.5',
    ]);
    expect((await read('b.xlsx')).map((row) => row.text)).toEqual(texts);
    expect(strFromU8(unzipSync(readFileSync(at('b.xlsx')))['xl/worksheets/sheet1.xml'])).not.toContain('<f>');
  });

  test('has a column that only a late row has, and one for each field of an answer', async () => {
    const { answer, read } = job({ 'a.jsonl': '{"text": "hi"}\n{"text": "{\\"sum\\": 5}", "late": true}\n' });
    await answer('a.jsonl', 'b.csv');
    expect(await read('b.csv')).toMatchObject([{ late: '' }, { late: 'true', 'output.sum': '5' }]);
  });

  test('is absent, or as it was, when the run stops', async () => {
    const { answer, at, folder } = job({ 'a.csv': 'text\na\nb\nc\n', 'old.csv': 'old' });
    const before = readdirSync(folder);
    for (const out of ['old.csv', 'new.csv'])
      await expect(answer('a.csv', out, { budget: { calls: 1 } })).rejects.toThrow('budget');
    expect([readdirSync(folder), readFileSync(at('old.csv'), 'utf8')]).toEqual([before, 'old']);
  });

  test.each([
    ['a.csv/b.csv', 'is a file, not a folder'],
    ['folder.csv', 'this is a folder'],
    ['b.txt', 'End it with one of'],
    ['a.csv', 'would replace the input'],
    ['b.xlsx', '32767 characters'],
  ])('is refused as %s before anything is spent', async (out, message) => {
    const { answer, prompts } = job({ 'a.csv': `text\n${'a'.repeat(40_000)}\n`, 'folder.csv/x': '' });
    await expect(answer('a.csv', out)).rejects.toThrow(message);
    expect(prompts).toEqual([]);
  });
});

test('the command takes an encoding, or says which it assumed', async () => {
  const { folder: cwd, at } = job({ 'a.csv': Buffer.from('id;text\n1;\xcd\xcb\xbf\xee\n', 'latin1') });
  const assumed = await espalier([...COMMAND, '--input', 'a.csv'], { cwd });
  expect(assumed.stderr).toMatch(/warning: a.csv is not Unicode.*Windows-1252.*--encoding/);
  const named = await espalier([...COMMAND, '--input', 'a.csv', '--encoding', 'gbk', '--out', 'b.csv'], {
    cwd,
  });
  expect([named.exitCode, named.stdout, named.stderr.includes('warning')]).toEqual([0, '', false]);
  expect(readFileSync(at('b.csv'), 'utf8')).toMatch(
    /^\uFEFFid;text;output;outcome;confidence;by;reason\r\n1;退款;退款;answered;/,
  );
});

test('a closed pipe changes neither the files nor the exit code', async () => {
  const rows = Array.from({ length: 60 }, (_, at) => `a${at},no\n`).join('');
  const { folder: cwd, at } = job({
    'a.csv': `text,key\n${rows}`,
    'domain.yaml':
      'taskTemplate: "{{text}}"\ndataset: { path: a.csv }\nverifier: { rules: [{ type: equals, fieldRef: key }] }\n',
  });
  const unread = (args) => {
    const child = espalier(args, { cwd, buffer: false });
    child.stdout.destroy();
    child.stderr.destroy();
    return child;
  };
  const grow = ['grow', 'domain.yaml', ...COMMAND.slice(4), '--target', '0.5', '--no-certify'];
  expect((await unread(['eval', ...COMMAND.slice(1), '--min', '0.9'])).exitCode).toBe(1);
  expect([(await unread(grow)).exitCode, existsSync(at('espalier-out/protocol.bt'))]).toEqual([0, true]);
});
