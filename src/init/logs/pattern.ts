import { wholeJson } from '../../domain/answer/find-json.ts';

/** Texts as what they share and what they do not. `slots[n]` has each text's part between `literals[n]` and the next. */
export interface Pattern {
  literals: string[];
  slots: string[][];
}

// Inputs may begin or end alike by chance, so shared text counts only as far as a place where a writer would break it.
const OPENING = /^[\s\S]*(?:\n|[:.?!] +|[\s=:(]["'“`]+|>|^["“`]+)/;
const CLOSING = /(?:[\n"”`<]|'(?!\p{L})|(?<=[.?!]) (?=\S+ \S+)| (?=\p{Lu}\S* \S+ \S))[\s\S]*$/u;
/** What may stand between two inputs: a caption such as `Body: `, or a line of its own. */
const DIVIDER = /\n[^\n:]{1,40}: |\n(?=([^\n]+\n))|[,;|] [\p{L} ]{1,30}: /gu;
const MOST_SLOTS = 12;
const MOST_DIVIDERS = 200;

function sharedLength(texts: readonly string[], charAt: (text: string, index: number) => string | undefined) {
  const [first = ''] = texts;
  return texts.reduce((most, text) => {
    let length = 0;
    while (length < most && charAt(text, length) === charAt(first, length)) length++;
    return length;
  }, first.length);
}

function split(texts: readonly string[], room: number): Pattern {
  const [first = ''] = texts;
  if (texts.every((text) => text === first)) return { literals: [first], slots: [] };
  if (texts.every((text) => wholeJson(text))) return { literals: ['', ''], slots: [[...texts]] };
  const start = first.slice(
    0,
    sharedLength(texts, (text, index) => text[index]),
  );
  const opening =
    OPENING.exec(start.replace(/[[{][^\n]*$/, (json) => (/^.\s*["{]/.test(json) ? '' : json)))?.[0] ?? '';
  const rests = texts.map((text) => text.slice(opening.length));
  const end = first.slice(first.length - sharedLength(rests, (text, index) => text.at(-1 - index)));
  const closing = CLOSING.exec(/^[[{]/.test(rests[0] ?? '') ? end.replace(/^[^\n]*/, '') : end)?.[0] ?? '';
  const middles = rests.map((text) => text.slice(0, text.length - closing.length));
  const divider = [...(room > 1 ? (middles[0] ?? '') : '').matchAll(DIVIDER)]
    .slice(0, MOST_DIVIDERS)
    .map(([mark, line = '']) => mark + line)
    .find((mark) => middles.every((text) => text.includes(mark)));
  if (divider === undefined) return { literals: [opening, closing], slots: [middles] };
  const before = split(
    middles.map((text) => text.slice(0, text.indexOf(divider))),
    1,
  );
  const after = split(
    middles.map((text) => text.slice(text.indexOf(divider) + divider.length)),
    room - 1,
  );
  const literals = [
    ...before.literals.slice(0, -1),
    before.literals.at(-1) + divider + after.literals[0],
    ...after.literals.slice(1),
  ];
  literals[0] = opening + literals[0];
  literals.push(literals.pop() + closing);
  return { literals, slots: [...before.slots, ...after.slots] };
}

/** Filling the literals with a text's slots gives exactly that text. JSON is kept whole. */
export const patternOf = (texts: readonly string[]): Pattern => split(texts, MOST_SLOTS);
