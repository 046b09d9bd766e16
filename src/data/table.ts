import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import { foldName, respell } from './columns.ts';
import { MAX_COLUMNS } from './limits.ts';

/** One row of a CSV file or a sheet, and the line on which it starts. */
export interface Cells {
  cells: string[];
  line: number;
}

export interface Header extends Cells {
  /** How many of the wanted columns it names. */
  matches: number;
}

/** How many rows from the top are searched for the header. */
export const SAMPLE_ROWS = 50;

const isFilled = (cell: string) => cell.trim() !== '';
export const isBlank = (cells: readonly string[]) => !cells.some(isFilled);
export const filledCount = (cells: readonly string[]) => cells.filter(isFilled).length;

function looksLikeNames(cells: readonly string[]): boolean {
  return cells.every((cell) => cell.length <= 64 && !/^\s*[-+]?[\d.,]+\s*$|[.!]\s*$/.test(cell));
}

/** A title is narrower than the table below it: one cell, set off by a blank line, or headings over groups. */
function headerByShape(rows: readonly Cells[]): Cells | undefined {
  const widths = rows.map((row) => filledCount(row.cells));
  const lowerHalf = widths.slice(widths.length >> 1).sort((a, b) => a - b);
  const usualWidth = lowerHalf[lowerHalf.length >> 1] ?? 0;
  const first = widths.findIndex((width) => width >= usualWidth);
  const [above, candidate] = [rows[first - 1], rows[first]];
  if (!above || !candidate || !looksLikeNames(candidate.cells)) return rows[0];
  const setOff = candidate.line > above.line + 1;
  const loneCells = rows.slice(0, first).every((row) => isBlank(row.cells.slice(1)));
  const groupHeadings = 2 * filledCount(above.cells) <= filledCount(candidate.cells) + 1 && !above.cells[1];
  const tableFollows = widths.slice(first).filter((width) => width > 1).length >= 0.8 * (rows.length - first);
  return (setOff || loneCells || groupHeadings) && tableFollows && first < rows.length - 1
    ? candidate
    : rows[0];
}

/** The row that names most of `columns` or, where none does, the first that is not a title. */
export function findHeader(rows: readonly Cells[], columns: readonly string[]): Header | undefined {
  const wanted = new Set(columns.map(foldName));
  const asHeader = (row: Cells): Header => ({
    ...row,
    matches: new Set(row.cells.map(foldName).filter((name) => wanted.has(name))).size,
  });
  const byShape = headerByShape(rows);
  if (!byShape) return undefined;
  return rows
    .map(asHeader)
    .reduce((best, row) => (row.matches > best.matches ? row : best), asHeader(byShape));
}

function isTotal(cells: readonly string[]): boolean {
  if (!/^(grand |sub)?totals?:?$/i.test(cells[0] ?? '')) return false;
  const figures = cells.slice(1).filter(isFilled);
  return figures.length > 0 && figures.every((cell) => /^[^\p{L}]+$/u.test(cell));
}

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

/**
 * Turns the cells below `header` into a row, or into nothing where they are a line of totals or repeat
 * the header, as in joined files. A filled cell under no name is kept as `column N`.
 */
export function rowBuilder(header: readonly string[], columns: readonly string[], place: string) {
  const names = columnNames(header, columns, place);
  const canRepeat = filledCount(header) > 1;
  const isWanted = (name: string) => (columns.length > 0 ? columns.includes(name) : name !== '');
  const wanted = names.flatMap((name, index) => (isWanted(name) ? [index] : []));
  return (cells: readonly string[]): JsonObject | undefined => {
    if (isTotal(cells) && wanted.some((index) => !cells[index])) return undefined;
    if (canRepeat && header.every((name, index) => name.trim() === (cells[index] ?? '').trim())) {
      return undefined;
    }
    const entries: [string, string][] = [];
    for (let index = 0; index < Math.max(names.length, cells.length); index++) {
      const [name, cell = ''] = [names[index], cells[index]];
      if (name) entries.push([name, cell]);
      else if (isFilled(cell)) entries.push([`column ${index + 1}`, cell]);
    }
    return Object.fromEntries(entries);
  };
}
