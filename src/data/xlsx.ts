import { EspalierError, InputError, messageOf } from '../core/errors.ts';
import { MAX_WHOLE_SIZE } from './limits.ts';
import type { PlacedRow } from './placed-row.ts';
import { type Cells, filledCount, findHeader, type Header, rowBuilder, SAMPLE_ROWS } from './table.ts';
import { openWorkbook, type Sheet, workbookTooLarge } from './workbook.ts';

function headerOf(sheet: Sheet, columns: readonly string[]): Header | undefined {
  const sample: Cells[] = [];
  for (const row of sheet.rows()) if (sample.push(row) >= SAMPLE_ROWS) break;
  return findHeader(sample, columns);
}

/** The one sheet that names most of `columns`. A table wins over a sheet of notes in a single column. */
function chooseSheet(sheets: Sheet[], columns: readonly string[], name: string) {
  const filled = sheets.flatMap((sheet) => {
    const header = headerOf(sheet, columns);
    return header
      ? [{ sheet, header, rank: 2 * header.matches + Number(filledCount(header.cells) > 1) }]
      : [];
  });
  const best = filled.filter(({ rank }) => filled.every((other) => rank >= other.rank));
  if (best.length > 1) {
    const names = best.map(({ sheet }) => `\`${sheet.name}\``).join(', ');
    const remedy = 'Hide the other sheets, or save the one that you mean as CSV.';
    throw new InputError(name, `several sheets could hold the rows (${names})`, remedy);
  }
  return best[0];
}

function* workbookRows(zip: Buffer, columns: readonly string[], name: string): Generator<PlacedRow> {
  const sheets = openWorkbook(zip, name);
  const chosen = chooseSheet(sheets, columns, name);
  if (!chosen) return;
  const { sheet, header } = chosen;
  const placeOf = (line: number) => `${name}, ${sheets.length > 1 ? `sheet ${sheet.name}, ` : ''}row ${line}`;
  const build = rowBuilder(header.cells, columns, placeOf(header.line));
  for (const { cells, line } of sheet.rows()) {
    const row = line > header.line ? build(cells) : undefined;
    if (row) yield { row, place: placeOf(line) };
  }
}

export async function* xlsxRows(
  bytes: AsyncIterable<Buffer>,
  columns: readonly string[],
  name: string,
): AsyncGenerator<PlacedRow> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > MAX_WHOLE_SIZE) throw workbookTooLarge(name);
    chunks.push(chunk);
  }
  try {
    yield* workbookRows(Buffer.concat(chunks), columns, name);
  } catch (cause) {
    if (cause instanceof EspalierError) throw cause;
    const problem = `the workbook is damaged (${messageOf(cause)})`;
    throw new InputError(name, problem, 'Open it in a spreadsheet and save it again.', { cause });
  }
}
