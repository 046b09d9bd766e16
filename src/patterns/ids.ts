import { EspalierError } from '../core/errors.ts';

export type IdStrategy = 'numeric' | 'alphabetic' | 'chinese';

/** The labels under which a judge sees the items, and the way to find them in its reply. */
export interface Ids {
  labels: string[];
  /** The positions of the labels that a text names, each at its first mention. */
  find(text: string): number[];
}

const POOL_SEPARATORS = /[\s,;|/，、；>]+/;
const LIST_MARKER = /^[ \t]*(\d+)[.):][ \t]+(.*)$/gm;

function letters(index: number): string {
  const last = String.fromCharCode(65 + (index % 26));
  return index < 26 ? last : letters(Math.floor(index / 26) - 1) + last;
}

function lookUp(labels: string[], words: (text: string) => string[]): Ids {
  const positions = new Map(labels.map((label, position) => [label, position]));
  const find = (text: string) => [...new Set(words(text).flatMap((word) => positions.get(word) ?? []))];
  return { labels, find };
}

/** In "1. ID 3" and "2. ID 1" the leading numbers are places, not IDs. */
function numbersIn(text: string): string[] {
  const lines = [...text.matchAll(LIST_MARKER)];
  const listed = lines.map(([, place, rest = ''], index) =>
    Number(place) === index + 1 ? /^\W*(?:(?:id|item)\W*)?(\d+)/i.exec(rest)?.[1] : undefined,
  );
  const isList = listed.length > 1 && listed.every((id) => id !== undefined);
  return (isList ? listed : (text.match(/\d+/g) ?? [])).map((digits) => String(Number(digits)));
}

function poolIds(pool: readonly string[], count: number): Ids {
  const labels = [...new Set(pool)].slice(0, count);
  if (labels.length < count)
    throw new EspalierError('Chinese idStrategy requires idPool with enough entries.');
  const bare = (word: string) => /[\p{L}\p{N}](?:.*[\p{L}\p{N}])?/u.exec(word)?.[0] ?? word;
  return lookUp(labels, (text) =>
    text.split(POOL_SEPARATORS).map((word) => (labels.includes(word) ? word : bare(word))),
  );
}

export function createIds(strategy: IdStrategy, count: number, pool: readonly string[]): Ids {
  const positions = Array.from({ length: count }, (_, index) => index);
  switch (strategy) {
    case 'numeric':
      return lookUp(
        positions.map((index) => String(index + 1)),
        numbersIn,
      );
    case 'alphabetic':
      return lookUp(positions.map(letters), (text) => text.match(/\b[A-Z]{1,3}\b/g) ?? []);
    case 'chinese':
      return poolIds(pool, count);
    default:
      throw new EspalierError(`Unknown idStrategy "${strategy}". Use numeric, alphabetic or chinese.`);
  }
}
