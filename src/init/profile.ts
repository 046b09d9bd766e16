import { asText, isRecord, type Json, type JsonObject, own } from '../core/json.ts';
import { wholeJson } from '../domain/answer/find-json.ts';
import { NORMALIZERS } from '../domain/answer/normalize.ts';

/** What a column holds, as far as guessing its role needs. */
export interface Column {
  name: string;
  /** The lower-case words of its name: `ticketId` has `ticket` and `id`. */
  words: string[];
  /** Its values that are not blank. */
  values: Json[];
  distinct: number;
  meanLength: number;
}

export interface Label {
  text: string;
  count: number;
}

export type AnswerKind =
  | { kind: 'label'; column: string; labels: Label[] }
  | { kind: 'number' | 'text'; column: string }
  /** `column` holds a JSON object. Without it, each key is a column. */
  | { kind: 'fields'; column?: string; keys: string[] };

const MAX_LABELS = 300;
const MAX_NUMERIC_LABELS = 12;
const MAX_LABEL_LENGTH = 100;
/** A plain number, or a worked solution that ends in `#### number`. `007` is a code, not a number. */
const NUMBER = /(^|\n####)\s*-?(0|[1-9][\d,]*)(\.\d+)?\s*$/;

export function profileColumns(rows: readonly JsonObject[]): Column[] {
  const names = new Set(rows.flatMap((row) => Object.keys(row)));
  return [...names].map((name) => {
    const values = rows.map((row) => (own(row, name) ?? '') as Json).filter((value) => asText(value).trim());
    const texts = values.map(asText);
    const spaced = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2');
    return {
      name,
      words: spaced.toLowerCase().match(/\p{L}+/gu) ?? [],
      values,
      distinct: new Set(texts).size,
      meanLength: texts.reduce((sum, text) => sum + text.length, 0) / Math.max(1, texts.length),
    };
  });
}

/** One label for each group of spellings that count as the same answer, in its commonest spelling. */
function labelsOf(texts: readonly string[]): Label[] {
  const spellings = new Map<string, number>();
  for (const text of texts) spellings.set(text, (spellings.get(text) ?? 0) + 1);
  const labels = new Map<string, Label>();
  for (const [text, count] of [...spellings].sort((a, b) => b[1] - a[1])) {
    const key = NORMALIZERS.text(text);
    const label = labels.get(key) ?? { text, count: 0 };
    labels.set(key, { ...label, count: label.count + count });
  }
  return [...labels.values()].sort((a, b) => a.text.localeCompare(b.text, 'en', { numeric: true }));
}

export function answerKindOf({ name: column, values }: Column): AnswerKind {
  const parsed = values.map((value) => (typeof value === 'string' ? wholeJson(value.trim()) : value));
  if (parsed.every(isRecord) && parsed.some((object) => Object.keys(object ?? {}).length > 0)) {
    return {
      kind: 'fields',
      column,
      keys: [...new Set(parsed.flatMap((object) => Object.keys(object ?? {})))],
    };
  }
  const texts = values.map((value) => asText(value).trim());
  const numeric = texts.every((text) => NUMBER.test(text));
  const short = texts.every(
    (text) => text.length <= MAX_LABEL_LENGTH && !text.includes('\n') && !wholeJson(text),
  );
  const labels = short ? labelsOf(texts) : [];
  const most = Math.min(numeric ? MAX_NUMERIC_LABELS : MAX_LABELS, 0.75 * texts.length);
  if (short && labels.length <= most) return { kind: 'label', column, labels };
  return { kind: numeric ? 'number' : 'text', column };
}
