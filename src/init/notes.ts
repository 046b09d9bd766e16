import { plural } from '../core/format.ts';
import { asText } from '../core/json.ts';
import { shiftByRepeats } from '../measure/sample-warnings.ts';
import { sum } from '../stats/summary.ts';
import type { AnswerKind, Label } from './answer-kind.ts';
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
  if (labels.length === 1) return ['Every row has the same label, so a score would say nothing.'];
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

/** What the user should know about the answers before trusting a score. */
export function answerNotes(answer: AnswerKind, columns: readonly Column[], rows: number): string[] {
  const texts = columns.flatMap(({ values }) => values.map(asText));
  const check = texts.find((text) => ASSERTION.test(text));
  if (check !== undefined)
    return [
      `${listed([check])} looks like a check, but an answer must match all of it. Keep only the right answer in the cell.`,
    ];
  if (answer.kind === 'labels')
    return [
      'A row may have several labels, in any order. An answer is right if it has exactly those.',
      ...labelNotes(answer.labels, rows),
    ];
  if (answer.kind === 'label') return labelNotes(answer.labels, rows);
  const comma = texts.find((text) => DECIMAL_COMMA.test(text.trim()));
  if (comma !== undefined)
    return [
      `${listed([comma])} is compared as written, so an answer with a decimal point is wrong. Write the keys with points.`,
    ];
  if (answer.kind !== 'text') return [];
  return [
    'An answer must match the column but for case and spacing. For free text, use a `judge` rule; for several labels in any order, add `normalize: set`.',
  ];
}

/** `counts` says how often each input occurs. Whether a file is a log is for the user to say. */
export function repeatNotes(counts: readonly number[]): string[] {
  if (shiftByRepeats(counts) === 0) return [];
  const repeats = plural(sum(counts) - counts.length, 'row');
  return [
    `Some inputs recur, and each counts once, which leaves out ${repeats}. If this file is a sample of your traffic, set \`repeats: traffic\` under \`dataset\`, so that accuracy and cost count every request.`,
  ];
}

export function unusedNotes(unused: readonly Column[]): string[] {
  if (unused.length === 0) return [];
  return [
    `The model will not see ${listed(unused.map(({ name }) => name))}. If it needs one, add it to --input.`,
  ];
}
