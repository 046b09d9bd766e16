import { EspalierError, InputError, messageOf } from '../core/errors.ts';
import { wholeFile } from './bytes.ts';
import { type Cells, filledCount } from './cells.ts';
import { findHeader, type Header, SAMPLE_ROWS } from './header.ts';
import type { PlacedRow, Reading } from './placed-row.ts';
import { tableRows } from './table.ts';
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

async function* workbookRows(zip: Buffer, reading: Reading): AsyncGenerator<PlacedRow> {
  const { name, columns } = reading;
  const sheets = openWorkbook(zip, name);
  const chosen = chooseSheet(sheets, columns, name);
  if (!chosen) return;
  const { sheet, header } = chosen;
  const placeOf = (line: number) => `${name}, ${sheets.length > 1 ? `sheet ${sheet.name}, ` : ''}row ${line}`;
  function* fromHeader() {
    for (const row of sheet.rows()) if (row.line >= header.line) yield row;
  }
  yield* tableRows(fromHeader(), header.isData, { placeOf }, reading);
}

export async function* xlsxRows(bytes: AsyncIterable<Buffer>, reading: Reading): AsyncGenerator<PlacedRow> {
  const { name } = reading;
  const zip = await wholeFile(bytes, () => workbookTooLarge(name));
  try {
    yield* workbookRows(zip, reading);
  } catch (cause) {
    if (cause instanceof EspalierError) throw cause;
    const problem = `the workbook is damaged (${messageOf(cause)})`;
    throw new InputError(name, problem, 'Open it in a spreadsheet and save it again.', { cause });
  }
}
