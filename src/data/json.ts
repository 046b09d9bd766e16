import { InputError } from '../core/errors.ts';
import { isRecord, type Json, type JsonObject } from '../core/json.ts';
import { withSpellingsOf } from '../core/spelling.ts';
import { peek } from './bytes.ts';
import { positionalName, respell } from './columns.ts';
import { isOneRow, rowsIn } from './json-document.ts';
import { isComplete, parseJson } from './json-text.ts';
import { MAX_ROW_SIZE, MAX_WHOLE_SIZE, MB, rowTooLarge } from './limits.ts';
import type { PlacedRow, Reading } from './placed-row.ts';

type ToRow = (value: Json, place: string) => PlacedRow;

const byPosition = (cells: Json[]): JsonObject =>
  Object.fromEntries(cells.map((cell, index) => [positionalName(index), cell]));

/** Rows nearly always share their keys, so the last row's spelling is reused. */
function rowMaker(columns: readonly string[]): ToRow {
  let keys: string[] = [];
  let names: string[] = [];
  return (value, place) => {
    const written = Array.isArray(value) ? byPosition(value) : value;
    if (!isRecord(written)) {
      throw new InputError(place, 'this row is not an object', 'Write each row as {"column": value, …}.');
    }
    const found = Object.keys(written);
    if (found.length !== keys.length || found.some((key, index) => key !== keys[index])) {
      keys = found;
      names = respell(keys, columns, place);
    }
    const values = Object.values(written);
    const row = Object.fromEntries(names.map((name, index) => [name, values[index] ?? null]));
    withSpellingsOf(written, row, (key) => names[keys.indexOf(key)] ?? key);
    return { row, place, written: { names: keys, values } };
  };
}

async function* lineRows(text: AsyncIterable<string>, toRow: ToRow, name: string): AsyncGenerator<PlacedRow> {
  let [line, rest] = [0, ''];
  function* rowsOf(lines: string[]) {
    for (const content of lines) {
      line++;
      if (content.length > MAX_ROW_SIZE) throw rowTooLarge(`${name}, line ${line}`);
      // Trimming also drops the byte-order marks that joined files hold.
      const json = content.trim();
      if (json !== '') yield toRow(parseJson(json, name, line), `${name}, line ${line}`);
    }
  }
  for await (const chunk of text) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* rowsOf(lines);
    if (rest.length > MAX_ROW_SIZE) throw rowTooLarge(`${name}, line ${line + 1}`);
  }
  yield* rowsOf([rest]);
}

async function wholeText(text: AsyncIterable<string>, name: string): Promise<string> {
  let whole = '';
  for await (const chunk of text) {
    whole += chunk;
    if (whole.length > MAX_WHOLE_SIZE) {
      const problem = `a JSON document may be at most ${MAX_WHOLE_SIZE / MB} MB`;
      throw new InputError(name, problem, "Convert it to JSON Lines, which has no limit: jq -c '.[]'");
    }
  }
  return whole;
}

function* documentRows(whole: string, reading: Reading): Generator<PlacedRow> {
  const { name, columns } = reading;
  const rowDepth = whole.trimStart().startsWith('[') ? 2 : 3;
  const lines: number[] = [];
  const document = parseJson(whole, name, 1, (bracket, depth, line) => {
    if (bracket === '{' && depth === rowDepth && line !== lines.at(-1)) lines.push(line);
  });
  const items = rowsIn(document, reading);
  const toRow = rowMaker(columns);
  const hasOwnLines = lines.length === items.length;
  for (const [index, item] of items.entries()) {
    yield toRow(item, hasOwnLines ? `${name}, line ${lines[index]}` : `${name}, item ${index + 1}`);
  }
}

/** A whole first line that is a row by itself needs no second line to tell, and a pipe may send none. */
function opensWithRow(start: string, columns: readonly string[]): boolean {
  const end = start.indexOf('\n');
  try {
    const first: unknown = end > 0 && start.startsWith('{') && JSON.parse(start.slice(0, end));
    return isOneRow(first, columns);
  } catch {
    return false;
  }
}

/** Content decides between JSON and JSON Lines. `namedLines` settles a file that is one object on one line. */
export async function* jsonRows(
  text: AsyncGenerator<string>,
  reading: Reading,
  namedLines: boolean,
): AsyncGenerator<PlacedRow> {
  const { name, columns } = reading;
  let start = '';
  const { all } = await peek(text, (chunk) => {
    start = start === '' ? chunk.trimStart() : start + chunk;
    return (
      start.length > MAX_ROW_SIZE ||
      (/\S/.test(chunk) && /\n\s*\S/.test(start)) ||
      opensWithRow(start, columns)
    );
  });
  if (start === '') return;
  const [first = ''] = start.split('\n', 1);
  const oneOfMany = isComplete(first) && /\S/.test(start.slice(first.length));
  if (
    oneOfMany ||
    opensWithRow(start, columns) ||
    (namedLines && !first.startsWith('[') && first.trim() !== '{')
  ) {
    yield* lineRows(all, rowMaker(columns), name);
  } else yield* documentRows(await wholeText(all, name), reading);
}
