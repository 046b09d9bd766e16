import { type Cells, filledCount, isBlank, isFilled } from './cells.ts';
import { foldName, isPositional } from './columns.ts';

export interface Header extends Cells {
  /** How many of the wanted columns it names. */
  matches: number;
  /** Whether the file has no header, and this is its first row. */
  isData: boolean;
}

/** How many rows from the top are searched for the header. */
export const SAMPLE_ROWS = 50;

const isFigure = (cell: string) => /^\s*[-+]?[\d.,]+\s*$/.test(cell);
const isSentence = (cell: string) => cell.trim().split(/\s+/).length > 3 || /\p{Lo}{10}/u.test(cell);

function looksLikeNames(cells: readonly string[]): boolean {
  return cells.every((cell) => cell.length <= 64 && !isFigure(cell) && !/[.!]\s*$/.test(cell));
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

/** 1 if the top cell of a column is like those below it, -1 if it stands out as a name would, and 0 if unclear. */
function likeness(top: string, below: readonly string[]): number {
  if (below.length === 0 || !isFilled(top)) return 0;
  if (below.every(isFigure)) return isFigure(top) ? 1 : -1;
  if (below.some((cell) => foldName(cell) === foldName(top))) return 1;
  if (new Set(below).size <= below.length / 4) return -1;
  if (below.filter(isSentence).length <= below.length / 2) return 0;
  // A few words may be a name or a short message.
  return isSentence(top) ? 1 : -Number(!/[\s.!?]/.test(top.trim()));
}

function looksLikeData(top: Cells, rows: readonly Cells[]): boolean {
  // Joined files repeat their header, which is no sign that it is data.
  const below = rows.filter(({ line, cells }) => line > top.line && cells.join() !== top.cells.join());
  const signs = top.cells.map((cell, index) =>
    likeness(cell, below.map(({ cells }) => cells[index] ?? '').filter(isFilled)),
  );
  return signs.reduce((sum, sign) => sum + sign, 0) > 0;
}

/** Whether every column is asked for by position, and the top row has text where a header would have no name. */
function wantsPositions({ cells }: Cells, columns: readonly string[]): boolean {
  return (
    columns.every(isPositional) && columns.some((name) => isFilled(cells[Number(name.slice(7)) - 1] ?? ''))
  );
}

/** The row that names most of `columns` or, where none does, the first that is not a title. */
export function findHeader(rows: readonly Cells[], columns: readonly string[]): Header | undefined {
  const wanted = new Set(columns.map(foldName));
  const asHeader = (row: Cells): Header => ({
    ...row,
    matches: new Set(row.cells.map(foldName).filter((name) => wanted.has(name))).size,
    isData: false,
  });
  const byShape = headerByShape(rows);
  if (!byShape) return undefined;
  const best = rows
    .map(asHeader)
    .reduce((most, row) => (row.matches > most.matches ? row : most), asHeader(byShape));
  if (best.matches > 0) return best;
  // Rows of data seldom look like names, so a title above them is known only by being narrower.
  const top = rows.find((row) => row.line >= best.line && filledCount(row.cells) > 1) ?? best;
  return wantsPositions(top, columns) || looksLikeData(top, rows) ? { ...asHeader(top), isData: true } : best;
}
