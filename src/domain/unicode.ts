import { isRecord } from '../core/json.ts';
import { withSpellingsOf } from '../core/spelling.ts';

const NOT_ASCII = /[^\0-\x7f]/;
const WIDTH_VARIANTS = /[\u3000\uff01-\uffee]+/g;
/** Joiners are left out, since they change a word in some scripts. */
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g;

export const isAscii = (text: string): boolean => !NOT_ASCII.test(text);

/** One spelling for text that reads alike. Full NFKC would go too far: it turns `10²` into `102`. */
export function folded(text: string): string {
  if (isAscii(text)) return text;
  return text
    .replace(INVISIBLE, '')
    .replace(WIDTH_VARIANTS, (run) => run.normalize('NFKC'))
    .normalize('NFC');
}

/** A copy with every text and key in NFC. Functions and instances of classes stay as they are. */
export function composed<T>(value: T): T {
  if (typeof value === 'string') return value.normalize('NFC') as T;
  if (Array.isArray(value)) return value.map(composed) as T;
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return withSpellingsOf(value, Object.fromEntries(Object.entries(value).map(composed))) as T;
}
