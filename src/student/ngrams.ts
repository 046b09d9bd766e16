// Stored students depend on every detail of this file. A change to it needs a new format version.
import type { Json, JsonObject } from '../core/json.ts';

export const HASHES = 2 ** 20;
/** The most n-grams that one input gives. */
export const MOST_NGRAMS = 1536;
const MOST_CHARACTERS = 4000;
const MOST_FIELDS = 128;
const MOST_VALUES = 2000;
const [SHORTEST_RUN, LONGEST_RUN] = [2, 4];
const SPACE = 0x20;

/** A run of letters and digits, or one other sign. In scripts that have no spaces, each character is a word. */
const WORD =
  /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{M}\p{N}])+|\S/gu;

/** The distinct hashes of an input, in bags that are weighed apart: each field's words, and its letters. */
export interface Ngrams {
  hashes: Int32Array;
  /** Where each bag ends. */
  ends: number[];
}

const mix = (hash: number, code: number) => Math.imul(hash ^ code, 0x9e3779b1) ^ (hash >>> 15);

function hashOf(text: string, seed: number): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return mix(hash, SPACE);
}

/** Both ends of a long text, since they tend to say the most. */
function shortened(text: string, length: number): string {
  return text.length <= length
    ? text
    : `${text.slice(0, length * 0.75)} ${text.slice(text.length - length / 4)}`;
}

/** A number also gives its size, to within a factor of two, so that near numbers share a word. */
function textOf(value: string | number | boolean): string {
  if (typeof value !== 'number') return shortened(String(value), MOST_CHARACTERS);
  return `${value} size${Math.round(Math.log2(1 + Math.abs(value)))}`;
}

/** The text of each field, by the hash of its path, shortest first. The items of a list share a field. */
function textsOf(fields: JsonObject): [field: number, text: string][] {
  const texts = new Map<number, string>();
  const queue: [number, Json | undefined][] = [[1, fields]];
  for (const [field, value] of queue) {
    if (value === null || value === undefined) continue;
    const room = MOST_VALUES - queue.length;
    if (Array.isArray(value)) for (const item of value.slice(0, room)) queue.push([field, item]);
    else if (typeof value === 'object')
      for (const key of Object.keys(value).sort().slice(0, room))
        queue.push([hashOf(key, field), value[key]]);
    else if (texts.has(field) || texts.size < MOST_FIELDS)
      texts.set(field, `${texts.get(field) ?? ''} ${textOf(value)}`);
  }
  return [...texts].sort(([, a], [, b]) => a.length - b.length);
}

/** Marks the hashes of the input at hand, and is cleared after it. A `Set` takes three times as long. */
const isTaken = new Uint8Array(HASHES);

/** Words, pairs of words and runs of letters. Fields share the limits equally, and a short one leaves its rest. */
export function ngramsOf(fields: JsonObject): Ngrams {
  const hashes: number[] = [];
  const ends: number[] = [];
  let charactersLeft = MOST_CHARACTERS;
  textsOf(fields).forEach(([field, whole], index, { length }) => {
    const text = shortened(whole, Math.floor(charactersLeft / (length - index)));
    charactersLeft -= text.length;
    const limit = hashes.length + Math.floor((MOST_NGRAMS - hashes.length) / (length - index));
    const add = (full: number) => {
      const hash = mix(full, 0) >>> 12;
      if (isTaken[hash] || hashes.length >= limit) return;
      isTaken[hash] = 1;
      hashes.push(hash);
    };
    const words = text.normalize('NFKC').toLowerCase().match(WORD) ?? [];
    const wordHashes = words.map((word) => hashOf(word, field));
    wordHashes.forEach(add);
    for (let next = 1; next < words.length; next++) add(hashOf(words[next] ?? '', wordHashes[next - 1] ?? 0));
    ends.push(hashes.length);
    for (const word of words) if (hashes.length < limit) addRuns(` ${word} `, ~field, add);
    ends.push(hashes.length);
  });
  for (const hash of hashes) isTaken[hash] = 0;
  return { hashes: Int32Array.from(hashes), ends };
}

function addRuns(text: string, seed: number, add: (hash: number) => void): void {
  for (let start = 0; start < text.length; start++) {
    let hash = seed;
    for (let length = 1; length <= LONGEST_RUN && start + length <= text.length; length++) {
      hash = mix(hash, text.charCodeAt(start + length - 1));
      if (length >= SHORTEST_RUN) add(hash);
    }
  }
}
