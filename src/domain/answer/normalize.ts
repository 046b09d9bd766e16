import { VerifierError } from '../../core/errors.ts';
import { asText, canonicalJson, type Json } from '../../core/json.ts';
import { nonJsonIn } from '../plain-json.ts';
import { composed, folded, isAscii } from '../unicode.ts';
import { guarded } from '../user-functions.ts';
import { afterAnswerMarker } from './clean.ts';
import { embeddedJson, wholeJson } from './find-json.ts';
import { canonicalMath } from './math.ts';
import { canonicalNumber, figuresIn } from './numbers.ts';
import { canonicalPython } from './python.ts';

export type Normalizer = (text: string) => string;

const WRAPPERS = [
  ['**', '**'],
  ['*', '*'],
  ['`', '`'],
  ['"', '"'],
  ["'", "'"],
  ['“', '”'],
  ['‘', '’'],
  ['「', '」'],
  ['\\boxed{', '}'],
  ['', '.'],
  ['', '。'],
] as const;
const MAX_WRAPPERS = 8;

/** Takes off surrounding emphasis and quotes, and a final full stop, but never the whole text. */
function unwrapped(text: string): string {
  let result = text.trim();
  for (let round = 0; round < MAX_WRAPPERS; round++) {
    const wrapper = WRAPPERS.find(([open, close]) => result.endsWith(close) && result.startsWith(open));
    const inner = wrapper && result.slice(wrapper[0].length, -wrapper[1].length).trim();
    if (!inner || result.endsWith('..')) break;
    result = inner;
  }
  return result;
}

const ALREADY_PLAIN = /^(?:[a-z_]+|[1-9]\d*)$/;
/** `007`, `+44` and `1e5` are more often codes than numbers. */
const CODE_LIKE = /^-?0\d|^\+|e\d/i;

/** JSON of equal content, in whatever normal form, gives equal text. */
export function plainJson(value: Json): string {
  const text = canonicalJson(value);
  return isAscii(text) ? text : canonicalJson(composed(value));
}

function plainText(text: string): string {
  if (ALREADY_PLAIN.test(text)) return text;
  const whole = wholeJson(text);
  if (whole) return plainJson(whole);
  const outer = unwrapped(folded(text));
  const marked = wholeJson(outer) ? undefined : afterAnswerMarker(outer);
  const core = marked === undefined ? outer : unwrapped(marked);
  const json = wholeJson(core);
  if (json) return plainJson(json);
  const number = CODE_LIKE.test(core) ? undefined : canonicalNumber(core);
  return number ?? core.toLowerCase().replace(/\s+/g, ' ').replaceAll('’', "'").replaceAll('\\_', '_');
}

/** In accounts this is a negative amount, and elsewhere a positive one. */
const BRACKETED_AMOUNT = /^\(\p{Sc}?[\d.,]+\)$/u;

/** The first figure after an answer marker, or else the last in the text. */
export function figureOf(given: string): string | undefined {
  const text = folded(given).trim();
  if (BRACKETED_AMOUNT.test(text)) return text;
  return figuresIn(afterAnswerMarker(text) ?? '')[0] ?? figuresIn(text).at(-1);
}

const isEmpty = (text: string) => text.trim() === '';

const BOLD_LIST = /^\*\*([^*]+)\*\*\.?$/;
const BRACKETED_LIST = /^\[([^[\]]+)\]\.?$/;

/** The members of a JSON array, a Python list, or a list in words. */
export function membersOf(text: string): string[] {
  const list = (afterAnswerMarker(text) ?? text).trim().replace(BOLD_LIST, '$1');
  const json = wholeJson(text) ?? wholeJson(canonicalPython(list) ?? '') ?? embeddedJson(list, true);
  if (Array.isArray(json)) return json.map(asText);
  const members = list.replace(BRACKETED_LIST, '$1').split(/[,;|\n，、]/);
  return members.every(isEmpty) ? [list] : members;
}

/** Blank text is no answer, and so differs from the empty set. */
function setText(text: string): string {
  if (isEmpty(text)) return '';
  const keys = membersOf(text.trim())
    .filter((member) => !isEmpty(member))
    .map(plainText);
  return JSON.stringify([...new Set(keys)].sort());
}

function jsonText(text: string): string {
  const trimmed = text.trim();
  const json = wholeJson(trimmed) ?? embeddedJson(trimmed, true);
  return json ? canonicalJson(json) : trimmed;
}

function pythonText(text: string): string {
  const literal = (afterAnswerMarker(text) ?? text).trim().replace(/^`([^`]+)`\.?$/, '$1');
  return canonicalPython(text) ?? canonicalPython(literal) ?? text.trim();
}

export const NORMALIZERS = {
  exact: (text) => text,
  trim: (text) => text.trim(),
  lowercase: (text) => folded(text).trim().toLowerCase(),
  text: plainText,
  number: (text) => figureOf(text) ?? plainText(text),
  set: setText,
  json: jsonText,
  python: pythonText,
  math: (text) => canonicalMath(folded(text)),
} satisfies Record<string, Normalizer>;

/** Keeps the last match's first group. Text that does not match stays whole, so a key needs no marker. */
export function extractor(pattern: RegExp): Normalizer {
  return (text) => {
    const match = [...text.matchAll(pattern)].at(-1);
    return match ? (match[1] ?? match[0]).trim() : text;
  };
}

export function userNormalizer(normalize: (text: string) => unknown): Normalizer {
  return (text) => {
    const key = guarded('The `normalize` function', () => normalize(text));
    const fault = nonJsonIn(key);
    if (fault) {
      throw new VerifierError(
        `The \`normalize\` function must return text or JSON, and not be async, but it gave ${fault}. Return a sorted array for a set, text for a date, and the text itself where it cannot be read.`,
      );
    }
    return typeof key === 'object' ? canonicalJson(key) : String(key);
  };
}
