import jsep from 'jsep';
import { asText, canonicalJson, isRecord, own } from '../core/json.ts';

export type Builtin = (...operands: unknown[]) => unknown;

jsep.addUnaryOp('typeof');

const isCompound = (value: unknown): value is object => typeof value === 'object' && value !== null;

/**
 * Never calls a method of the value, which a model may have written. JavaScript takes `null` and blank text for 0,
 * by which an empty answer would pass `output < 5`.
 */
function toNumber(value: unknown): number {
  const isBlank = typeof value === 'string' && value.trim() === '';
  return isBlank || typeof value === 'object' ? Number.NaN : Number(value);
}

/** Only `+` takes `null` for 0, so that `@n + 1` can count up from a symbol that is not yet set. */
const addend = (value: unknown): number => (value === null ? 0 : toNumber(value));

/** Arrays and objects are equal by content. */
function same(a: unknown, b: unknown): boolean {
  return isCompound(a) && isCompound(b) ? canonicalJson(a) === canonicalJson(b) : a === b;
}

/** Also takes a number for its text, since every cell of a CSV file is text. */
function alike(a: unknown, b: unknown): boolean {
  if (a === null || a === undefined) return b === null || b === undefined;
  if (typeof a === 'number' && typeof b === 'string') return a === toNumber(b);
  return typeof a === 'string' && typeof b === 'number' ? alike(b, a) : same(a, b);
}

/** Negative, zero or positive; NaN when there is no order. Texts compare as numbers when either is one. */
function order(a: unknown, b: unknown): number {
  const [x, y] = [toNumber(a), toNumber(b)];
  if (typeof a !== 'string' || typeof b !== 'string' || !Number.isNaN(x) || !Number.isNaN(y)) return x - y;
  return a < b ? -1 : Number(a > b);
}

const numeric =
  (apply: (...numbers: number[]) => number): Builtin =>
  (...operands) =>
    apply(...operands.map(toNumber));

const textual =
  (apply: (text: string, argument: string) => unknown): Builtin =>
  (text, argument) =>
    typeof text === 'string' ? apply(text, asText(argument)) : undefined;

/** A missing part is in no text. */
const textSearch =
  (search: (text: string, part: string) => boolean): Builtin =>
  (text, part) =>
    part !== undefined && part !== null && textual(search)(text, part);

const table = (entries: Record<string, Builtin>): ReadonlyMap<string, Builtin> =>
  new Map(Object.entries(entries));

export const UNARY_OPERATORS = table({
  '!': (value) => !value,
  '-': numeric((value) => -value),
  '+': toNumber,
  typeof: (value) => typeof value,
});

export const BINARY_OPERATORS = table({
  '==': alike,
  '!=': (a, b) => !alike(a, b),
  '===': same,
  '!==': (a, b) => !same(a, b),
  '<': (a, b) => order(a, b) < 0,
  '<=': (a, b) => order(a, b) <= 0,
  '>': (a, b) => order(a, b) > 0,
  '>=': (a, b) => order(a, b) >= 0,
  '+': (a, b) =>
    typeof a === 'string' || typeof b === 'string' ? asText(a) + asText(b) : addend(a) + addend(b),
  '-': numeric((a, b) => a - b),
  '*': numeric((a, b) => a * b),
  '/': numeric((a, b) => a / b),
  '%': numeric((a, b) => a % b),
  '**': numeric((a, b) => a ** b),
});

const MATH = {
  abs: Math.abs,
  min: Math.min,
  max: Math.max,
  round: Math.round,
  floor: Math.floor,
  ceil: Math.ceil,
};

export const FUNCTIONS = table({
  ...Object.fromEntries(
    Object.entries(MATH).flatMap(([name, apply]) =>
      [name, `Math.${name}`].map((key) => [key, numeric(apply)]),
    ),
  ),
  len: (value) => (isRecord(value) ? Object.keys(value).length : (own(value, 'length') ?? 0)),
  Number: toNumber,
  String: asText,
  'Array.isArray': Array.isArray,
  'Number.isInteger': Number.isInteger,
  'Number.isFinite': Number.isFinite,
  'Object.keys': (value) => (isCompound(value) ? Object.keys(value) : []),
});

export const METHODS = table({
  includes: (whole, part) =>
    Array.isArray(whole)
      ? whole.some((item) => same(item, part))
      : textSearch((a, b) => a.includes(b))(whole, part),
  startsWith: textSearch((text, start) => text.startsWith(start)),
  endsWith: textSearch((text, end) => text.endsWith(end)),
  split: textual((text, separator) => text.split(separator)),
  trim: textual((text) => text.trim()),
  toLowerCase: textual((text) => text.toLowerCase()),
  toUpperCase: textual((text) => text.toUpperCase()),
  slice: (whole, start, end) =>
    typeof whole === 'string' || Array.isArray(whole)
      ? whole.slice(toNumber(start ?? 0), end === undefined ? undefined : toNumber(end))
      : undefined,
});
