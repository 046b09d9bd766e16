import { InputError } from '../core/errors.ts';

export const MB = 2 ** 20;
export const MAX_ROW_SIZE = 8 * MB;
/** For what must be held in memory whole: a JSON document, a Parquet file, or a workbook once unpacked. */
export const MAX_WHOLE_SIZE = 128 * MB;
export const MAX_COLUMNS = 16_384;
export const MAX_DEPTH = 64;

export function rowTooLarge(place: string): InputError {
  return new InputError(
    place,
    `this row is larger than ${MAX_ROW_SIZE / MB} MB`,
    'Shorten it, or look for a missing line break or closing quote.',
  );
}

export function tooDeep(place: string): InputError {
  return new InputError(place, `values nest deeper than ${MAX_DEPTH} levels`, 'Flatten them.');
}

/** Refuses a value that would overflow the stack of code that walks it, a circular one included. */
export function assertShallow(value: unknown, place: string): void {
  // A value that is reached twice (a YAML alias) is walked again only from a greater depth.
  const walkedAt = new Map<object, number>();
  const walk = (item: unknown, depth: number): void => {
    if (typeof item !== 'object' || item === null || (walkedAt.get(item) ?? 0) >= depth) return;
    if (depth > MAX_DEPTH) throw tooDeep(place);
    walkedAt.set(item, depth);
    for (const child of Object.values(item)) walk(child, depth + 1);
  };
  walk(value, 1);
}
