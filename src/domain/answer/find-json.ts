import { createRequire } from 'node:module';
import { isRecord, type Json, type JsonObject } from '../../core/json.ts';
import { lastMarked } from './marks.ts';

type Compound = Json[] | JsonObject;

/** Deeper JSON is left as text, so that nothing downstream can overflow the stack. */
export const MAX_NESTING = 64;
/** Only so many bracketed spans are tried, from the end. */
const MAX_SPANS = 32;
/** Longer JSON must be valid as it is. */
const MAX_REPAIRED_LENGTH = 100_000;

const JSON_START = /\{\s{0,200}(?:["'“}]|\/[/*]|\w{1,40} ?:)|\[\s{0,200}(?:[[\]{"'\d-]|true|false|null)/g;
const CHECKBOX = /\[[ x]\]/i;

/** The index of the quote that closes the string opened at `start`, or the text's length. */
function stringEnd(text: string, start: number): number {
  let index = start + 1;
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1;
  return index;
}

/** Follows the bracket at `start` to its partner. A parenthesis ends an interval such as `[0, 1)`. */
function spanAt(text: string, start: number): { end: number; usable: boolean } {
  let depth = 0;
  let usable = true;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === '"') index = stringEnd(text, index);
    else if (character === '{' || character === '[') usable = ++depth <= MAX_NESTING && usable;
    else if ((character === '}' || character === ']') && --depth === 0) return { end: index + 1, usable };
    else if (character === ')' && depth === 1 && text[start] === '[')
      return { end: index + 1, usable: false };
  }
  return { end: text.length, usable: false };
}

/** Quotes the integers that a double would round, so that they keep every digit. */
function quoteLongIntegers(json: string): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  let result = '';
  let from = 0;
  for (let match = token.exec(json); match; match = token.exec(json)) {
    if (match[0] === '"') token.lastIndex = stringEnd(json, match.index) + 1;
    else if (/^-?\d+$/.test(match[0]) && !Number.isSafeInteger(Number(match[0]))) {
      result += `${json.slice(from, match.index)}"${match[0]}"`;
      from = token.lastIndex;
    }
  }
  return result + json.slice(from);
}

function parse(json: string): Compound | undefined {
  try {
    return JSON.parse(/\d{16}/.test(json) ? quoteLongIntegers(json) : json);
  } catch {
    return undefined;
  }
}

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
const countOf = (pattern: RegExp, text: string) => text.match(pattern)?.length ?? 0;

/** Mends slips of syntax, but neither supplies a value that is missing nor drops an ellipsis. */
function repaired(json: string): Compound | undefined {
  if (json.length > MAX_REPAIRED_LENGTH || /\.\.\.|…/.test(json.replace(QUOTED, ''))) return undefined;
  // Replies are read synchronously, and most need no repair.
  const { jsonrepair }: typeof import('jsonrepair') = createRequire(import.meta.url)('jsonrepair');
  try {
    const mended = jsonrepair(json);
    return countOf(/null/g, mended) > countOf(/null|None|undefined/g, json) ? undefined : parse(mended);
  } catch {
    return undefined;
  }
}

function isOneSpan(text: string): boolean {
  if (text[0] !== '{' && text[0] !== '[') return false;
  const { end, usable } = spanAt(text, 0);
  return usable && end === text.length;
}

/** The object or array that is the whole of `text`. */
export function wholeJson(text: string): Compound | undefined {
  return isOneSpan(text) ? parse(text) : undefined;
}

interface Found {
  value: Compound;
  start: number;
  end: number;
}

/**
 * The last JSON object or array among other text, in linear time. A part of broken JSON is never taken for
 * the whole. A flat array may be a citation such as `[1]`, so it counts only if JSON is `expected` or it
 * ends the text after a colon or a line break, and never if a marked answer follows it.
 */
function lastJson(text: string, expected: boolean): Found | undefined {
  const spans: [start: number, end: number][] = [];
  JSON_START.lastIndex = 0;
  for (let match = JSON_START.exec(text); match; match = JSON_START.exec(text)) {
    const { end, usable } = spanAt(text, match.index);
    if (usable) spans.push([match.index, end]);
    JSON_START.lastIndex = end;
  }
  let flat: Found | undefined;
  for (const [start, end] of spans.slice(-MAX_SPANS).reverse()) {
    const isCode = /^\w\[\d+\]$/.test(text.slice(start - 1, end));
    if (isCode || (!expected && /[(=]/.test(text.charAt(start - 1)))) continue;
    const span = text.slice(start, end);
    // Without a quote, braces among other text are more likely prose or code than JSON.
    const mayRepair = expected && (span === text || /["'“]/.test(span));
    const value = parse(span) ?? (mayRepair ? repaired(span) : undefined);
    if (value === undefined) continue;
    const members = Object.values(value);
    if (isRecord(value) ? members.length > 0 : members.some(isRecord)) return { value, start, end };
    const setApart = end === text.length && /[:\n] ?$/.test(text.slice(Math.max(0, start - 2), start));
    const isCheckbox = members.length === 0 && CHECKBOX.test(text);
    const counts = setApart || (expected && !isCheckbox);
    if (counts && !flat && lastMarked(text.slice(end)) === undefined) flat = { value, start, end };
  }
  return flat;
}

/** JSON that is `expected` is also repaired, if its brackets are complete. */
export const embeddedJson = (text: string, expected: boolean): Compound | undefined =>
  lastJson(text, expected)?.value;

const INTRODUCTION =
  /(?:^|\n[ \t]*|[:!.]\s+|:|^<\w+>|\b(?:is|are|get|gives) |(?:^|\n|[.!?] )(?:\p{Lu}\p{Ll}|I )[^\n=/<>|$]* )[`*]{0,2}$/u;
const CLOSING =
  /^[`*]{0,2}(?:[ \t\r]*(?:\n|$)|[.,!](?:\s|$)|<\/\w+>$| (?:\[\d+\]|\(?[A-Z][a-z]|\([a-z]+ |is ))/;

/** The JSON that a text presents, by itself or in a sentence. JSON that is a part of a command or of code is none. */
export function presentedJson(text: string): Compound | undefined {
  if (!/[[{]/.test(text)) return undefined;
  const whole = wholeJson(text);
  if (whole) return whole;
  const found = lastJson(text, false);
  if (!found) return undefined;
  const before = text.slice(Math.max(0, found.start - 500), found.start);
  return INTRODUCTION.test(before) && CLOSING.test(text.slice(found.end)) ? found.value : undefined;
}

/** The whole of `text` as JSON, if it is that but for a slip of syntax, and no piece of code. */
export function nearJson(text: string): Compound | undefined {
  const opensAsJson = /^(?:\[\s*)?\{\s*["']|^\[\s*["']/.test(text) && isOneSpan(text);
  return opensAsJson && !/[(+]/.test(text.replace(QUOTED, '')) ? repaired(text) : undefined;
}
