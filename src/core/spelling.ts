import { fingerprint, type Json, type JsonObject, own, ownPath } from './json.ts';

/**
 * How a JSON file spelled each number that JavaScript spells otherwise, such as `1.50`, by the object that holds it.
 * Rules get the number. A prompt gets the spelling, as it would from a CSV file.
 */
const spellings = new WeakMap<object, Map<string, string>>();

export function keepSpelling(holder: object, key: string, spelling: string): void {
  spellings.set(holder, (spellings.get(holder) ?? new Map()).set(key, spelling));
}

/** Returns `copy`, whose numbers are now spelled as those of `original`. */
export function withSpellingsOf<T extends object>(
  original: object,
  copy: T,
  renamed = (key: string) => key,
): T {
  const known = spellings.get(original);
  if (known) spellings.set(copy, new Map([...known].map(([key, text]) => [renamed(key), text])));
  return copy;
}

function spellingAt(row: object, path: string): string | undefined {
  const dot = own(row, path) === undefined ? path.lastIndexOf('.') : -1;
  const holder = dot < 0 ? row : ownPath(row, path.slice(0, dot));
  return spellings.get(Object(holder))?.get(path.slice(dot + 1));
}

/** The values that a row has at `paths`. What `asWritten` made text is a number again. */
export function picked(row: object, paths: readonly string[]): JsonObject {
  const entries = paths.map((path) => [path, ownPath(row, path) as Json] as const);
  const fields = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  for (const [path, value] of entries) {
    const spelling = spellingAt(row, path);
    if (spelling === undefined || (value !== spelling && value !== Number(spelling))) continue;
    fields[path] = Number(spelling);
    keepSpelling(fields, path, spelling);
  }
  return fields;
}

/** What `picked` gave, with each number that has a spelling of its own as that text. */
export function asWritten(fields: JsonObject): JsonObject {
  const known = spellings.get(fields);
  return known ? withSpellingsOf(fields, { ...fields, ...Object.fromEntries(known) }) : fields;
}

/** Names an input by its values, however a file spells its numbers. A row's side depends on it, so it must never change. */
export const inputKey = (fields: JsonObject): string =>
  fingerprint(spellings.has(fields) ? picked(fields, Object.keys(fields)) : fields);
