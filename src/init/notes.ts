import { asText } from '../core/json.ts';
import type { AnswerKind, Column, Label } from './profile.ts';

/** A label on one row stands out when the average label has this many. */
const COMMON_LABEL_ROWS = 10;
const DECIMAL_COMMA = /^-?[\d.]*\d,\d{1,2}$/;

const listed = (texts: readonly string[]) =>
  texts
    .slice(0, 10)
    .map((text) => JSON.stringify(text))
    .join(', ');

function labelNotes(labels: readonly Label[], rows: number): string[] {
  if (labels.length === 1) return ['Every row has the same label, so a score would say nothing.'];
  const texts = labels.map(({ text }) => text);
  const known = new Set(texts.map((text) => text.toLowerCase()));
  const isKnown = (text: string) => known.has(text.trim().toLowerCase());
  const combined = texts.filter((text) => /[,;|]/.test(text) && text.split(/[,;|]/).every(isKnown));
  const spelledOut = texts.filter((text) => /^(yes|no|true|false)$/i.test(text) && isKnown(text.charAt(0)));
  const rare = labels.filter(({ count }) => count === 1 && rows >= COMMON_LABEL_ROWS * labels.length);
  return [
    combined.length > 0 &&
      `Some labels combine others, such as ${listed(combined.slice(0, 1))}. For several labels in any order, add \`normalize: set\`, remove the \`one_of\` rule, and list the single labels in the prompt.`,
    spelledOut.length > 0 &&
      `${listed(spelledOut)} and their first letters count as different labels. Use one spelling.`,
    rare.length > 0 &&
      `These labels are on one row each and may be typos: ${listed(rare.map(({ text }) => text))}.`,
  ].filter((note) => note !== false);
}

/** What the user should know about the answers before trusting a score. */
export function answerNotes(answer: AnswerKind, columns: readonly Column[], rows: number): string[] {
  if (answer.kind === 'label') return labelNotes(answer.labels, rows);
  const comma = columns
    .flatMap(({ values }) => values.map(asText))
    .find((text) => DECIMAL_COMMA.test(text.trim()));
  if (comma !== undefined)
    return [
      `${listed([comma])} is compared as written, so an answer with a decimal point is wrong. Write the keys with points.`,
    ];
  if (answer.kind !== 'text') return [];
  return [
    'An answer must match the column but for case and spacing. For free text, use a `judge` rule; for several labels in any order, add `normalize: set`.',
  ];
}
