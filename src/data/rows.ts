import { isAbsolute, relative } from 'node:path';
import { InputError } from '../core/errors.ts';
import { fileBytes, peek, peekMark, unpacked } from './bytes.ts';
import type { PlacedRow } from './placed-row.ts';
import { decodedText } from './text.ts';

const ZIP_MARK = '504b0304';
/** Formats that people try, by their first bytes. */
const UNREAD_FORMATS = [
  ['d0cf11e0', 'an old .xls workbook, or one with a password'],
  ['50415231', 'a Parquet file'],
  ['25504446', 'a PDF'],
  ['fffe0000', 'UTF-32 text'],
  ['0000feff', 'UTF-32 text'],
] as const;

function shownName(path: string): string {
  if (path === '-') return 'stdin';
  const near = isAbsolute(path) ? relative('.', path) : path;
  return near === '' || near.startsWith('..') ? path : near;
}

async function* textRows(text: AsyncGenerator<string>, columns: readonly string[], name: string) {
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
    yield* jsonRows(all, columns, name, namedLines);
  } else {
    const { csvRows } = await import('./csv.ts');
    yield* csvRows(all, columns, name);
  }
}

/**
 * Streams the rows of a CSV, TSV, JSON, JSON Lines or xlsx file, gzipped or not; `-` is stdin.
 * Headers that match one of `columns`, or `id`, despite case, spaces and underscores come back under that
 * spelling. A missing column is the caller's to report. Anything else that is wrong throws `InputError`.
 */
export async function* readRows(
  path: string,
  options: { columns?: readonly string[] } = {},
): AsyncIterable<PlacedRow> {
  const { columns = [] } = options;
  const name = shownName(path);
  const file = fileBytes(path, name);
  const bytes = unpacked(file, name);
  try {
    const { mark, all } = await peekMark(bytes);
    const [, unread] = UNREAD_FORMATS.find(([start]) => mark.startsWith(start)) ?? [];
    if (unread) throw new InputError(name, `this is ${unread}`, 'Save it as CSV in UTF-8, or as plain xlsx.');
    if (mark.startsWith(ZIP_MARK)) {
      const { xlsxRows } = await import('./xlsx.ts');
      yield* xlsxRows(all, columns, name);
    } else yield* textRows(decodedText(all, mark, name), columns, name);
  } finally {
    // Not awaited: a read from stdin may be pending for as long as its writer stays silent.
    void Promise.allSettled([bytes.return(undefined), file.return(undefined)]);
  }
}
