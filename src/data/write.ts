import { extname } from 'node:path';
import { InputError } from '../core/errors.ts';
import { writeFileAtomic } from '../core/files.ts';
import { asText, type Json } from '../core/json.ts';
import type { StoredNumber } from './cells.ts';
import { positionalName } from './columns.ts';
import { xlsxChunks } from './write-xlsx.ts';

export interface Table {
  names: readonly string[];
  /** `undefined` is an empty cell, and no member in JSON Lines. In `.xlsx`, `numbers` replace the values at their positions. */
  rows: Iterable<ReadonlyArray<Json | undefined> & { numbers?: StoredNumber[] }>;
  /** For `.csv`. Defaults to a comma. */
  delimiter?: string;
  /** For `.csv` and `.tsv`. Excel reads UTF-8 only after a byte-order mark, which some other programs trip over. */
  hasByteOrderMark?: boolean;
}

const FORMATS = ['.csv', '.tsv', '.xlsx', '.jsonl'] as const;
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;
const SIGNED_NUMBER = /^[-+](\d[\d.,]*(e[-+]?\d+)?%?)?$/i;

/** The format that a path asks for. */
export function formatOf(path: string): (typeof FORMATS)[number] {
  const format = FORMATS.find((known) => known === extname(path).toLowerCase());
  if (format) return format;
  throw new InputError(
    path,
    'its name does not say what to write',
    `End it with one of ${FORMATS.join(', ')}.`,
  );
}

export const cellText = (value: Json | undefined): string => asText(value ?? '');

/** A spreadsheet would run text that starts like a formula, even in quotes. An apostrophe keeps it text. */
function csvCell(cell: string, delimiter: string): string {
  const text = FORMULA.test(cell) && !SIGNED_NUMBER.test(cell) ? `'${cell}` : cell;
  return /["\n\r,;\t]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}

function* textRows({ names, rows }: Table) {
  yield { cells: [...names] };
  for (const row of rows) yield { cells: row.map(cellText), numbers: row.numbers };
}

function* csvLines(table: Table, delimiter: string): Generator<string> {
  if (table.hasByteOrderMark) yield '\uFEFF';
  for (const { cells } of textRows(table))
    yield `${cells.map((cell) => csvCell(cell, delimiter)).join(delimiter)}\r\n`;
}

function* jsonLines({ names, rows }: Table): Generator<string> {
  for (const row of rows) {
    const members = names.map((name, at) => [
      name || positionalName(at),
      name ? row[at] : row[at] || undefined,
    ]);
    yield `${JSON.stringify(Object.fromEntries(members))}\n`;
  }
}

/** Writes a table, whole or not at all, in the format that the path's extension names. */
export function writeTable(path: string, table: Table): void {
  const format = formatOf(path);
  if (format === '.xlsx') writeFileAtomic(path, xlsxChunks(textRows(table), path));
  else if (format === '.jsonl') writeFileAtomic(path, jsonLines(table));
  else writeFileAtomic(path, csvLines(table, format === '.tsv' ? '\t' : (table.delimiter ?? ',')));
}
