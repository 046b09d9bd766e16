import { html } from 'hono/html';

/** HTML that is safe to place. Every other value that goes into an `html` template is escaped. */
export type Markup = ReturnType<typeof html>;
type Content = Markup | string | false | undefined | Content[];

export interface Column<Row> {
  heading: string;
  cell: (row: Row) => Content;
  /** `detail` is a number that a narrow screen leaves out. Defaults to `number`. */
  kind?: 'text' | 'number' | 'detail' | 'plot';
}

/** Long text loses its middle, since a prompt's end and a reply's end matter most. */
export function clip(text: string, length: number): string {
  const visible = (part: string) => part.replace(/[^\P{Cc}\n\r\t]|\p{Cs}/gu, '\uFFFD');
  if (text.length <= length) return visible(text);
  const half = Math.floor((length - 1) / 2);
  return `${visible(text.slice(0, half))}…${visible(text.slice(-half))}`;
}

/** A model's name at the start keeps its spelling. */
export function sentenceCase(text: string): string {
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}

/** A coordinate as a share of the drawing's width, so that a plot stretches and its text does not. */
export function across(percent: number): string {
  return `${percent.toFixed(2)}%`;
}

export function table<Row>(
  rows: readonly Row[],
  wanted: readonly (Column<Row> | false)[],
  isMarked: (row: Row) => boolean = () => false,
): Markup {
  const columns = wanted.filter((column) => column !== false);
  const headings = columns.map(
    ({ heading, kind = 'number' }) => html`<th scope="col" class="${kind}">${heading}</th>`,
  );
  const cells = (row: Row) =>
    columns.map(({ cell, kind = 'number' }) => html`<td class="${kind}">${cell(row)}</td>`);
  const lines = rows.map((row) => html`<tr${isMarked(row) && html` class="marked"`}>${cells(row)}</tr>\n`);
  return html`<div class="scroll"><table><thead><tr>${headings}</tr></thead><tbody>${lines}</tbody></table></div>`;
}

/** Every section says which rows its figures come from. */
export function section(id: string, title: string, source: string, ...content: Content[]): Markup {
  return html`<section id="${id}"><header><h2>${title}</h2><span class="source">${source}</span></header>
${content}</section>\n`;
}

export function paragraph(...sentences: (string | false)[]): Markup {
  return html`<p>${sentences.filter(Boolean).join(' ')}</p>\n`;
}

export function tile(label: string, value: string, detail: string): Markup {
  return html`<div><dt>${label}</dt><dd><strong>${value}</strong>${detail}</dd></div>`;
}
