import { asText } from '../core/json.ts';
import { timeOf } from '../domain/times.ts';
import { type AnswerKind, isShort, type Label } from './answer-kind.ts';
import { GROUP_WORDS, hasAny } from './names.ts';
import type { Column } from './profile.ts';

/** A label on one row stands out when the average label has this many. */
const COMMON_LABEL_ROWS = 10;
const DECIMAL_COMMA = /^-?[\d.]*\d,\d{1,2}$/;

/** As test sheets write a check, such as `contains:Paris`. */
const ASSERTION =
  /^(not-)?(i?contains[\w-]*|equals|regex|starts-with|similar|llm-rubric|javascript|python)(\([\d.]+\))?:/;

export const listed = (texts: readonly string[]) =>
  texts
    .slice(0, 10)
    .map((text) => JSON.stringify(text))
    .join(', ');

function labelNotes(labels: readonly Label[], rows: number): string[] {
  const texts = labels.map(({ text }) => text);
  const known = new Set(texts.map((text) => text.toLowerCase()));
  const isKnown = (text: string) => known.has(text.trim().toLowerCase());
  const spelledOut = texts.filter((text) => /^(yes|no|true|false)$/i.test(text) && isKnown(text.charAt(0)));
  const rare = labels.filter(({ count }) => count === 1 && rows >= COMMON_LABEL_ROWS * labels.length);
  return [
    spelledOut.length > 0 &&
      `${listed(spelledOut)} and their first letters count as different labels. Use one spelling.`,
    rare.length > 0 &&
      `These labels are on one row each and may be typos: ${listed(rare.map(({ text }) => text))}.`,
  ].filter((note) => note !== false);
}

/** Whether there are many more different answers than words in them, as when tags are joined by spaces. */
function areJoined(texts: readonly string[]): boolean {
  const distinct = [...new Set(texts.map((text) => text.trim().toLowerCase()))];
  const words = new Set(distinct.flatMap((text) => text.split(/[\s/+&]+/)));
  return (
    distinct.length >= 1.5 * words.size && distinct.every((text) => isShort(text) && /^\p{L}{2}/u.test(text))
  );
}

/** Why the rules that were chosen may not be those that the answers need. */
export function answerDoubts(answer: AnswerKind, columns: readonly Column[]): string[] {
  const texts = columns.flatMap(({ values }) => values.map(asText));
  const check = texts.find((text) => ASSERTION.test(text));
  const comma = 'labels' in answer ? undefined : texts.find((text) => DECIMAL_COMMA.test(text.trim()));
  return [
    check !== undefined &&
      `${listed([check])} looks like a check, but an answer must match all of it. Keep only the right answer in the cell.`,
    comma !== undefined &&
      `${listed([comma])} is compared as written, so an answer with a decimal point is wrong. Write the keys with points.`,
    'labels' in answer &&
      answer.labels.length === 1 &&
      'Every row has the same label, so a score would say nothing.',
    (answer.kind === 'label' || answer.kind === 'text') &&
      areJoined(texts) &&
      'Each answer counts as one label, but the same words recur in many. If a cell holds several labels, put semicolons between them.',
  ].filter((doubt) => doubt !== false);
}

/** What the user should know about the answers before trusting a score. */
export function answerNotes(answer: AnswerKind, rows: number): string[] {
  if (answer.kind === 'labels')
    return [
      'A row may have several labels, in any order. An answer is right if it has exactly those. For a row with none, write [].',
      ...labelNotes(answer.labels, rows),
    ];
  if (answer.kind === 'label') return labelNotes(answer.labels, rows);
  if (answer.kind !== 'text') return [];
  return [
    'An answer must match the column but for case and spacing. For free text, use a `judge` rule; for several labels in any order, add `normalize: set`.',
  ];
}

/** Which of the columns that are neither input nor answer could say whom a certificate describes. */
export function samplingNotes(others: readonly Column[]): string[] {
  const varied = others.filter(
    ({ distinct, values, texts }) => distinct > 1 && values.length === texts.length,
  );
  const group = varied.find(
    ({ pathWords, distinct, texts }) => hasAny(pathWords, GROUP_WORDS) && distinct < 0.9 * texts.length,
  );
  const isDate = (text: string) =>
    Number.isNaN(Number(text)) && (timeOf(text, 'day first') ?? timeOf(text, 'month first')) !== undefined;
  const time = varied.find(({ texts }) => texts.every(isDate));
  return [
    group &&
      `Rows with the same "${group.name}" may resemble each other. To certify for new ones, set \`group: ${group.name}\` under \`dataset\`.`,
    time && `The rows are dated. To certify on the newest, set \`time: ${time.name}\` under \`dataset\`.`,
  ].filter((note) => note !== undefined);
}

export function unusedNotes(unused: readonly Column[]): string[] {
  if (unused.length === 0) return [];
  return [
    `The model will not see ${listed(unused.map(({ name }) => name))}. If it needs one, add it to --input.`,
  ];
}
