import { InputError } from '../core/errors.ts';
import { type Cells, filledCount, isBlank, isFilled } from './cells.ts';
import { foldName, isPositional, positionalName, respell } from './columns.ts';
import { MAX_COLUMNS } from './limits.ts';
import type { PlacedRow, Reading } from './placed-row.ts';

interface Layout {
  placeOf(line: number): string;
  /** Only text has one. A row of a sheet may be any width. */
  delimiter?: string;
}

/** More lone cells than this, at the end of a table, are rows that lack something. */
const MAX_FOOTER_ROWS = 5;

function isTotal(cells: readonly string[]): boolean {
  if (!/^(grand |sub)?totals?:?$/i.test(cells[0] ?? '')) return false;
  const figures = cells.slice(1).filter(isFilled);
  return figures.length > 0 && figures.every((cell) => /^[^\p{L}]+$/u.test(cell));
}

/** As Markdown and database consoles put below a header. */
const isRule = (cells: readonly string[]) =>
  filledCount(cells) > 1 && cells.every((cell) => /^\s*(:?-{3,}:?\s*)?$/.test(cell));

function columnNames(header: readonly string[], columns: readonly string[], place: string): string[] {
  if (header.length > MAX_COLUMNS) {
    throw new InputError(place, `there are more than ${MAX_COLUMNS} columns`, 'Keep those that you need.');
  }
  const names = header.map((cell) => cell.trim());
  const seen = new Set<string>();
  for (const name of names.filter(isFilled)) {
    if (seen.has(name)) throw new InputError(place, `two columns are named \`${name}\``, 'Rename one.');
    seen.add(name);
  }
  return respell(names, columns, place);
}

/** Empty cells at the end may be missing or extra; any other difference would shift the columns. */
function assertFits(cells: readonly string[], header: readonly string[], place: string): void {
  if (cells.length === header.length) return;
  const short = cells.length < header.length;
  if (isBlank(short ? header.slice(cells.length) : cells.slice(header.length))) return;
  throw new InputError(
    place,
    `this row has ${cells.length} ${cells.length === 1 ? 'cell' : 'cells'}, but the header has ${header.length}`,
    short
      ? 'Add the missing cells, or put quotes around a cell that holds a line break.'
      : 'Put quotes around a cell that holds the delimiter.',
  );
}

/** Reads the rows below one header. A filled cell under no name is kept as `column N`. */
function underHeader(
  header: readonly string[],
  line: number,
  layout: Layout,
  columns: readonly string[],
  earlier: readonly string[] = [],
) {
  const { placeOf, delimiter } = layout;
  const names = columnNames(header, [...columns, ...earlier.filter(isFilled)], placeOf(line));
  const isWanted = (name: string) => (columns.length > 0 ? columns.includes(name) : name !== '');
  const wanted = names.flatMap((name, index) => (isWanted(name) ? [index] : []));
  const spellings = header.map((cell) => cell.trim());
  const known = new Set(names.filter(isFilled).map(foldName));
  const longest = names.reduce((most, name) => Math.max(most, name.length), 0);
  const isKnown = (cell: string) => cell.length <= 2 * longest && known.has(foldName(cell));

  const filler = (
    what: string | undefined,
    { cells, line: at, numbers }: Omit<Cells, 'lastLine'>,
  ): PlacedRow => ({
    row: {},
    place: placeOf(at),
    written: { names: spellings, values: cells, delimiter, numbers },
    filler: what,
  });

  function rowOf(record: Cells): PlacedRow {
    const { cells, line: at, uncalculated } = record;
    const place = placeOf(at);
    if (delimiter !== undefined) assertFits(cells, header, place);
    if (at === line + 1 && isRule(cells)) return filler('a line below the header', record);
    if (isTotal(cells) && wanted.some((index) => !cells[index])) return filler('a line of totals', record);
    const entries: [string, string][] = [];
    for (let index = 0; index < Math.max(names.length, cells.length); index++) {
      const [name, cell = ''] = [names[index], cells[index]];
      if (name || isFilled(cell)) entries.push([name || positionalName(index), cell]);
    }
    return {
      ...filler(isBlank(cells) ? 'a row of formulas with no result' : undefined, record),
      row: Object.fromEntries(entries),
      uncalculated: uncalculated?.map((index) => names[index] || positionalName(index)),
    };
  }

  /** Joined files have several headers, whose columns may differ. Most of the names must be this one's. */
  function isNewHeader(cells: readonly string[]): boolean {
    const named = cells.filter(isKnown);
    return new Set(named.map(foldName)).size > 1 && named.length > filledCount(cells) / 2;
  }

  return { names, filler, rowOf, isNewHeader };
}

/** Turns a table's rows of cells, from its header on, into rows and fillers. Blank rows are known by the lines. */
export async function* tableRows(
  records: AsyncIterable<Cells> | Iterable<Cells>,
  lacksHeader: boolean,
  layout: Layout,
  { name, columns, warn }: Reading,
): AsyncGenerator<PlacedRow> {
  let table: ReturnType<typeof underHeader> | undefined;
  let nextLine = 0;
  let hasLoneCells = false;
  /** Lone cells below a blank row. They are a footer if no row follows them. */
  let held: Cells[] = [];

  function* inPlace(rows: readonly Cells[], areFooter: boolean): Generator<PlacedRow> {
    for (const record of rows) {
      const { cells, line } = record;
      if (!table) return;
      for (; nextLine < line; nextLine++) yield table.filler('a blank row', { cells: [], line: nextLine });
      nextLine = record.lastLine + 1;
      if (areFooter) {
        warn(`${layout.placeOf(line)} is taken for a note below the table, and not for a row.`);
        yield table.filler('a note below the table', record);
      } else if (table.isNewHeader(cells)) {
        table = underHeader(cells, line, layout, columns, table.names);
        yield table.filler('a header', record);
      } else yield table.rowOf(record);
    }
  }

  let hasRows = false;
  for await (const record of records) {
    const { cells, line } = record;
    if (!table) {
      table = underHeader(
        lacksHeader ? cells.map((_, at) => positionalName(at)) : cells,
        line,
        layout,
        columns,
      );
      nextLine = lacksHeader ? line : record.lastLine + 1;
      if (!lacksHeader) continue;
      if (!columns.some(isPositional))
        warn(`${name} seems to have no header, so its columns are named by position.`);
    }
    const isLone = isFilled(cells[0] ?? '') && filledCount(cells) === 1 && !record.uncalculated?.length;
    const isSetOff = held.length > 0 || line > nextLine;
    const isUnlikeRows =
      !hasLoneCells || (layout.delimiter !== undefined && cells.length < table.names.length);
    if (isLone && isSetOff && hasRows && isUnlikeRows && held.length < MAX_FOOTER_ROWS) held.push(record);
    else {
      hasLoneCells ||= isLone || held.length > 0;
      hasRows = true;
      yield* inPlace([...held, record], false);
      held = [];
    }
  }
  yield* inPlace(held, true);
}
