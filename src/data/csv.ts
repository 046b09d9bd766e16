import { pipeline, Readable } from 'node:stream';
import { CsvError, Parser } from 'csv-parse';
import { countLineBreaks } from '../core/encoding.ts';
import { InputError } from '../core/errors.ts';
import { peek } from './bytes.ts';
import type { Cells } from './cells.ts';
import { CSV_OPTIONS, type Dialect, findDialect, located } from './dialect.ts';
import { SAMPLE_ROWS } from './header.ts';
import { MAX_ROW_SIZE, MB, rowTooLarge } from './limits.ts';
import type { PlacedRow, Reading } from './placed-row.ts';
import { quotedText } from './plain-tabs.ts';
import { tableRows } from './table.ts';

const QUOTING_REMEDY = 'Put the cell in quotes, and write each quote inside it twice ("").';

/** The parser's own limit does not count delimiters, of which a line may have any number. */
async function* withShortLines(text: AsyncIterable<string>, name: string): AsyncGenerator<string> {
  let [line, length] = [1, 0];
  for await (const chunk of text) {
    const lastBreak = chunk.lastIndexOf('\n');
    length = lastBreak < 0 ? length + chunk.length : chunk.length - lastBreak;
    line += countLineBreaks(chunk);
    if (length > MAX_ROW_SIZE) throw rowTooLarge(`${name}, line ${line}`);
    yield chunk;
  }
}

async function* fromLine(text: AsyncIterable<string>, firstLine: number): AsyncGenerator<string> {
  let line = 1;
  for await (const chunk of text) {
    let start = 0;
    while (line < firstLine && start < chunk.length) {
      const end = chunk.indexOf('\n', start);
      start = end < 0 ? chunk.length : end + 1;
      if (end >= 0) line++;
    }
    if (start < chunk.length) yield chunk.slice(start);
  }
}

/** Stray quotes are kept as text, unless one opens a cell that then runs on into the rows below. */
function swallowsRows(cells: readonly string[], raw: string): boolean {
  return cells.some(
    (cell) => cell.startsWith('"') && cell.includes('\n') && !raw.includes(`"${cell.replaceAll('"', '""')}"`),
  );
}

/** Rows as lists of cells, from the header on. */
async function* records(
  text: AsyncIterable<string>,
  dialect: Dialect,
  reading: Reading,
): AsyncGenerator<Cells> {
  const { name } = reading;
  const { header } = dialect;
  const offset = header.line - 1;
  const lines = fromLine(withShortLines(text, name), header.line);
  const quoted = dialect.delimiter === '\t' ? quotedText(lines, header, reading) : lines;
  const unclosed = (line: number) =>
    new InputError(`${name}, line ${line}`, 'a quote opens a cell and is never closed', QUOTING_REMEDY);
  const parser = new Parser({
    ...CSV_OPTIONS,
    delimiter: dialect.delimiter,
    ltrim: dialect.spaced,
    max_record_size: MAX_ROW_SIZE,
    skip_records_with_empty_values: true,
    raw: true,
    info: true,
  });
  try {
    // The pipeline's errors reach the loop, so its callback has nothing to do.
    const parsed = pipeline(Readable.from(quoted), parser, () => {});
    for await (const { record, raw, info } of parsed) {
      const row = located(record, info.lines + offset);
      if (swallowsRows(row.cells, raw)) throw unclosed(row.line);
      yield row;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const raw = String(error.raw).replace(/^\n+/, '');
    const line = Number(error.lines) + offset - countLineBreaks(raw.slice(0, -1));
    throw error.code === 'CSV_MAX_RECORD_SIZE' ? rowTooLarge(`${name}, line ${line}`) : unclosed(line);
  }
}

export async function* csvRows(text: AsyncGenerator<string>, reading: Reading): AsyncGenerator<PlacedRow> {
  const { name, columns } = reading;
  let [lines, size] = [0, 0];
  const { head, ended, all } = await peek(text, (chunk) => {
    lines += countLineBreaks(chunk);
    size += chunk.length;
    return (lines > SAMPLE_ROWS && size >= 32 * 1024) || size > MB;
  });
  const sample = head.join('');
  const dialect = findDialect(ended ? sample : sample.slice(0, sample.lastIndexOf('\n') + 1), columns, name);
  if (!dialect) {
    if (ended && !sample.includes('"')) return;
    throw new InputError(name, 'no header was found', 'Start with a short line that names the columns.');
  }
  const layout = { placeOf: (line: number) => `${name}, line ${line}`, delimiter: dialect.delimiter };
  yield* tableRows(records(all, dialect, reading), dialect.header.isData, layout, reading);
}
