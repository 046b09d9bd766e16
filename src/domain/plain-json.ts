import { MAX_DEPTH } from '../data/limits.ts';

function isPlainObject(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Names the first thing in `value` that JSON cannot hold, if any. As JSON, every Set is `{}` and NaN is `null`, so
 * different values would count as equal. A property that is `undefined` counts as absent.
 */
export function nonJsonIn(value: unknown, depth = 1, checked = new Set<object>()): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value !== 'object') return value === undefined ? 'undefined' : `a ${typeof value}`;
  if (checked.has(value)) return undefined;
  if (depth > MAX_DEPTH) return `more than ${MAX_DEPTH} levels`;
  if (!Array.isArray(value) && !isPlainObject(value)) return `an instance of ${value.constructor?.name}`;
  const members = Array.isArray(value) ? value : Object.values(value).filter((item) => item !== undefined);
  for (const member of members) {
    const found = nonJsonIn(member, depth + 1, checked);
    if (found) return found;
  }
  checked.add(value);
  return undefined;
}
