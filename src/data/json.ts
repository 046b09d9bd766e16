import { InputError } from '../core/errors.ts';
import { isRecord, type Json, type JsonObject } from '../core/json.ts';
import { peek } from './bytes.ts';
import { respell } from './columns.ts';
import { isComplete, parseJson } from './json-text.ts';
import { MAX_ROW_SIZE, MAX_WHOLE_SIZE, MB, rowTooLarge } from './limits.ts';
import type { PlacedRow } from './placed-row.ts';

type ToRow = (value: Json, place: string) => PlacedRow;

/** Rows nearly always share their keys, so the last row's spelling is reused. */
function rowMaker(columns: readonly string[]): ToRow {
  let keys: string[] = [];
  let names: string[] = [];
  return (value, place) => {
    if (!isRecord(value)) {
      throw new InputError(place, 'this row is not an object', 'Write each row as {"column": value, …}.');
    }
    const entries = Object.entries(value as JsonObject);
    if (entries.length !== keys.length || entries.some(([key], index) => key !== keys[index])) {
      keys = Object.keys(value);
      names = respell(keys, columns, place);
    }
    return { row: Object.fromEntries(entries.map(([, item], index) => [names[index], item])), place };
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

/** The rows of a document: itself, the one list of objects that it wraps, or itself as a single row. */
function listIn(document: Json, columns: readonly string[], name: string): Json[] {
  if (Array.isArray(document)) return document;
  if (!isRecord(document) || columns.some((key) => key !== 'id' && Object.hasOwn(document, key))) {
    return [document];
  }
  const arrays = Object.entries(document).filter((entry): entry is [string, Json[]] =>
    Array.isArray(entry[1]),
  );
  const lists = arrays.filter(([, items]) => items.some(isRecord));
  if (lists.length > 1) {
    const keys = lists.map(([key]) => `\`${key}\``).join(', ');
    throw new InputError(name, `it holds several lists of rows (${keys})`, 'Keep one of them.');
  }
  return lists[0]?.[1] ?? (Object.keys(document).length === 1 ? arrays[0]?.[1] : undefined) ?? [document];
}

function* documentRows(whole: string, columns: readonly string[], name: string): Generator<PlacedRow> {
  const rowDepth = whole.trimStart().startsWith('[') ? 2 : 3;
  const lines: number[] = [];
  const document = parseJson(whole, name, 1, (bracket, depth, line) => {
    if (bracket === '{' && depth === rowDepth && line !== lines.at(-1)) lines.push(line);
  });
  const items = listIn(document, columns, name);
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
    return isRecord(first) && columns.some((key) => key !== 'id' && Object.hasOwn(first, key));
  } catch {
    return false;
  }
}

/** Content decides between JSON and JSON Lines. `namedLines` settles a file that is one object on one line. */
export async function* jsonRows(
  text: AsyncGenerator<string>,
  columns: readonly string[],
  name: string,
  namedLines: boolean,
): AsyncGenerator<PlacedRow> {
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
  } else yield* documentRows(await wholeText(all, name), columns, name);
}
