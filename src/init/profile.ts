import { asText, isRecord, type Json, type JsonObject, own, ownPath } from '../core/json.ts';
import { keepsItsParts, wordsOf } from './names.ts';

/** What a column holds, as far as guessing its role needs. */
export interface Column {
  /** A column's name, or the path of a part of one, such as `data.text`. */
  name: string;
  isPart: boolean;
  /** What the prompt calls it. */
  caption: string;
  /** The words of its caption, and those of its whole path. */
  words: string[];
  pathWords: string[];
  /** Its value in each row, as text. */
  texts: string[];
  /** Its values that are not blank. */
  values: Json[];
  distinct: number;
  meanLength: number;
}

const MAX_PARTS = 200;
const CHAT_CAPTIONS = new Map([
  ['user', 'input'],
  ['human', 'input'],
  ['assistant', 'answer'],
  ['gpt', 'answer'],
]);

/** The text of a chat message is known by who speaks, if that is the same in every row and the chat ends there. */
function chatCaption(rows: readonly JsonObject[], path: string): string | undefined {
  const [, list = '', turn = ''] = /^(.+)\.(\d+)\.(?:content|value)$/.exec(path) ?? [];
  const speakers = rows.map((row) => {
    const messages = ownPath(row, list);
    const isLastExchange = Array.isArray(messages) && Number(turn) >= messages.length - 2;
    return isLastExchange && (ownPath(messages, `${turn}.role`) ?? ownPath(messages, `${turn}.from`));
  });
  return new Set(speakers).size === 1 ? CHAT_CAPTIONS.get(String(speakers[0])) : undefined;
}

export function columnAt(rows: readonly JsonObject[], name: string): Column {
  const isPart = rows.every((row) => own(row, name) === undefined);
  const cells = rows.map((row) => (ownPath(row, name) ?? '') as Json);
  const texts = cells.map(asText);
  const filled = texts.filter((text) => text.trim() !== '');
  const lastName = name.split('.').findLast((step) => !/^\d+$/.test(step)) ?? name;
  const caption = isPart ? (chatCaption(rows, name) ?? lastName) : name;
  return {
    name,
    isPart,
    caption,
    words: wordsOf(caption),
    pathWords: wordsOf(isPart ? `${name} ${caption}` : name),
    texts,
    values: cells.filter((_, index) => texts[index]?.trim()),
    distinct: new Set(filled).size,
    meanLength: filled.reduce((sum, text) => sum + text.length, 0) / Math.max(1, filled.length),
  };
}

/** The paths of the plain values inside `values`, which are one column's. A list of plain values counts as one. */
function pathsIn(path: string, values: readonly unknown[]): string[] {
  const filled = values.filter((value) => value !== undefined && value !== null);
  const isWrapper = (value: unknown) => isRecord(value) || (Array.isArray(value) && value.some(isRecord));
  const isListOfOne = (value: unknown) => Array.isArray(value) && value.length === 1;
  const holders = filled.every(isListOfOne) ? filled : filled.filter(isWrapper);
  const keys = new Set(holders.flatMap((holder) => Object.keys(holder as object)));
  if (keys.size === 0 || keys.size > MAX_PARTS || holders.length <= filled.length / 2) return [path];
  return [...keys]
    .filter((key) => !key.includes('.'))
    .flatMap((key) =>
      pathsIn(
        `${path}.${key}`,
        holders.map((holder) => own(holder, key)),
      ),
    )
    .slice(0, MAX_PARTS);
}

/** Every column. One that wraps other values, as in an export, gives way to its parts. */
export function profileColumns(rows: readonly JsonObject[]): Column[] {
  return [...new Set(rows.flatMap((row) => Object.keys(row)))]
    .flatMap((name) => {
      const parts = name.includes('.')
        ? [name]
        : pathsIn(
            name,
            rows.map((row) => own(row, name)),
          );
      return keepsItsParts(name, parts) ? [name] : parts;
    })
    .map((name) => columnAt(rows, name));
}
