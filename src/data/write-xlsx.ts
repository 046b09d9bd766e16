import { strToU8, Zip, ZipDeflate } from 'fflate';
import { InputError } from '../core/errors.ts';
import type { Cells } from './cells.ts';

/** A spreadsheet cuts off what is beyond these. */
const MAX_ROWS = 1_048_576;
const MAX_CELL_LENGTH = 32_767;

const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const LINKS = `${SCHEMAS}/officeDocument/2006/relationships`;
const TYPE = 'application/vnd.openxmlformats';
const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

/** Those below are the built-in ones. */
const FIRST_FORMAT_ID = 164;

const links = (...targets: [type: string, target: string][]) =>
  `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${targets.map(([type, target], at) => `<Relationship Id="rId${at + 1}" Type="${LINKS}/${type}" Target="${target}"/>`).join('')}</Relationships>`;
const override = (part: string, type: string) =>
  `<Override PartName="/xl/${part}.xml" ContentType="${TYPE}-officedocument.spreadsheetml.${type}+xml"/>`;

const FIXED_PARTS = {
  '[Content_Types].xml': `<Types xmlns="${SCHEMAS}/package/2006/content-types"><Default Extension="rels" ContentType="${TYPE}-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>${override('workbook', 'sheet.main')}${override('worksheets/sheet1', 'worksheet')}${override('styles', 'styles')}</Types>`,
  '_rels/.rels': links(['officeDocument', 'xl/workbook.xml']),
  'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${LINKS}"><sheets><sheet name="Rows" sheetId="1" r:id="rId1"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': links(['worksheet', 'worksheets/sheet1.xml'], ['styles', 'styles.xml']),
};

/** A sheet shows these as they are written. `007`, `1.50` and long ids would change, so they stay text. */
const isPlainNumber = (text: string) => /^-?\d[\d.]{0,10}$/.test(text) && String(Number(text)) === text;

/** What XML cannot hold is written as `_xHHHH_`, and so is the start of text that looks like that. */
function escaped(text: string): string {
  const coded = (character: string) =>
    `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return text
    .replace(/_(?=x[\dA-Fa-f]{4}_)|[^\P{Cc}\t\n]|[\p{Cs}\uFFFE\uFFFF]/gu, coded)
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

const lettersOf = (column: number): string =>
  (column < 26 ? '' : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

function cellXml(text: string, reference: string): string {
  if (text === '') return '';
  if (isPlainNumber(text)) return `<c r="${reference}"><v>${text}</v></c>`;
  return `<c r="${reference}" t="inlineStr"><is><t xml:space="preserve">${escaped(text)}</t></is></c>`;
}

/** Style 0 is General, and each number format follows. A workbook must also have a font, two fills and a border. */
function stylesXml(formats: readonly string[]): string {
  const codes = formats.map(
    (code, at) => `<numFmt numFmtId="${FIRST_FORMAT_ID + at}" formatCode="${escaped(code)}"/>`,
  );
  const styles = formats.map((_, at) => `<xf numFmtId="${FIRST_FORMAT_ID + at}" applyNumberFormat="1"/>`);
  return [
    `${XML}<styleSheet ${MAIN}>`,
    codes.length > 0 ? `<numFmts>${codes.join('')}</numFmts>` : '',
    '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>',
    '<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>',
    '<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>',
    `<cellXfs><xf/>${styles.join('')}</cellXfs>`,
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
  ].join('');
}

export function assertFitsSheet(cells: readonly string[], line: number, path: string): void {
  if (line <= MAX_ROWS && cells.every((cell) => cell.length <= MAX_CELL_LENGTH)) return;
  const problem = `a sheet holds at most ${MAX_ROWS} rows, and ${MAX_CELL_LENGTH} characters in a cell`;
  throw new InputError(`${path}, row ${line}`, problem, 'Write a .csv or .jsonl file instead.');
}

/** The bytes of a workbook with one sheet. No cell is a formula. */
export function* xlsxChunks(
  rows: Iterable<Pick<Cells, 'cells' | 'numbers'>>,
  path: string,
): Generator<Uint8Array> {
  const ready: Uint8Array[] = [];
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    ready.push(chunk);
  });
  const part = (name: string) => {
    const file = new ZipDeflate(name);
    zip.add(file);
    return file;
  };
  for (const [name, xml] of Object.entries(FIXED_PARTS)) part(name).push(strToU8(XML + xml), true);
  const sheet = part('xl/worksheets/sheet1.xml');
  sheet.push(strToU8(`${XML}<worksheet ${MAIN}><sheetData>`));
  const formats: string[] = [];
  const styleOf = (format?: string) =>
    format === undefined ? 0 : formats.indexOf(format) + 1 || formats.push(format);
  let line = 0;
  for (const { cells, numbers } of rows) {
    assertFitsSheet(cells, ++line, path);
    const xml = cells.map((text, column) => {
      const [reference, number] = [lettersOf(column) + line, numbers?.[column]];
      if (!number || !Number.isSafeInteger(Math.trunc(number.value))) return cellXml(text, reference);
      return `<c r="${reference}" s="${styleOf(number.format)}"><v>${number.value}</v></c>`;
    });
    sheet.push(strToU8(`<row r="${line}">${xml.join('')}</row>`));
    yield* ready.splice(0);
  }
  sheet.push(strToU8('</sheetData></worksheet>'), true);
  part('xl/styles.xml').push(strToU8(stylesXml(formats)), true);
  zip.end();
  yield* ready;
}
