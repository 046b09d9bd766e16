import { isAbsolute, relative } from 'node:path';
import { InputError } from '../core/errors.ts';
import { fileBytes, peek, peekMark, unpacked } from './bytes.ts';
import type { PlacedRow, Reading } from './placed-row.ts';
import { decodedText } from './text.ts';

const ZIP_MARK = '504b0304';
/** `PAR1`, which a header may spell too, and the control byte that opens the first record after it. */
const PARQUET_MARK = '5041523115';
/** Formats that people try, by their first bytes. */
const UNREAD_FORMATS = [
  ['d0cf11e0', 'an old .xls workbook, or one with a password'],
  ['25504446', 'a PDF'],
  ['4152524f5731', 'an Arrow or Feather file'],
] as const;

function shownName(path: string): string {
  if (path === '-') return 'stdin';
  const near = isAbsolute(path) ? relative('.', path) : path;
  return near === '' || near.startsWith('..') ? path : near;
}

async function* textRows(text: AsyncGenerator<string>, reading: Reading) {
  const { name } = reading;
  const extension = /\.(\w+)(?:\.gz)?$/.exec(name.toLowerCase())?.[1] ?? '';
  const namedLines = extension === 'jsonl' || extension === 'ndjson';
  const { head, all } = await peek(text, (chunk) => chunk !== '');
  const start = head.join('');
  if (/^\s*```\w*\n/.test(start)) {
    throw new InputError(name, 'the data is inside a Markdown code fence', 'Delete the two ``` lines.');
  }
  // A CSV header may start with a bracket, as `[Name],[Age]` does, but not with these.
  const looksLikeJson = /^\s*(\{\s*("|\}|$)|\[\s*([{["\]]|$))/.test(start) && /\S/.test(start);
  if (namedLines || extension === 'json' || looksLikeJson) {
    const { jsonRows } = await import('./json.ts');
    yield* jsonRows(all, reading, namedLines);
  } else {
    const { csvRows } = await import('./csv.ts');
    yield* csvRows(all, reading);
  }
}

async function* formatRows(bytes: AsyncGenerator<Buffer>, reading: Reading): AsyncGenerator<PlacedRow> {
  const { mark, all } = await peekMark(bytes);
  const [, unread] = UNREAD_FORMATS.find(([start]) => mark.startsWith(start)) ?? [];
  if (unread)
    throw new InputError(reading.name, `this is ${unread}`, 'Save it as CSV in UTF-8, or as plain xlsx.');
  if (mark.startsWith(ZIP_MARK)) yield* (await import('./xlsx.ts')).xlsxRows(all, reading);
  else if (mark.startsWith(PARQUET_MARK)) yield* (await import('./parquet.ts')).parquetRows(all, reading);
  else yield* textRows(decodedText(all, reading), reading);
}

export interface ReadOptions extends Partial<Omit<Reading, 'name'>> {
  /** Also yields what holds a place among the rows but is none, such as a blank line, marked with `filler`. */
  fillers?: boolean;
}

/**
 * Streams the rows of a CSV, TSV, JSON, JSON Lines, xlsx or Parquet file, gzipped or not; `-` is stdin.
 * A missing column is the caller's to report. Anything else that is wrong throws `InputError`.
 */
export async function* readRows(path: string, options: ReadOptions = {}): AsyncIterable<PlacedRow> {
  const { columns = [], encoding, warn = () => {} } = options;
  const name = shownName(path);
  const file = fileBytes(path, name);
  const bytes = unpacked(file, name);
  try {
    for await (const placed of formatRows(bytes, { name, columns, encoding, warn })) {
      if (options.fillers || !placed.filler) yield placed;
    }
  } finally {
    // Not awaited: a read from stdin may be pending for as long as its writer stays silent.
    void Promise.allSettled([bytes.return(undefined), file.return(undefined)]);
  }
}
