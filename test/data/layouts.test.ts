import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { readRows } from '../../src/data/rows.ts';
import { scratch } from '../support/cli.ts';

async function read(content, { name = 'a.csv', ...options } = {}) {
  const folder = scratch({ [name]: content });
  const [placed, warnings] = [[], []];
  const warn = (warning) => warnings.push(warning.slice(folder.length + 1));
  for await (const row of readRows(join(folder, name), { warn, ...options })) placed.push(row);
  return { rows: placed.map(({ row, filler }) => filler ?? row), warnings };
}

const lines = (count, lineAt) => Array.from({ length: count }, (_, at) => `${lineAt(at)}\n`).join('');
const bytes = (text) => Buffer.from(text, 'latin1');

describe('encodings', () => {
  const GBK = bytes('text\n\xcd\xcb\xbf\xee\n');

  test('a named encoding is used, with no warning', async () => {
    expect(await read(GBK, { encoding: 'gbk' })).toEqual({ rows: [{ text: '退款' }], warnings: [] });
    await expect(read(GBK, { encoding: 'klingon' })).rejects.toThrow(
      'the encoding `klingon` is not supported',
    );
    await expect(read(GBK, { encoding: 'utf-8' })).rejects.toThrow('line 2: the text is not utf-8');
  });

  test('text that is not Unicode gets one line about what was assumed', async () => {
    expect((await read(GBK)).warnings).toEqual([expect.stringMatching(/read as Windows-1252.*encoding/)]);
    expect((await read('text\né\n')).warnings).toEqual([]);
  });

  test.each(['BMI', 'MZ code', 'ID3', 'OTTO', 'PAR1'])(
    'a header that opens with %s is text',
    async (name) => {
      for (const encoding of ['latin1', 'utf8', 'utf16le'])
        expect((await read(Buffer.from(`${name}\ncafé\n`, encoding))).rows).toEqual([{ [name]: 'café' }]);
    },
  );

  test('UTF-32 is refused by name, and a last byte of Windows-1252 is read', async () => {
    await expect(read(Buffer.from('fffe000061000000', 'hex'))).rejects.toThrow('`UTF-32` is not supported');
    expect((await read(bytes('text\nIt costs 5\x80'))).rows).toEqual([{ text: 'It costs 5€' }]);
  });

  test.each([
    ['Windows-1252', bytes('\x80 5')],
    ['UTF-8', Buffer.from('€ 5')],
  ])('%s is found however late it shows, and wherever a chunk ends', async (_, last) => {
    for (const before of [2 ** 18 - 1, 2 ** 18 - 2, 2 ** 18 + 9]) {
      const { rows } = await read(Buffer.concat([bytes(`text\n${'a'.repeat(before - 6)}\n`), last]));
      expect(rows[1]).toEqual({ text: '€ 5' });
    }
  });
});

describe('tab-separated text with no quoting', () => {
  test.each([
    ['is never closed', 40, { 5: '"Hello' }],
    ['seems closed by a later row', 40, { 5: '"Hello', 15: 'a 5"' }],
    ['seems closed by the next row', 40, { 5: '"Hello', 6: 'there"' }],
    ['is in the first row', 40, { 0: '"Hello', 39: '"Bye' }],
    ['is far down', 4000, { 2000: '"Hello', 3990: 'a 5"' }],
  ])('loses no row to a quote that %s', async (_, count, odd) => {
    const texts = Array.from({ length: count }, (_, at) => odd[at] ?? `message number ${at}`);
    const last = await read(`label\ttext\n${lines(count, (at) => `ham\t${texts[at]}`)}`);
    const first = await read(`text\tlabel\n${lines(count, (at) => `${texts[at]}\tham`)}`);
    for (const { rows, warnings } of [last, first]) {
      expect(rows.map((row) => row.text)).toEqual(texts);
      expect(warnings).toEqual([expect.stringContaining(`line ${Number(Object.keys(odd)[0]) + 2}: a cell`)]);
    }
  });

  test.each(['one\ntwo', 'if x:\n\treturn', 'a\nb\tc\nd'])('keeps the quoted cell %j whole', async (text) => {
    const { rows } = await read(`label\ttext\nham\t"${text}"\nspam\tb\n`);
    expect(rows.map((row) => row.text)).toEqual([text, 'b']);
  });
});

describe('a table with no header', () => {
  const MESSAGES = lines(12, (at) => `${at % 3 ? 'ham' : 'spam'}\tHere is message number ${at}`);

  test.each([
    ['labels', MESSAGES],
    ['commas in tab-separated text', MESSAGES.replaceAll('Here', 'Well, here')],
    ['a label in another case', MESSAGES.replace('spam', 'SPAM ')],
    ['numbers', lines(12, (at) => `What is twice ${at}?,${2 * at}`)],
    ['two sentences', lines(12, (at) => `This is sentence ${at},Dit is zin nummer ${at}`)],
    ['equal cells', lines(12, (at) => `${at},${at * at}`)],
  ])('keeps its first row: %s', async (_, content) => {
    const { rows, warnings } = await read(content);
    expect([rows.length, Object.keys(rows[0])]).toEqual([12, ['column 1', 'column 2']]);
    expect(warnings).toEqual([expect.stringContaining('no header')]);
  });

  test.each([
    ['questions', 'Which team should have this?\tWhat did you want to say?\n'],
    ['numbers', '0\t1\n'],
  ])('is not one whose header holds %s', async (_, header) => {
    expect((await read(header + MESSAGES)).rows).toHaveLength(12);
  });

  test('is read by the positions that a domain names, however short it is', async () => {
    expect(await read('a,b\n', { columns: ['column 2'] })).toEqual({
      rows: [{ 'column 1': 'a', 'column 2': 'b' }],
      warnings: [],
    });
  });
});

describe('what is no row keeps its place', () => {
  const options = { columns: ['text'], fillers: true };

  test('blank rows, but for those at the end', async () => {
    const { rows } = await read('text\n"a\nb"\n\n""\nc\n\n', options);
    expect(rows).toEqual([{ text: 'a\nb' }, 'a blank row', 'a blank row', { text: 'c' }]);
  });

  test('a footer, but not a row that lacks its last cell', async () => {
    const { rows, warnings } = await read('text,n\na,1\n\nExported by Ann\n', options);
    expect(rows.slice(1)).toEqual(['a blank row', 'a note below the table']);
    expect(warnings).toEqual([expect.stringContaining('line 4')]);
    expect((await read('text,n\na,1\n\nb,\nc,3\n')).rows.map((row) => row.text)).toEqual(['a', 'b', 'c']);
  });

  test('a second header, by which the rows below it are read', async () => {
    const { rows } = await read('id,text,note\n1,a,x\nID,Note,Text\n2,y,b\n', options);
    expect(rows.slice(1)).toEqual(['a header', { id: '2', note: 'y', text: 'b' }]);
  });
});

describe('JSON', () => {
  const name = 'a.json';
  const ROWS = [
    { text: 'a', label: 'x' },
    { text: 'b', label: 'y' },
  ];

  test.each([
    ['splits', { train: [ROWS[0]], test: [ROWS[1]] }],
    ['columns by row number', { text: { 0: 'a', 1: 'b' }, label: { 0: 'x', 1: 'y' } }],
    ['names and cells', { columns: ['text', 'label'], index: [0, 1], data: ROWS.map(Object.values) }],
    ['rows by id', { p: ROWS[0], q: ROWS[1] }],
  ])('rows may be laid out as %s', async (_, document) => {
    for (const columns of [[], ['text']]) {
      expect((await read(`${JSON.stringify(document)}\n`, { name, columns })).rows).toMatchObject(ROWS);
    }
  });

  test('splits are named, and pairs are columns by position', async () => {
    expect(await read('{"val":[["a","x"]],"oos_test":[["b","y"]]}', { name })).toEqual({
      rows: ROWS.map(({ text, label }) => ({ 'column 1': text, 'column 2': label })),
      warnings: [expect.stringContaining('`val`, `oos_test`')],
    });
  });

  test('NaN is an empty value, as Python means it', async () => {
    const { rows } = await read('{"a": NaN, "b": [-Infinity], "c": "NaN", "d": 1.50}\n{"a": Infinity}');
    expect(rows).toEqual([{ a: null, b: ['-Infinity'], c: 'NaN', d: 1.5 }, { a: 'Infinity' }]);
  });
});

describe('Parquet', () => {
  const columnData = [
    { name: 'Text', data: ['é', 'b', null], type: 'STRING' },
    { name: 'id', data: [1n, 2n ** 60n + 1n, 3n], type: 'INT64' },
    { name: 'score', data: [0.5, Number.NaN, 1], type: 'DOUBLE' },
    { name: 'at', data: [0, 1000, 0].map((time) => new Date(time)), type: 'TIMESTAMP' },
  ];
  const file = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 2 }));

  test('gives the rows that JSON Lines would', async () => {
    expect((await read(file, { columns: ['text'] })).rows).toEqual([
      { text: 'é', id: 1, score: 0.5, at: '1970-01-01' },
      { text: 'b', id: '1152921504606846977', score: null, at: '1970-01-01T00:00:01.000Z' },
      { text: null, id: 3, score: 1, at: '1970-01-01' },
    ]);
  });

  test('a 32-bit number is the one that was written', async () => {
    const floats = parquetWriteBuffer({
      columnData: [{ name: 'x', data: [0.1, 1.11, null], type: 'FLOAT' }],
    });
    expect((await read(Buffer.from(floats))).rows).toEqual([{ x: 0.1 }, { x: 1.11 }, { x: null }]);
  });

  test('is refused when cut short', async () => {
    await expect(read(file.subarray(0, 60))).rejects.toThrow('the Parquet data cannot be read');
  });
});
