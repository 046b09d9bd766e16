import { messageOf, VerifierError } from '../../core/errors.ts';
import { canonicalJson } from '../../core/json.ts';
import { afterAnswerMarker } from './clean.ts';
import { embeddedJson, wholeJson } from './find-json.ts';
import { canonicalMath } from './math.ts';
import { canonicalNumber, numbersIn } from './numbers.ts';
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
  ['\\boxed{', '}'],
  ['', '.'],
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

function plainText(text: string): string {
  if (ALREADY_PLAIN.test(text)) return text;
  const outer = unwrapped(text);
  const marked = wholeJson(outer) ? undefined : afterAnswerMarker(outer);
  const core = marked === undefined ? outer : unwrapped(marked);
  const json = wholeJson(core);
  if (json) return canonicalJson(json);
  const number = CODE_LIKE.test(core) ? undefined : canonicalNumber(core);
  return number ?? core.normalize().toLowerCase().replace(/\s+/g, ' ');
}

/** The first number after an answer marker, or else the last in the text. */
export function numberOf(text: string): string | undefined {
  return numbersIn(afterAnswerMarker(text) ?? '')[0] ?? numbersIn(text).at(-1);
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
  lowercase: (text) => text.trim().toLowerCase(),
  text: plainText,
  number: (text) => numberOf(text) ?? plainText(text),
  json: jsonText,
  python: pythonText,
  math: canonicalMath,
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
    let key: unknown;
    try {
      key = normalize(text);
    } catch (cause) {
      throw new VerifierError(`The \`normalize\` function threw: ${messageOf(cause)}`, { cause });
    }
    if (key === undefined || key instanceof Promise) {
      throw new VerifierError('The `normalize` function must return text or JSON, and not be async.');
    }
    return typeof key === 'object' ? canonicalJson(key) : String(key);
  };
}
