import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/core/errors.ts';
import { assertShallow } from '../../src/data/limits.ts';
import { readRows } from '../../src/data/rows.ts';
import { scratch } from '../support/cli.ts';

const COLUMNS = ['text', 'due_date'];
const ROWS = [
  { id: '007', text: 'It’s €5, José', due_date: 'soon' },
  { id: '008', text: 'say "no"\nand go', due_date: 'late' },
];
const CSV = 'id,text,due_date\n007,"It’s €5, José",soon\n008,"say ""no""\nand go",late\n';
const withDelimiter = (mark) => CSV.replace(/,(?! )/g, mark);
const JSON_LINES = ROWS.map((row) => JSON.stringify(row)).join('\n');

async function read(content, { name = 'a.csv', columns = COLUMNS } = {}) {
  const folder = scratch({ [name]: content });
  const found = [];
  for await (const { row, place } of readRows(join(folder, name), { columns })) {
    found.push({ row, place: place.slice(folder.length + 1) });
  }
  return found;
}
const rowsOf = async (...parameters) => (await read(...parameters)).map(({ row }) => row);
const placesOf = async (...parameters) => (await read(...parameters)).map(({ place }) => place);

function workbook(sheets) {
  const names = Object.keys(sheets);
  const link = (id, type, target) => `<Relationship Id="${id}" Type="x/${type}" Target="${target}"/>`;
  const parts = {
    'xl/workbook.xml': `<workbook><sheets>${names.map((name) => `<sheet name="${name}" r:id="${name}"/>`).join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships>${names.map((name) => link(name, 'worksheet', `${name}.xml`)).join('')}${link('s', 'sharedStrings', '/xl/strings.xml')}${link('t', 'styles', 'styles.xml')}</Relationships>`,
    'xl/strings.xml': '<sst><si><r><t>a &amp; </t></r><r><t>b</t></r><rPh><t>guide</t></rPh></si></sst>',
    'xl/styles.xml':
      '<styleSheet><numFmt numFmtId="164" formatCode="000"/><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/><xf numFmtId="14"/><xf numFmtId="31"/></cellXfs></styleSheet>',
    ...Object.fromEntries(names.map((name) => [`xl/${name}.xml`, `<worksheet>${sheets[name]}</worksheet>`])),
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])));
}
const textRow = (...cells) =>
  `<row>${cells.map((cell) => `<c t="inlineStr"><is><t>${cell}</t></is></c>`).join('')}</row>`;

test('a line of totals is left out before any column is asked for', async () => {
  expect(await rowsOf('text,sum,label\na,1,x\nTotal,1,\n', { columns: [] })).toHaveLength(1);
});

test.each(['nan', 'None', "'a'"])('%s in a JSON document is reported by its line', async (value) => {
  await expect(read(`[\n{"text": ${value}}\n]`)).rejects.toThrow('line 2: this is not valid JSON');
});

describe('files as people save them', () => {
  const utf16 = Buffer.from(`\uFEFF${CSV}`, 'utf16le');
  const variants = {
    clean: CSV,
    BOM: `\uFEFF${CSV}`,
    'UTF-16': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
    'UTF-16 without a BOM': utf16.subarray(2),
    'Windows-1252': Buffer.from(CSV.replace('’', '\x92').replace('€', '\x80'), 'latin1'),
    semicolons: withDelimiter(';'),
    tabs: withDelimiter('\t'),
    'spaces after commas': withDelimiter(', '),
    'a sep= line': `sep=~\n${withDelimiter('~')}`,
    CRLF: CSV.replaceAll('\n', '\r\n'),
    CR: CSV.replaceAll('\n', '\r'),
    'blank rows': `\n${CSV.replace('soon\n', 'soon\n\n,,\n')}  \n`,
    'a title': `Tickets, March\n\n${CSV}`,
    'a padded title': `Tickets,,\n${CSV}`,
    'headings over groups': `About,,Dates\n${CSV}`,
    'empty last columns': CSV.replace(/(date|soon|late)\n/g, '$1,,\n'),
    'a repeated header': CSV.replace('008', 'id,text,due_date\n008'),
    gzip: gzipSync(CSV),
    'a JSON array': JSON.stringify(ROWS, null, 2),
    'wrapped JSON': JSON.stringify({ count: 2, tags: ['a'], data: ROWS }),
    'JSON Lines': `${JSON_LINES.replace('\n', '\r\n\r\n')}\r\n`,
    'gzipped JSON Lines': gzipSync(JSON_LINES),
  };
  test.each(Object.keys(variants))('%s gives the clean rows', async (name) => {
    expect(await rowsOf(variants[name])).toEqual(ROWS);
    expect(await rowsOf(variants[name], { columns: [] })).toEqual(ROWS);
  });

  test('headers and keys come back in the caller’s spelling', async () => {
    expect(await rowsOf(CSV.replace('id,text,due_date', 'ID, TEXT ,Due Date'))).toEqual(ROWS);
    expect(await rowsOf(JSON_LINES.replace('due_date', 'Due date').replace('"id"', '"Id"'))).toEqual(ROWS);
  });

  test('a line of totals is no row', async () => {
    expect(await rowsOf('id,text,n\n1,a,2\nTotal,,2\n')).toEqual([{ id: '1', text: 'a', n: '2' }]);
  });

  test.each([[['text']], [[]]])('a single column keeps its commas (columns: %j)', async (columns) => {
    const rows = await rowsOf('text\nHi, you\n"a, b"\n5" disk; new\nplain\n', { columns });
    expect(rows.map((row) => row.text)).toEqual(['Hi, you', 'a, b', '5" disk; new', 'plain']);
  });

  test('characters and line breaks may straddle chunks', async () => {
    const rows = await rowsOf(`text,n\r\n${'€é😀,1\r\n'.repeat(20_000)}`.replace('text', 'text '));
    expect(rows.length).toBe(20_000);
    expect(new Set(rows.map((row) => row.text))).toEqual(new Set(['€é😀']));
  });

  test('any quoted cells come back unchanged', async () => {
    const cell = fc
      .string({ unit: fc.constantFrom(...'a1 ,;\t|"\né'), maxLength: 8 })
      .map((text) => `${text}x`);
    const quote = (text) => `"${text.replaceAll('"', '""')}"`;
    const tables = fc.array(fc.tuple(cell, cell), { maxLength: 5 });
    await fc.assert(
      fc.asyncProperty(tables, fc.constantFrom(',', ';', '\t'), async (table, mark) => {
        const csv = [COLUMNS.join(mark), ...table.map((cells) => cells.map(quote).join(mark))].join('\n');
        expect((await rowsOf(csv)).map(Object.values)).toEqual(table);
      }),
      { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) },
    );
  });
});

test('places are physical lines', async () => {
  const csv = 'Title\r\n\r\ntext,n\r\n"a\r\nb",1\r\n\r\nc,2\r\n';
  expect(await placesOf(csv)).toEqual(['a.csv, line 4', 'a.csv, line 7']);
  const name = 'a.json';
  expect(await placesOf(JSON.stringify(ROWS, null, 1), { name })).toEqual([
    'a.json, line 2',
    'a.json, line 7',
  ]);
  expect(await placesOf(JSON.stringify(ROWS), { name })).toEqual(['a.json, item 1', 'a.json, item 2']);
});

test('an integer beyond 2^53 keeps its digits', async () => {
  const json = '{"id": 9007199254740993, "n": [12, -1.5e3], "text": "x\\" 9007199254740993"}';
  expect(await rowsOf(json)).toEqual([
    { id: '9007199254740993', n: [12, -1500], text: 'x" 9007199254740993' },
  ]);
});

test.each(['__proto__,text\na,b\n', '{"__proto__": {"x": 1}, "Text": "b"}'])(
  '%j is harmless',
  async (content) => {
    const [row] = await rowsOf(content);
    expect(Object.keys(row)).toEqual(['__proto__', 'text']);
    expect(Object.getPrototypeOf(row)).toBe(Object.prototype);
  },
);

describe('xlsx', () => {
  const name = 'a.xlsx';
  const header = textRow('ID', 'Text', 'n', 'Due date', 'ok');

  test('a date from a Japanese edition is no serial number', async () => {
    const Data = `${textRow('due_date')}<row><c s="3"><v>45293</v></c></row>`;
    expect(await rowsOf(workbook({ Data }), { name })).toEqual([{ due_date: '2024-01-02' }]);
  });

  test('cells give the text that the sheet shows', async () => {
    const cells =
      '<c r="A9" s="1"><v>7</v></c><c r="B9" t="s"><v>0</v></c><c r="C9"><f>0.1+0.2</f><v>0.30000000000000004</v></c>' +
      '<c r="D9" s="2"><v>45293</v></c><c r="E9" t="b"><v>1</v></c>';
    const sheets = {
      Notes: textRow('Read me'),
      Data: `${textRow('Title')}${header}<row r="9">${cells}</row>`,
    };
    expect(await read(workbook(sheets), { name })).toEqual([
      {
        row: { id: '007', text: 'a & b', n: '0.3', due_date: '2024-01-02', ok: 'TRUE' },
        place: 'a.xlsx, sheet Data, row 9',
      },
    ]);
  });

  test('refuses two likely sheets, damage and too much expansion', async () => {
    await expect(read(workbook({ A: header, B: header }), { name })).rejects.toThrow(
      /several sheets.*`A`, `B`/,
    );
    await expect(read(workbook({ A: header }).subarray(0, 200), { name })).rejects.toThrow(/damaged/);
    const huge = Buffer.from(workbook({ A: header }));
    // The directory now says that the first part is stored, and 1 GB long.
    huge.writeUInt16LE(0, huge.indexOf('PK\x01\x02') + 10);
    huge.writeUInt32LE(2 ** 30, huge.indexOf('PK\x01\x02') + 24);
    await expect(read(huge, { name })).rejects.toThrow(/at most 128 MB/);
  });
});

describe('refusals name the place and the cause', () => {
  const cases = {
    'a long row': ['text,n\n"a\nb",1\nc,d,2\n', /line 4: this row has 3 cells, but the header has 2/],
    'a short row': ['text,n\na,1\nb\n', /line 3: this row has 1 cell/],
    'an unclosed quote': ['text,n\na,1\n\n"b,2\nc,3\n', /line 4: a quote opens/],
    'a quote that swallows a row': ['text,n\n"a,1\n5" disk,2\n', /line 2: a quote opens/],
    'equal headers': ['text,text\na,b\n', /line 1: two columns are named `text`/],
    'alike headers': ['Text,TEXT\na,b\n', /both `Text` and `TEXT`/],
    'two delimiters': ['a,b;c\nd,e;f\n', /both "," and ";"/],
    'mixed encodings': [
      Buffer.concat([Buffer.from('text\né\n'), Buffer.from('é\n', 'latin1')]),
      /line 3.*encodings/,
    ],
    'an old workbook': [Buffer.from('d0cf11e0a1b11ae1', 'hex'), /old \.xls/],
    'cut gzip': [gzipSync(CSV).subarray(0, 40), /gzip data is damaged/],
    'a code fence': [`\`\`\`csv\n${CSV}\`\`\`\n`, /code fence/],
    'a bad JSON line': ['{"a":1}\n\n{"a":}\n', /line 3: this is not valid JSON/],
    'a trailing comma': ['[\n{"a":1},\n]', /line 2: JSON allows no comma/],
    'a row that is no object': ['[{"a":1}, 2]', /item 2: this row is not an object/],
    'two lists': ['{"users":[{"a":1}],"posts":[{"a":1}]}', /several lists.*`users`, `posts`/],
    'deep nesting': [`{"a":${'['.repeat(100_000)}`, /deeper than 64/],
    'a huge JSON line': [
      `{"a":1}\n{"a":"${'x'.repeat(9 * 2 ** 20)}"}`,
      /line 2: this row is larger than 8 MB/,
    ],
  };
  test.each(Object.keys(cases))('%s', async (name) => {
    const error = await read(cases[name][0]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(cases[name][1]);
  });

  test('a gzip bomb', async () => {
    const member = gzipSync(`${' '.repeat(2 ** 20)}\n`);
    const bomb = Buffer.concat([gzipSync('{"a":1}\n{"a":1}\n'), ...Array(100).fill(member)]);
    await expect(read(bomb)).rejects.toThrow(/more than 500 times/);
  });

  test('a missing file', async () => {
    await expect(readRows('absent.csv')[Symbol.asyncIterator]().next()).rejects.toThrow(
      /absent.csv: there is no such/,
    );
  });
});

test('assertShallow allows 64 levels, and refuses more and cycles', () => {
  const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  const cycle = [];
  cycle.push(cycle);
  expect(() => assertShallow(nested(64), 'here')).not.toThrow();
  for (const value of [nested(65), cycle]) expect(() => assertShallow(value, 'here')).toThrow(/^here: .* 64/);
});
