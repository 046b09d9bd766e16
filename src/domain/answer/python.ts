import { MAX_NESTING } from './find-json.ts';
import { canonicalNumber } from './numbers.ts';

const NUMBER = /[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy;
const CONSTANT = /True|False|None|set\(\)/y;
const STRING_START = /(?:br|rb|[bru])?(?:'''|"""|'|")/iy;
const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|[0-7]{1,3}|[\s\S])/g;
const SPACE = /\s*/y;

const ESCAPED = new Map(
  Object.entries({ n: '\n', t: '\t', r: '\r', a: '\x07', b: '\b', f: '\f', v: '\v', '\n': '' }),
);

function decodeEscape(whole: string, code: string): string {
  if (/^[0-7]/.test(code)) return String.fromCodePoint(Number.parseInt(code, 8));
  if (code.length > 1) return String.fromCodePoint(Number.parseInt(code.slice(1), 16));
  return ESCAPED.get(code) ?? ('\\\'"'.includes(code) ? code : whole);
}

/** Reads a literal and writes it in one spelling. Each method gives `undefined` at text that is none. */
class LiteralReader {
  readonly #text: string;
  #index = 0;

  constructor(text: string) {
    this.#text = text;
  }

  whole(): string | undefined {
    return this.#tuple('', 0);
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#index;
    const found = pattern.exec(this.#text)?.[0];
    this.#index += found?.length ?? 0;
    return found;
  }

  /** Takes `symbol` if it comes next. The empty symbol is the end of the text. */
  #take(symbol: string): boolean {
    this.#match(SPACE);
    if (this.#text.charAt(this.#index) !== symbol) return false;
    this.#index += symbol.length;
    return true;
  }

  #list<T>(close: string, item: () => T | undefined): { items: T[]; comma: boolean } | undefined {
    const items: T[] = [];
    let comma = true;
    while (!this.#take(close)) {
      const next: T | undefined = comma ? item() : undefined;
      if (next === undefined) return undefined;
      items.push(next);
      comma = this.#take(',');
    }
    return { items, comma };
  }

  #tuple(close: string, depth: number): string | undefined {
    const list = this.#list(close, () => this.#value(depth));
    if (!list || (close === '' && list.items.length === 0)) return undefined;
    const [only] = list.items;
    if (list.items.length === 1) return list.comma ? `(${only},)` : only;
    return `(${list.items.join(',')})`;
  }

  #dictOrSet(depth: number): string | undefined {
    const list = this.#list('}', (): [string, string] | undefined => {
      const key = this.#value(depth);
      const value = this.#take(':') ? this.#value(depth) : '';
      return key === undefined || value === undefined ? undefined : [key, value];
    });
    if (!list) return undefined;
    const members = [...new Map(list.items)].map(([key, value]) => (value ? `${key}:${value}` : key));
    return `{${members.sort().join(',')}}`;
  }

  #string(opening: string): string | undefined {
    const quote = opening.replace(/^\w+/, '');
    const start = this.#index;
    while (!this.#text.startsWith(quote, this.#index)) {
      if (this.#index >= this.#text.length) return undefined;
      this.#index += this.#text[this.#index] === '\\' ? 2 : 1;
    }
    const body = this.#text.slice(start, this.#index);
    this.#index += quote.length;
    const content = /r/i.test(opening) ? body : body.replace(ESCAPE, decodeEscape);
    return (/b/i.test(opening) ? 'b' : '') + JSON.stringify(content);
  }

  #value(depth: number): string | undefined {
    if (depth > MAX_NESTING) return undefined;
    if (this.#take('(')) return this.#tuple(')', depth + 1);
    if (this.#take('{')) return this.#dictOrSet(depth + 1);
    if (this.#take('[')) {
      const list = this.#list(']', () => this.#value(depth + 1));
      return list && `[${list.items.join(',')}]`;
    }
    const opening = this.#match(STRING_START);
    if (opening) return this.#string(opening);
    const number = this.#match(NUMBER);
    if (!number) return this.#match(CONSTANT);
    return /^[+-]?0+[1-9]\d*$/.test(number) ? undefined : canonicalNumber(number);
  }
}

/** One spelling for all Python literals of equal value, or `undefined` if the text is no literal. */
export function canonicalPython(text: string): string | undefined {
  return new LiteralReader(text).whole();
}
