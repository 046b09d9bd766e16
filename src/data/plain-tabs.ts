import type { Cells } from './cells.ts';
import type { Reading } from './placed-row.ts';

/** Cells that are quoted whole, or not at all, each with the tab after it. */
const CLOSED_CELLS = /^(?:(?:"[^"]*(?:""[^"]*)*"|[^"\t][^\t]*|)\t)*/;
const OPEN_CELL = /^"[^"]*(?:""[^"]*)*$/;
const QUOTED_CELL = /(^|\t)"[^\t]*"(\t|$)/;
const LINES_AHEAD = 20;

const quoted = (cell: string) => `"${cell.replaceAll('"', '""')}"`;
const leavesQuoteOpen = (line: string) =>
  line.includes('"') && OPEN_CELL.test(line.replace(CLOSED_CELLS, ''));

/** Whether the lines that an open quote would make one row are each a whole row, with no other sign of quoting. */
function areRows([opening = '', ...below]: readonly string[], width: number): boolean {
  const closing = below.findIndex((line) => !leavesQuoteOpen(`"${line}`));
  const swallowed = below.slice(0, closing < 0 ? undefined : closing + 1).filter((line) => line !== '');
  // Code in a quoted cell goes on with indented lines.
  if (swallowed[0]?.startsWith('\t') || QUOTED_CELL.test(opening)) return false;
  if (below[closing]?.includes('"\t"')) return false;
  return [opening, ...swallowed].every((line) => line.split('\t').length === width);
}

/**
 * Much tab-separated text uses no quoting, so a cell may simply start with a quote mark. A parser would run on from
 * there and lose rows, so the cells of such a line are put in quotes first. Call the result with each line in turn.
 */
function lineQuoter(width: number) {
  let insideCell = false;
  return (line: string, index: number, lines: readonly string[]): string => {
    const startsInside = insideCell;
    insideCell = leavesQuoteOpen(startsInside ? `"${line}` : line);
    if (startsInside || !insideCell || !areRows(lines.slice(index, index + LINES_AHEAD), width)) return line;
    insideCell = false;
    return line.split('\t').map(quoted).join('\t');
  };
}

/** For the first lines of a file, whose header is not known yet. */
export function quotedSample(sample: string): string {
  const lines = sample.split('\n');
  const width = lines.find((line) => line.includes('\t'))?.split('\t').length ?? 0;
  return lines.map(lineQuoter(width)).join('\n');
}

/** For a file from its header on. */
export async function* quotedText(
  text: AsyncIterable<string>,
  header: Cells,
  reading: Reading,
): AsyncGenerator<string> {
  const quote = lineQuoter(header.cells.length);
  let [firstLine, hasWarned] = [header.line, false];
  function take(lines: readonly string[], count: number): string {
    const taken = lines.slice(0, count).map((line, index) => quote(line, index, lines));
    const changed = taken.findIndex((line, index) => line !== lines[index]);
    if (changed >= 0 && !hasWarned) {
      const place = `${reading.name}, line ${firstLine + changed}`;
      reading.warn(`${place}: a cell starts with a quote mark, which is read as part of its text.`);
      hasWarned = true;
    }
    firstLine += count;
    return taken.map((line) => `${line}\n`).join('');
  }
  let held = '';
  for await (const chunk of text) {
    held += chunk;
    if (!chunk.includes('\n')) continue;
    const lines = held.split('\n');
    const whole = lines.length - 1;
    const waiting = lines.findIndex((line, index) => index > whole - LINES_AHEAD && leavesQuoteOpen(line));
    const count = waiting < 0 ? whole : waiting;
    held = lines.slice(count).join('\n');
    yield take(lines, count);
  }
  const lines = held.split('\n');
  yield take(lines, lines.length);
}
