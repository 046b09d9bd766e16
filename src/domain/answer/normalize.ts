import { VerifierError } from '../../core/errors.ts';
import { asText, canonicalJson, type Json } from '../../core/json.ts';
import { nonJsonIn } from '../plain-json.ts';
import { composed, folded, isAscii } from '../unicode.ts';
import { guarded } from '../user-functions.ts';
import { embeddedJson, nearJson, wholeJson } from './find-json.ts';
import { findFigure } from './find-number.ts';
import { bareOption } from './labels.ts';
import { lastMarked, markedPart, unwrapped } from './marks.ts';
import { findMath, readMath } from './math.ts';
import { canonicalNumber } from './numbers.ts';
import { canonicalPython } from './python.ts';

/** One step of `normalize`. */
export interface Step {
  /** The part of a text that is the answer. This is what the user gets. */
  find(text: string): string;
  /** One spelling for all answers of equal value. */
  spell(found: string): string;
}

const ALREADY_PLAIN = /^(?:[a-z_]+|[1-9]\d*)$/;
/** `007`, `+44` and `1e5` are more often codes than numbers, and `3.10` may be a version. */
const CODE_LIKE = /^-?0\d|^\+|e\d|\.0*[1-9]\d*0$/i;

/** JSON of equal content, in whatever normal form, gives equal text. */
export function plainJson(value: Json): string {
  const text = canonicalJson(value);
  return isAscii(text) ? text : canonicalJson(composed(value));
}

function findText(text: string): string {
  if (ALREADY_PLAIN.test(text)) return text;
  const outer = unwrapped(text);
  return wholeJson(outer) ? outer : unwrapped(markedPart(outer));
}

export function plainText(text: string): string {
  if (ALREADY_PLAIN.test(text)) return text;
  const json = wholeJson(text) ?? nearJson(text);
  if (json) return plainJson(json);
  const core = bareOption(unwrapped(folded(text)).replace(/(?<=\p{L})\.$/u, ''));
  const number = CODE_LIKE.test(core) ? undefined : canonicalNumber(core);
  return number ?? core.toLowerCase().replace(/\s+/g, ' ').replaceAll('’', "'").replaceAll('\\_', '_');
}

const isEmpty = (text: string) => text.trim() === '';

const BOLD_LIST = /^\*\*([^*]+)\*\*\.?$/;
const BRACKETED_LIST = /^(?:\[([^[\]]+)\]|\{([^{}:]+)\})\.?$/;
const PYTHON_TUPLE_OR_SET = /^[({](['"].*)[)}]$/s;
/** A list is cut at the first of these that it has, so a comma may be part of a member: `Doe, Jo; Roe, Al`. */
const SEPARATORS = [/[,;]?[ \r]{0,8}\n/, /[;；|]/];
/** Where spaces follow the commas between members, one between digits groups them: `1,200, 5`. */
const commaIn = (list: string) => (list.includes(', ') ? /,(?!\d{3}(?!\d))|(?<!\d),|[，、]/ : /[,，、]/);
const BULLET = /^\s*[-*•] /;

function findList(text: string): string {
  const marked = /\n\r?\n[-*•] /.test(text) ? (lastMarked(text) ?? text) : markedPart(text);
  return wholeJson(text) ? text : marked.trim().replace(BOLD_LIST, '$1');
}

/** Joins the neighbours that together are one label, longest first. */
function rejoined(pieces: string[], isLabel: (text: string) => boolean): string[] {
  const members: string[] = [];
  for (let from = 0; from < pieces.length; ) {
    const joined = (count: number) => pieces.slice(from, from + count).join(', ');
    const count = [5, 4, 3, 2].find((size) => isLabel(joined(size))) ?? 1;
    members.push(joined(count));
    from += count;
  }
  return members;
}

/** The members of a JSON array, a Python list, tuple or set, or a list in words. */
export function membersOf(list: string, isLabel?: (text: string) => boolean): string[] {
  const python = list.replace(PYTHON_TUPLE_OR_SET, '[$1]');
  const json = wholeJson(list) ?? wholeJson(canonicalPython(python) ?? '') ?? embeddedJson(list, true);
  if (Array.isArray(json)) return json.map(asText).filter((member) => !isEmpty(member));
  const words = list.replace(BRACKETED_LIST, '$1$2').replace(/;$/, '');
  const pieces = words
    .split(SEPARATORS.find((separator) => separator.test(words)) ?? commaIn(words))
    .map((piece) => piece.replace(BULLET, '').trim())
    .filter((piece) => piece !== '');
  if (pieces.length === 0) return [list];
  return isLabel ? rejoined(pieces, isLabel) : pieces;
}

/** Blank text is no answer, and so differs from the empty set. */
export function setStep(keyOfMember: (text: string) => string, isLabel?: (text: string) => boolean): Step {
  return {
    find: findList,
    spell: (list) =>
      isEmpty(list) ? '' : JSON.stringify([...new Set(membersOf(list, isLabel).map(keyOfMember))].sort()),
  };
}

function findJson(text: string): string {
  const stated = text.trim();
  const json = wholeJson(stated) ?? embeddedJson(stated, true);
  return json ? JSON.stringify(json) : stated;
}

function findPython(text: string): string {
  const literal = (lastMarked(text) ?? text).trim().replace(/^`([^`]+)`\.?$/, '$1');
  const isInside = literal !== text && canonicalPython(text) === undefined;
  return isInside && canonicalPython(literal) !== undefined ? literal : text.trim();
}

function findNumber(text: string): string {
  if (/^[1-9]\d*$/.test(text)) return text;
  const figure = findFigure(text);
  return figure ? (figure.number ?? figure.written) : findText(text);
}

const unchanged = (text: string) => text;
const trimmed = (text: string) => text.trim();

export const STEPS = {
  exact: { find: unchanged, spell: unchanged },
  trim: { find: trimmed, spell: unchanged },
  lowercase: { find: trimmed, spell: (text) => folded(text).trim().toLowerCase() },
  text: { find: findText, spell: plainText },
  number: { find: findNumber, spell: plainText },
  set: setStep((member) => plainText(findText(member))),
  json: { find: findJson, spell: (text) => (wholeJson(text) ? canonicalJson(wholeJson(text)) : text) },
  python: { find: findPython, spell: (text) => canonicalPython(text) ?? text },
  math: { find: findMath, spell: (text) => readMath(text).formula },
} satisfies Record<string, Step>;

export const normalized = (text: string, { find, spell }: Step): string => spell(find(text));

/** Each step as one function. */
export const NORMALIZERS = Object.fromEntries(
  Object.entries(STEPS).map(([name, step]) => [name, (text: string) => normalized(text, step)]),
) as Record<keyof typeof STEPS, (text: string) => string>;

/** Finds the last match's first group. Text that does not match stays whole, so a key needs no marker. */
export function extractStep(pattern: RegExp): Step {
  return {
    find(text) {
      const match = [...text.matchAll(pattern)].at(-1);
      return match ? (match[1] ?? match[0]).trim() : text;
    },
    spell: unchanged,
  };
}

export function userStep(normalize: (text: string) => unknown): Step {
  return {
    find: unchanged,
    spell(text) {
      const key = guarded('The `normalize` function', () => normalize(text));
      const fault = nonJsonIn(key);
      if (fault) {
        throw new VerifierError(
          `The \`normalize\` function must return text or JSON, and not be async, but it gave ${fault}. Return a sorted array for a set, text for a date, and the text itself where it cannot be read.`,
        );
      }
      return typeof key === 'object' ? canonicalJson(key) : String(key);
    },
  };
}
