import { InputError, messageOf } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import { MAX_DEPTH, tooDeep } from './limits.ts';
import { countLineBreaks } from './text.ts';

/** Told of each `{` and `[`, with its depth (1 is outermost) and line. */
type OnOpen = (bracket: string, depth: number, line: number) => void;

/** Strings, brackets, line breaks, numbers, words and trailing commas; a string is matched by its opening quote only. */
const TOKEN = /["[\]{}\n]|-?\d[\d.eE+-]*|,(?=\s*[\]}])|[A-Za-z]{1,40}|['/]/g;
/** `JSON.parse` gives no position for these. */
const STRAY = /^(?!(?:true|false|null)$)[A-Za-z'/]/;
const JSON_REMEDY = 'Check the quotes, commas and brackets; JSON has no comments, NaN or single quotes.';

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

/** Checks the depth, and puts quotes around each number that JavaScript cannot hold. */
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
    } else if (wouldChange(token)) {
      result += `${text.slice(copied, match.index)}"${token}"`;
      copied = TOKEN.lastIndex;
    }
  }
  return result + text.slice(copied);
}

/** Parses text that starts on `firstLine` of a file. An integer beyond 2^53 comes back as its digits. */
export function parseJson(text: string, name: string, firstLine: number, onOpen?: OnOpen): Json {
  const exact = scan(text, name, firstLine, onOpen);
  try {
    return JSON.parse(exact);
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
