import { asText, isRecord, type Json } from '../core/json.ts';
import { wholeJson } from '../domain/answer/find-json.ts';
import { membersOf, NORMALIZERS } from '../domain/answer/normalize.ts';
import { countsOf } from '../stats/summary.ts';
import { countsBy } from './counts.ts';
import type { Column } from './profile.ts';

export interface Label {
  text: string;
  count: number;
}

export type AnswerKind =
  /** One label, or any number of them. `field` is set if they are a field of a JSON answer. */
  | { kind: 'label' | 'labels'; column: string; labels: Label[]; field?: string }
  | { kind: 'number' | 'text'; column: string }
  /** `column` holds a JSON object. Without it, each key is a column. */
  | { kind: 'fields'; column?: string; keys: string[] };

const MAX_LABELS = 300;
const MAX_NUMERIC_LABELS = 12;
const MAX_LABEL_LENGTH = 100;
/** A plain number, or a worked solution that ends in `#### number`. `007` is a code, not a number. */
const NUMBER = /(^|\n####)\s*-?(0|[1-9][\d,]*)(\.\d+)?\s*$/;
const GROUPED_NUMBER = /^-?\d{1,3}(,\d{3})+(\.\d+)?$/;

/** One label for each group of spellings that count as the same answer, in its commonest spelling. */
function labelsOf(texts: readonly string[]): Label[] {
  const labels = new Map<string, Label>();
  for (const [text, count] of countsBy(texts, String)) {
    const key = NORMALIZERS.text(text);
    const label = labels.get(key) ?? { text, count: 0 };
    labels.set(key, { ...label, count: label.count + count });
  }
  return [...labels.values()].sort((a, b) => a.text.localeCompare(b.text, 'en', { numeric: true }));
}

export const isShort = (text: string) =>
  text.length <= MAX_LABEL_LENGTH && !text.includes('\n') && !wholeJson(text);

/**
 * The labels of cells that each hold several. A label comes back in other company, which neither the parts of
 * `Fees, charges` nor the accepted spellings of one answer do.
 */
function severalLabelsOf(texts: readonly string[]): Label[] | undefined {
  if (texts.some((text) => GROUPED_NUMBER.test(text) || text.length > 10 * MAX_LABEL_LENGTH))
    return undefined;
  const split = (text: string) =>
    membersOf(text)
      .map((member) => member.trim())
      .filter(Boolean);
  const cells = [...new Set(texts)].map(split);
  const combined = cells.filter((members) => members.length > 1).flat();
  const company = countsOf(cells.flat().map((member) => member.toLowerCase()));
  const recurring = combined.filter((member) => (company.get(member.toLowerCase()) ?? 0) > 1);
  if (recurring.length <= 0.8 * combined.length || company.size > MAX_LABELS) return undefined;
  return combined.every(isShort) ? labelsOf(texts.flatMap(split)) : undefined;
}

export function answerKindOf({ name: column, values }: Pick<Column, 'name' | 'values'>): AnswerKind {
  const parsed = values.map((value): Json | undefined =>
    typeof value === 'string' ? wholeJson(value.trim()) : value,
  );
  if (parsed.every(isRecord) && parsed.some((object) => Object.keys(object ?? {}).length > 0)) {
    return {
      kind: 'fields',
      column,
      keys: [...new Set(parsed.flatMap((object) => Object.keys(object ?? {})))],
    };
  }
  const texts = values.map((value) => asText(value).trim());
  const several = severalLabelsOf(texts);
  if (several) return { kind: 'labels', column, labels: several };
  const numeric = texts.every((text) => NUMBER.test(text));
  const short = texts.every(isShort);
  const labels = short ? labelsOf(texts) : [];
  const most = Math.min(numeric ? MAX_NUMERIC_LABELS : MAX_LABELS, 0.75 * texts.length);
  if (short && labels.length <= most) return { kind: 'label', column, labels };
  return { kind: numeric ? 'number' : 'text', column };
}

/** The answer with these labels, if any are given, in place of those that were found. */
export function withLabels(answer: AnswerKind, texts: readonly string[] | undefined): AnswerKind {
  if (!texts || answer.column === undefined) return answer;
  const found = 'labels' in answer ? answer : { kind: 'label' as const, column: answer.column, labels: [] };
  const counts = new Map(found.labels.map(({ text, count }) => [NORMALIZERS.text(text), count]));
  return {
    ...found,
    labels: texts.map((text) => ({ text, count: counts.get(NORMALIZERS.text(text)) ?? 0 })),
  };
}

export const labelsIn = (answer: AnswerKind): string[] | undefined =>
  'labels' in answer ? answer.labels.map((label) => label.text) : undefined;
