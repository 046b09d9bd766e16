import { randomUUID } from 'node:crypto';
import { countLineBreaks } from '../core/encoding.ts';
import { InputError, messageOf } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import { keepSpelling } from '../core/spelling.ts';
import { MAX_DEPTH, tooDeep } from './limits.ts';

/** Told of each `{` and `[`, with its depth (1 is outermost) and line. */
type OnOpen = (bracket: string, depth: number, line: number) => void;

/** Strings, brackets, line breaks, numbers, words and trailing commas; a string is matched by its opening quote only. */
const TOKEN = /["[\]{}\n]|-?\d[\d.eE+-]*|-Infinity|,(?=\s*[\]}])|[A-Za-z]{1,40}|['/]/g;
/** `JSON.parse` gives no position for these. */
const STRAY = /^(?!(?:true|false|null|NaN|Infinity)$)[A-Za-z'/]/;
const JSON_REMEDY = 'Check the quotes, commas and brackets; JSON has no comments or single quotes.';
/** Not JSON, but Python writes them. To pandas, NaN is an empty cell. */
const PYTHON_FLOATS = new Map([
  ['NaN', 'null'],
  ['Infinity', '"Infinity"'],
  ['-Infinity', '"-Infinity"'],
]);
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** Carries a number's spelling through `JSON.parse`. No text in a file starts with it. */
const SPELLED = randomUUID();

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let slashes = 0;
    while (text[at - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return at + 1;
  }
  return text.length;
}

function wouldChange(number: string): boolean {
  const value = Number(number);
  return /^-?[1-9]\d*$/.test(number) ? !Number.isSafeInteger(value) : Math.abs(value) === Infinity;
}

/** What to parse in place of a number that `JSON.parse` would change or refuse. */
function standIn(token: string, text: string, at: number): string | undefined {
  if (PYTHON_FLOATS.has(token)) return PYTHON_FLOATS.get(token);
  if (wouldChange(token)) return `"${token}"`;
  const isMember = /:\s*$/.test(text.slice(Math.max(0, at - 8), at));
  return isMember && NUMBER.test(token) && String(Number(token)) !== token
    ? `"${SPELLED}${token}"`
    : undefined;
}

function reviveSpelled(this: object, key: string, value: Json): Json {
  if (typeof value !== 'string' || !value.startsWith(SPELLED)) return value;
  const spelling = value.slice(SPELLED.length);
  keepSpelling(this, key, spelling);
  return Number(spelling);
}

/** Checks the depth and the syntax that `JSON.parse` gives no position for, and puts in the stand-ins. */
function scan(text: string, name: string, firstLine: number, onOpen?: OnOpen): string {
  let [depth, line, copied] = [0, firstLine, 0];
  let result = '';
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    const [token] = match;
    if (token === '"') TOKEN.lastIndex = endOfString(text, match.index);
    else if (token === '\n') line++;
    else if (token === '}' || token === ']') depth--;
    else if (token.startsWith(',')) {
      throw new InputError(`${name}, line ${line}`, 'JSON allows no comma after the last item', 'Delete it.');
    } else if (STRAY.test(token)) {
      throw new InputError(
        `${name}, line ${line}`,
        `this is not valid JSON (unexpected \`${token}\`)`,
        JSON_REMEDY,
      );
    } else if (token === '{' || token === '[') {
      if (++depth > MAX_DEPTH) throw tooDeep(`${name}, line ${line}`);
      onOpen?.(token, depth, line);
    } else {
      const replacement = standIn(token, text, match.index);
      if (replacement === undefined) continue;
      result += text.slice(copied, match.index) + replacement;
      copied = TOKEN.lastIndex;
    }
  }
  return result + text.slice(copied);
}

/**
 * Parses text that starts on `firstLine` of a file. An integer beyond 2^53 comes back as its digits, and a number
 * such as `1.50` keeps its spelling for `asWritten`.
 */
export function parseJson(text: string, name: string, firstLine: number, onOpen?: OnOpen): Json {
  const exact = scan(text, name, firstLine, onOpen);
  try {
    return JSON.parse(exact, exact.includes(SPELLED) ? reviveSpelled : undefined);
  } catch (cause) {
    const [reason = '', position] = messageOf(cause).split(/(?: in JSON)? at position (\d+)/);
    const known = position !== undefined || !text.includes('\n');
    throw new InputError(
      known ? `${name}, line ${firstLine + countLineBreaks(exact.slice(0, Number(position ?? 0)))}` : name,
      `this is not valid JSON (${reason.replace(/\s+/g, ' ')})`,
      JSON_REMEDY,
      { cause },
    );
  }
}

/** Whether a line closes every bracket that it opens. */
export function isComplete(line: string): boolean {
  let depth = 0;
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (character === '"') at = endOfString(line, at) - 1;
    else if ('[{'.includes(character)) depth++;
    else if (']}'.includes(character)) depth--;
  }
  return depth === 0;
}
