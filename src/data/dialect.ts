import { parse } from 'csv-parse/sync';
import { countLineBreaks } from '../core/encoding.ts';
import { InputError } from '../core/errors.ts';
import { type Cells, filledCount, isBlank } from './cells.ts';
import { findHeader, type Header, SAMPLE_ROWS } from './header.ts';
import { quotedSample } from './plain-tabs.ts';

export interface Dialect {
  delimiter: string;
  /** Whether a space follows each delimiter, as when a file is typed by hand. */
  spaced: boolean;
  header: Header;
}

interface Attempt {
  delimiter: string;
  header: Header;
  /** The share of the sampled rows that are as wide as the header. */
  agreement: number;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** Decoded text never holds a zero byte, so with this delimiter each line is one cell. */
const NO_DELIMITER = '\0';

export const CSV_OPTIONS = {
  record_delimiter: '\n',
  relax_column_count: true,
  relax_quotes: true,
  skip_empty_lines: true,
} as const;

/** `lastLine` is the parser's count, at the row's end. */
export function located(cells: string[], lastLine: number): Cells {
  return { cells, line: cells.reduce((line, cell) => line - countLineBreaks(cell), lastLine), lastLine };
}

function sampleRows(head: string, delimiter: string): Cells[] {
  const rows: Cells[] = [];
  parse(head, {
    ...CSV_OPTIONS,
    delimiter,
    to: SAMPLE_ROWS,
    // The sample may end inside a quoted cell. Real errors are reported when the file is read.
    skip_records_with_error: true,
    on_record: (cells, { lines }) => {
      if (!isBlank(cells)) rows.push(located(cells, lines));
      return cells;
    },
  });
  return rows;
}

function readWith(head: string, delimiter: string, columns: readonly string[]): Attempt | undefined {
  const rows = sampleRows(delimiter === '\t' ? quotedSample(head) : head, delimiter);
  const header = findHeader(rows, columns);
  if (!header) return undefined;
  const table = rows.filter((row) => row.line >= header.line);
  const agreeing = table.filter((row) => row.cells.length === header.cells.length);
  return { delimiter, header, agreement: agreeing.length / table.length };
}

const splits = (attempt: Attempt) => Number(attempt.header.cells.length > 1);
/** Sentences may all hold a comma, but seldom a tab. */
const hasTabsInData = ({ delimiter, header }: Attempt) => Number(delimiter === '\t' && header.isData);

function betterFirst(a: Attempt, b: Attempt): number {
  return (
    b.header.matches - a.header.matches ||
    splits(b) - splits(a) ||
    b.agreement - a.agreement ||
    hasTabsInData(b) - hasTabsInData(a) ||
    filledCount(b.header.cells) - filledCount(a.header.cells)
  );
}

/** Finds the delimiter and the header in the first lines of a file. Nothing, if they are all blank. */
export function findDialect(head: string, columns: readonly string[], name: string): Dialect | undefined {
  const [declaration = '', declared] = /^"?sep=(.)"?[,;\t ]*(?=\n|$)/i.exec(head) ?? [];
  const [best, rival] = (declared ? [declared] : DELIMITERS)
    .flatMap((delimiter) => readWith(head.slice(declaration.length), delimiter, columns) ?? [])
    .sort(betterFirst);
  if (!best) return undefined;
  const { cells, line } = best.header;
  if (!splits(best)) return { delimiter: NO_DELIMITER, spaced: false, header: best.header };
  if (rival && betterFirst(best, rival) === 0) {
    const [one, other] = [best, rival].map(({ delimiter }) => JSON.stringify(delimiter));
    throw new InputError(
      `${name}, line ${line}`,
      `both ${one} and ${other} could separate the columns`,
      `Name the delimiter in a first line, such as sep=${rival.delimiter}`,
    );
  }
  const spaced = best.delimiter !== '\t' && cells.slice(1).every((cell) => cell.startsWith(' '));
  return { delimiter: best.delimiter, spaced, header: best.header };
}
