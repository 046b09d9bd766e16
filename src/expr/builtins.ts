import jsep from 'jsep';
import { asText, canonicalJson, isRecord, own } from '../core/json.ts';

type Builtin = (...operands: unknown[]) => unknown;

jsep.addUnaryOp('typeof');

const isCompound = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Never calls a method of the value, which a model may have written. */
const toNumber = (value: unknown): number => (isCompound(value) ? Number.NaN : Number(value));

/** Arrays and objects are equal by content. */
function same(a: unknown, b: unknown): boolean {
  return isCompound(a) && isCompound(b) ? canonicalJson(a) === canonicalJson(b) : a === b;
}

/** Also takes a number for its text, since every cell of a CSV file is text. */
function alike(a: unknown, b: unknown): boolean {
  if (a === null || a === undefined) return b === null || b === undefined;
  if (typeof a === 'number' && typeof b === 'string') return b.trim() !== '' && a === Number(b);
  return typeof a === 'string' && typeof b === 'number' ? alike(b, a) : same(a, b);
}

/** Negative, zero or positive; NaN when there is no order. Texts compare as numbers when both are. */
function order(a: unknown, b: unknown): number {
  const difference = toNumber(a) - toNumber(b);
  if (!Number.isNaN(difference) || typeof a !== 'string' || typeof b !== 'string') return difference;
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
    typeof a === 'string' || typeof b === 'string' ? asText(a) + asText(b) : toNumber(a) + toNumber(b),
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
      : textual((a, b) => a.includes(b))(whole, part),
  startsWith: textual((text, start) => text.startsWith(start)),
  endsWith: textual((text, end) => text.endsWith(end)),
  split: textual((text, separator) => text.split(separator)),
  trim: textual((text) => text.trim()),
  toLowerCase: textual((text) => text.toLowerCase()),
  toUpperCase: textual((text) => text.toUpperCase()),
  slice: (whole, start, end) =>
    typeof whole === 'string' || Array.isArray(whole)
      ? whole.slice(toNumber(start ?? 0), end === undefined ? undefined : toNumber(end))
      : undefined,
});
