import { InputError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import type { Json } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { compileExpression, SyntaxProblem } from '../expr/expression.ts';
import { compileTemplate } from '../expr/template.ts';

const DAY_MS = 86_400_000;
const MILLISECONDS = { ms: 1, s: 1000, m: 60_000 };

const MAX_CHARACTERS = 50_000_000;
const MAX_TEMPLATE_CHARACTERS = 200_000;
/** Symbols, definitions, assignments and nodes together. */
const MAX_PARTS = 10_000;
const MAX_JSON_DEPTH = 64;
const NAME = /[A-Za-z_][\w-]*/y;
const NUMBER = /-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?/y;

export interface NumberRange {
  min: number;
  max: number;
  whole?: boolean;
}

/** Habits from other languages and from word processors, by how the unexpected text begins. */
const HABITS: [start: RegExp, remedy: string][] = [
  [/^[“”„‘’']/, 'Use straight double quotes: "like this".'],
  [/^```/, 'Remove the code fence.'],
  [/^\/[/*]/, 'Begin a comment with `#`.'],
];

/**
 * Where each parsed part stood, or where it mentions a name. Kept beside the tree, so that equal protocols are
 * equal data.
 */
export const PLACES = new WeakMap<object, (name?: string) => string>();

function deeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => deeperThan(inner, depth - 1));
}

/** Reads the words, numbers, strings and expressions of protocol text, and knows where it is. */
export class Scanner {
  position = 0;
  private readonly text: string;
  private readonly fileName: string;
  private parts = 0;

  constructor(text: string, fileName: string) {
    if (text.length > MAX_CHARACTERS) {
      throw new InputError(
        fileName,
        `it is longer than ${MAX_CHARACTERS} characters`,
        'Keep fewer examples.',
      );
    }
    this.text = text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    this.fileName = fileName;
  }

  get atEnd(): boolean {
    return this.position >= this.text.length;
  }

  place(position = this.position): string {
    const lines = this.text.slice(0, position).split('\n');
    return `${this.fileName}, line ${lines.length}, column ${(lines.at(-1) ?? '').length + 1}`;
  }

  placed<T extends object>(part: T, position: number): T {
    if (++this.parts > MAX_PARTS)
      this.fail(`the protocol has more than ${MAX_PARTS} parts`, 'Use a loop for what repeats.', position);
    PLACES.set(part, (name) => this.place(name ? this.mention(name, position) : position));
    return part;
  }

  fail(problem: string, remedy: string, position = this.position): never {
    throw new InputError(this.place(position), problem, remedy);
  }

  expected(what: string, remedy: string): never {
    const next = this.peek(/\S{1,24}/y)?.[0];
    const found = next ? `\`${next}\`` : this.atEnd ? 'the end of the file' : 'the end of the line';
    const habit = HABITS.find(([start]) => start.test(next ?? ''));
    return this.fail(`expected ${what}, found ${found}`, habit?.[1] ?? remedy);
  }

  /** Skips spaces, then matches a sticky pattern without moving past it. */
  peek(pattern: RegExp): RegExpExecArray | undefined {
    while (/[^\S\n]/.test(this.text[this.position] ?? '')) this.position++;
    pattern.lastIndex = this.position;
    return pattern.exec(this.text) ?? undefined;
  }

  take(pattern: RegExp): RegExpExecArray | undefined {
    const match = this.peek(pattern);
    if (match) this.position += match[0].length;
    return match;
  }

  /** Skips spaces, line ends and comments. */
  skipBlank(): void {
    while (this.take(/#[^\n]*|\n/y));
  }

  endLine(): void {
    if (!this.take(/(?:#[^\n]*)?(?:\n|$)/y))
      this.expected('the end of the line', 'Put one setting on each line.');
  }

  name(what: string): string {
    return this.take(NAME)?.[0] ?? this.expected(what, 'A name has letters, digits, `_` and `-`.');
  }

  /** `owner` says whose word it is, such as " of vote". */
  oneOf<const T extends string>(what: string, known: readonly T[], owner = ''): T {
    const article = /^[aeio]/.test(what) ? 'an' : 'a';
    const word =
      this.peek(NAME)?.[0] ?? this.expected(`${article} ${what}${owner}`, `Use one of: ${known.join(', ')}.`);
    const found =
      known.find((each) => each === word) ??
      this.fail(`unknown ${what} \`${excerpt(word)}\`${owner}`, suggest(word, known));
    this.position += word.length;
    return found;
  }

  number(what: string, { min, max, whole }: NumberRange): number {
    const remedy = `Give a ${whole ? 'whole ' : ''}number from ${min} to ${max}.`;
    const digits = this.peek(NUMBER)?.[0] ?? this.expected(`a number for ${what}`, remedy);
    const value = Number(digits);
    if (value < min || value > max || (whole && !Number.isInteger(value))) {
      this.fail(`${what} cannot be ${digits}`, remedy);
    }
    this.position += digits.length;
    // Negative zero prints as 0, so it is read as 0.
    return value === 0 ? 0 : value;
  }

  /** A time such as `30s`, in milliseconds. */
  duration(what: string): number {
    const amount = this.number(what, { min: 1, max: DAY_MS, whole: true });
    const ms = amount * MILLISECONDS[this.oneOf('unit', ['ms', 's', 'm'])];
    return ms > DAY_MS ? this.fail(`the ${what} is over a day`, 'Shorten it.') : ms;
  }

  /** A JSON string, or a block between `"""` lines that loses the closing line's indent. */
  string(what: string): string {
    if (!this.peek(/"/y)) this.expected(what, 'Put it in double quotes.');
    const start = this.position;
    if (this.take(/"""[^\S\n]*(?=\n)/y)) return this.block(start);
    if (this.peek(/"""/y))
      this.fail('there is text after `"""`', 'Put each `"""` at the end of its line, with the text between.');
    const end = this.closingQuote(start);
    this.position = end + 1;
    try {
      return JSON.parse(this.text.slice(start, end + 1).replaceAll('\t', '\\t')) as string;
    } catch {
      return this.fail(
        'the string has a bad escape',
        'Write a backslash as `\\\\` and a line end as `\\n`.',
        start,
      );
    }
  }

  template(what: string): string {
    this.peek(/"/y);
    const start = this.position;
    const source = this.string(what);
    if (source.length > MAX_TEMPLATE_CHARACTERS)
      this.fail(`${what} is longer than ${MAX_TEMPLATE_CHARACTERS} characters`, 'Shorten it.', start);
    this.compiling(() => compileTemplate(source), start, false);
    return source;
  }

  /** Runs to the end of the line, a comment, `;`, or a closing brace or bracket that it did not open. */
  expression(): string {
    this.peek(/./y);
    const start = this.position;
    for (let depth = 0; !this.atEnd; this.position++) {
      const character = this.text.charAt(this.position);
      if ('\n#;}'.includes(character) || (depth === 0 && ',)'.includes(character))) break;
      if ('(['.includes(character)) depth++;
      if (')]'.includes(character)) depth--;
      if ('“”„‘’'.includes(character)) this.expected('a value', 'Use straight quotes.');
      if ('"\''.includes(character)) this.position = this.closingQuote(this.position);
    }
    const source = this.text.slice(start, this.position).trimEnd();
    if (source === '') this.expected('an expression', 'Write one such as `tokens > 200`.');
    this.compiling(() => compileExpression(source), start, true);
    return source;
  }

  /** One JSON value that runs to the end of the line or a comment. */
  json(remedy: string): Json {
    this.peek(/./y);
    const start = this.position;
    for (; !this.atEnd && !'\n#'.includes(this.text.charAt(this.position)); this.position++) {
      if (this.text[this.position] === '"') this.position = this.closingQuote(this.position);
    }
    let value: Json;
    try {
      value = JSON.parse(this.text.slice(start, this.position)) as Json;
    } catch {
      return this.fail('this is not JSON', remedy, start);
    }
    if (deeperThan(value, MAX_JSON_DEPTH))
      this.fail(`nested deeper than ${MAX_JSON_DEPTH} levels`, 'Flatten it.', start);
    // A number that JSON cannot print, such as 1e999, becomes what it would print as.
    return JSON.parse(JSON.stringify(value)) as Json;
  }

  private mention(name: string, from: number): number {
    for (let at = this.text.indexOf(name, from); at >= 0; at = this.text.indexOf(name, at + name.length)) {
      if (!/\w/.test(this.text.charAt(at - 1) + this.text.charAt(at + name.length))) return at;
    }
    return from;
  }

  private closingQuote(start: number): number {
    for (let index = start + 1; index < this.text.length && this.text[index] !== '\n'; index++) {
      if (this.text[index] === this.text[start]) return index;
      if (this.text[index] === '\\' && this.text[index + 1] !== '\n') index++;
    }
    const remedy = `Close it with \`${this.text[start]}\` on this line. A task of several lines goes in a \`"""\` block.`;
    return this.fail('the string never ends', remedy, start);
  }

  private block(start: number): string {
    const closing = /\n([ \t]*)"""/g;
    closing.lastIndex = this.position;
    const end =
      closing.exec(this.text) ?? this.fail('the block never ends', 'Close it with a `"""` line.', start);
    const indent = end[1] ?? '';
    const lines = this.text.slice(this.position + 1, end.index).split('\n');
    this.position = closing.lastIndex;
    return lines
      .map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line.trimStart()))
      .join('\n');
  }

  private compiling(compile: () => unknown, start: number, exactOffsets: boolean): void {
    try {
      compile();
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
      this.fail(error.message, error.remedy, start + (exactOffsets ? error.offset : 0));
    }
  }
}
