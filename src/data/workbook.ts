import { posix } from 'node:path';
import { unzipSync } from 'fflate';
import { format, getFormatInfo } from 'numfmt';
import { SaxesParser } from 'saxes';
import { InputError } from '../core/errors.ts';
import { type Cells, isBlank, type StoredNumber } from './cells.ts';
import { MAX_COLUMNS, MAX_DEPTH, MAX_WHOLE_SIZE, MB } from './limits.ts';

export interface Sheet {
  name: string;
  /** The rows that are not blank, each cell as the text that the sheet shows. */
  rows(): Generator<Cells>;
}

interface XmlElement {
  name: string;
  attributes: Record<string, string>;
  children: XmlElement[];
  text: string;
}

/** The number formats that a workbook may use without defining them. Dates that follow the locale are ISO. */
const BUILT_IN_FORMATS: Record<number, string> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  14: 'yyyy-mm-dd',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: 'yyyy-mm-dd h:mm',
  37: '#,##0 ;(#,##0)',
  38: '#,##0 ;(#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;(#,##0.00)',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  // The dates of Chinese, Japanese and Korean editions.
  ...Object.fromEntries([27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58].map((id) => [id, 'yyyy-mm-dd'])),
};
const DAYS_FROM_1900_TO_1904 = 1462;
const XML_CHUNK = 64 * 1024;

/** Streams each element called `wanted` (under any namespace prefix), with its descendants. */
function* elements(xml: Uint8Array | undefined, wanted: string): Generator<XmlElement> {
  if (!xml) return;
  const parser = new SaxesParser();
  const open: XmlElement[] = [];
  const found: XmlElement[] = [];
  const addText = (text: string) => {
    const element = open.at(-1);
    if (element) element.text += text;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', (tag) => {
    const name = tag.name.slice(tag.name.indexOf(':') + 1);
    if (open.length === 0 && name !== wanted) return;
    if (open.length > MAX_DEPTH) throw new Error('its XML nests too deeply');
    const element = { name, attributes: tag.attributes, children: [], text: '' };
    open.at(-1)?.children.push(element);
    open.push(element);
  });
  parser.on('closetag', () => {
    const element = open.pop();
    if (element && open.length === 0) found.push(element);
  });
  const decoder = new TextDecoder();
  for (let at = 0; at < xml.length; at += XML_CHUNK) {
    parser.write(decoder.decode(xml.subarray(at, at + XML_CHUNK), { stream: true }));
    yield* found.splice(0);
  }
  parser.close();
}

/** The text of a string, joined from its styled runs and without phonetic guides. */
function stringOf(element: XmlElement): string {
  if (element.name === 'rPh') return '';
  if (element.name !== 't') return element.children.map(stringOf).join('');
  return element.text
    .replace(/_x([0-9A-F]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\r\n?/g, '\n');
}

/** The number format of each cell style; nothing stands for General. */
function numberFormats(styles: Uint8Array | undefined): (string | undefined)[] {
  const custom = new Map(
    Array.from(elements(styles, 'numFmt'), ({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
  );
  const [cellStyles] = elements(styles, 'cellXfs');
  return (cellStyles?.children ?? []).map(({ attributes: { numFmtId } }) => {
    const pattern = custom.get(numFmtId) ?? BUILT_IN_FORMATS[Number(numFmtId)];
    return pattern?.toLowerCase() === 'general' ? undefined : pattern;
  });
}

/** The text that a cell shows, and the number behind it if it holds one. */
type Content = [text: string, number?: StoredNumber];

function numberContent(stored: string, pattern: string | undefined, from1904: boolean): Content {
  const isDate = from1904 && pattern !== undefined && getFormatInfo(pattern).type.startsWith('date');
  const value = Number(stored) + (isDate ? DAYS_FROM_1900_TO_1904 : 0);
  if (pattern === undefined)
    return [/^-?\d+$/.test(stored) ? stored : String(Number(value.toPrecision(15))), { value }];
  return [format(pattern, value, { throws: false, nbsp: false }).trim(), { value, format: pattern }];
}

/** `A1` is in column 0 and `AB7` in column 27. */
function columnOf(reference: string): number {
  const letters = [...reference.replace(/\d+$/, '')];
  return letters.reduce((column, letter) => column * 26 + letter.charCodeAt(0) - 64, 0) - 1;
}

/** An error such as `#N/A`, or a formula that was never calculated. One that gave empty text has the type `str`. */
function lacksResult({ attributes, children }: XmlElement, text: string): boolean {
  if (attributes.t === 'e') return true;
  return text === '' && attributes.t !== 'str' && children.some((child) => child.name === 'f');
}

function* sheetRows(xml: Uint8Array | undefined, contentOf: (cell: XmlElement) => Content): Generator<Cells> {
  let line = 0;
  for (const row of elements(xml, 'row')) {
    line = Number(row.attributes.r ?? line + 1);
    const cells: string[] = [];
    const uncalculated: number[] = [];
    const numbers: StoredNumber[] = [];
    let column = -1;
    for (const cell of row.children) {
      column = cell.attributes.r ? columnOf(cell.attributes.r) : column + 1;
      if (column >= MAX_COLUMNS) throw new Error(`row ${line} has more than ${MAX_COLUMNS} columns`);
      const [text, number] = contentOf(cell);
      if (number) numbers[column] = number;
      if (text !== '') cells[column] = text;
      if (lacksResult(cell, text)) uncalculated.push(column);
    }
    const filled = Array.from(cells, (cell) => cell ?? '');
    if (!isBlank(filled) || uncalculated.length > 0)
      yield { cells: filled, line, lastLine: line, uncalculated, numbers };
  }
}

export function workbookTooLarge(name: string): InputError {
  const problem = `a workbook may be at most ${MAX_WHOLE_SIZE / MB} MB once unpacked`;
  return new InputError(name, problem, 'Save the sheet as CSV, which has no limit.');
}

/** The sizes that the archive declares can be trusted as a limit: no part is unpacked beyond its own. */
function unzipParts(zip: Uint8Array, name: string): Map<string, Uint8Array> {
  let size = 0;
  const parts = unzipSync(zip, {
    filter: (part) => {
      if (!/^xl\/.*\.(xml|rels)$/.test(part.name)) return false;
      size += Math.max(part.size, part.originalSize);
      if (size > MAX_WHOLE_SIZE) throw workbookTooLarge(name);
      return true;
    },
  });
  if (!parts['xl/workbook.xml']) {
    throw new InputError(
      name,
      'this is a zip archive, but no xlsx workbook',
      'Save the data as CSV or xlsx.',
    );
  }
  return new Map(Object.entries(parts));
}

/** The visible sheets of an xlsx file. */
export function openWorkbook(zip: Uint8Array, name: string): Sheet[] {
  const parts = unzipParts(zip, name);
  const workbook = parts.get('xl/workbook.xml');
  const links = [...elements(parts.get('xl/_rels/workbook.xml.rels'), 'Relationship')];
  const linked = (matches: (link: Record<string, string>) => boolean | undefined) => {
    const target = links.find((link) => matches(link.attributes))?.attributes.Target;
    return parts.get(posix.resolve('/xl', target ?? '').slice(1));
  };
  const sharedStrings = linked((link) => link.Type?.endsWith('/sharedStrings'));
  const strings = Array.from(elements(sharedStrings, 'si'), stringOf);
  const formats = numberFormats(linked((link) => link.Type?.endsWith('/styles')));
  const [settings] = elements(workbook, 'workbookPr');
  const from1904 = ['1', 'true'].includes(settings?.attributes.date1904 ?? '');

  const contentOf = (cell: XmlElement): Content => {
    const { t: type = 'n', s: style = 0 } = cell.attributes;
    if (type === 'inlineStr') return [stringOf(cell)];
    const stored = cell.children.find((child) => child.name === 'v')?.text ?? '';
    if (stored === '') return [''];
    if (type === 's') return [strings[Number(stored)] ?? ''];
    if (type === 'b') return [stored === '1' ? 'TRUE' : 'FALSE'];
    return type === 'n' ? numberContent(stored, formats[Number(style)], from1904) : [stored];
  };
  return [...elements(workbook, 'sheet')]
    .filter(({ attributes }) => (attributes.state ?? 'visible') === 'visible')
    .map(({ attributes }) => {
      const [, id] = Object.entries(attributes).find(([key]) => key.endsWith(':id')) ?? [];
      const xml = linked((link) => link.Id === id);
      return { name: attributes.name ?? '', rows: () => sheetRows(xml, contentOf) };
    });
}
