import { markedIn, unwrapped } from './marks.ts';
import { type Figure, figuresIn, quantityOf, respelt } from './quantity.ts';
import { isUnit, MODIFIER } from './units.ts';

/** So many figures are looked at, after a mark or at the end, and so much text on each side of one. */
const MAX_FIGURES = 100;
const LAST_FIGURES = 3;
const CONTEXT = 60;

const OPERAND_BEFORE = String.raw`(?:[\d)}%π]|\\pi|(?<!\p{L})\p{L})`;
const OPERAND_AFTER = String.raw`\(?-?\p{Sc}?(?:\.?\d|[b-z](?!\p{L}))`;
const OPERATOR_BEFORE = new RegExp(
  [
    String.raw`[×÷·^<≤≥≠±√]|[<>!]=|^>(?! )|[^\n] >|\S ?\+|\p{L} \*|\b(?:more|less|fewer|greater) than`,
    String.raw`${OPERAND_BEFORE} ?[-*/>]|[\d)] ?x|\d (?:plus|times|mod|divided by)`,
    String.raw`\\(?:times|cdot|div|pm|[lgn]eq?|sqrt(?:\[\d\])?)|\b(?:sqrt|log|ln|sin|cos|tan)(?=\()`,
    // A dash before an unknown currency may be a sign.
    String.raw`(?:^|\s)-\p{L}{1,3}\.?`,
  ]
    .map((operator) => `(?:${operator}) ?[({]?$`)
    .join('|'),
  'u',
);
const OPERATOR_AFTER = new RegExp(
  String.raw`^(?:\p{No}|\^|\.?\\overline| ?(?:[π√±]|\\p[im]|\\sqrt|and a half)|[a-z%]? ?(?:[-+*×÷·]|x(?=[ \d])|/(?= ?[\d(.\p{Sc}])|\\times|\\cdot|\\div) ?${OPERAND_AFTER})`,
  'u',
);
const NEGATION_BEFORE =
  /(?:\b(?:not|never|cannot|nor)|n['’]t|不是|不等于)(?: (?:be|equals?|to|exactly|about|quite)){0,3} ?$/i;
const NEGATION_AFTER = /^ is (?:wrong|incorrect)|^ is(?: not|n['’]t) (?:right|correct|the answer)/;
/** It says how a figure is rounded, and is no figure itself. */
const PRECISION = /\(?\bto \d{1,2} ?(?:decimals?|places?|significant|sig|d\.?p|s\.?f)\b/gi;
/** In a line `12 = 3 x 4`, the result comes first. */
const LATE_WORKING = /(?<=^[\d.,]{1,20}) = [\d.]+(?: ?[-+*x×/÷] ?[\d.]+)+$/gm;

const ALTERNATIVE = /^,? ?(?:or|(?:or )?(?:maybe|perhaps|possibly)|或者?) ?$|^$/;
const RANGE = /^ ?(?:to|through|[~〜到至]) ?$/;
const SEPARATOR = /^ ?(?:[,;、|]|,? ?and|&)? ?$/;
const NEXT_ITEM = /^[,;]?\s*\n\s*(?:[-*•] )?$/;
const ITEM_START = /(?:^|\n)\s*(?:[-*•] )?$/;
const LIST_NUMBER = /^(?:\d{1,2}[.)]|[a-z]\)) (?=\S{0,2}\d[^\p{L}\n]{0,30}$)/gmu;
/** "From 10 to 15" is a change that ends at 15, unless these words call it a range. */
const RANGE_WORD = /\b(?:rang|var[yi]|anywhere|anything|somewhere)[^.\n]*$/i;

const before = (text: string, { start }: Figure) => text.slice(Math.max(0, start - CONTEXT), start);
const after = (text: string, { end }: Figure) => text.slice(end, end + CONTEXT);
const isMeasure = ({ unit, hasCurrency }: Figure) => !hasCurrency && unit !== undefined && isUnit(unit);

/** The figures of a text, and what its words say of each. */
class Prose {
  readonly text: string;
  readonly figures: Figure[];

  /** `count` figures are read from the start or, if it is negative, from the end. */
  constructor(given: string, count: number) {
    this.text = respelt(given).replace(PRECISION, ';;').replace(LATE_WORKING, '').replace(LIST_NUMBER, '- ');
    this.figures = figuresIn(this.text, count);
  }

  /** What stands between a figure and the next, without a unit that both have. */
  #gapAfter(index: number): string | undefined {
    const [first, second] = [this.figures[index], this.figures[index + 1]];
    if (!first || !second) return undefined;
    const gap = this.text.slice(first.end, second.start);
    const { unit } = first;
    return unit && unit === second.unit && gap.trimStart().startsWith(unit)
      ? gap.trimStart().slice(unit.length)
      : gap;
  }

  /** Whether a figure and the next are items of one list, or the ends of a range. */
  #listedWithNext(index: number): boolean {
    const [first, second, gap] = [this.figures[index], this.figures[index + 1], this.#gapAfter(index)];
    if (!first || !second || gap === undefined || gap.length > CONTEXT) return false;
    const lead = before(this.text, first);
    // "3 times 6, or 18" says one thing twice.
    const isWorking = OPERATOR_BEFORE.test(lead) || /\b(?:times|plus|of|by) $/.test(lead);
    if (ALTERNATIVE.test(gap)) return !(gap === ', or ' && isWorking);
    // "5 hours 18 minutes" is one quantity in two parts.
    if (gap.trim() === first.unit && [first, second].every(isMeasure)) return true;
    if (RANGE.test(gap)) return !/\bfrom $/i.test(lead) || RANGE_WORD.test(lead);
    if (NEXT_ITEM.test(gap)) return ITEM_START.test(lead) && first.number !== second.number;
    if (!SEPARATOR.test(gap) || (gap === ' ' && second.hasCurrency && !first.hasCurrency)) return false;
    // "In 2020, 15 people came" is no list: it has two figures only, and its sentence goes on.
    const goesOn = /^[ -]?\p{L}/u.test(after(this.text, second));
    const hasThird = [index - 1, index + 1].some((other) => SEPARATOR.test(this.#gapAfter(other) ?? '.'));
    return !goesOn || hasThird || /\bbetween $/i.test(lead);
  }

  last(): Figure | undefined {
    return this.standing(this.figures.length - 1);
  }

  /** The figure after the last `=` among the first `count`. */
  result(count = this.figures.length): Figure | undefined {
    const follows = (figure: Figure) => /[=≈] ?$/.test(before(this.text, figure));
    return this.standing(this.figures.slice(0, count).findLastIndex(follows));
  }

  /** The figure, unless it is negated, or part of a list or an expression. */
  standing(index: number): Figure | undefined {
    const figure = this.figures[index];
    if (!figure || this.#listedWithNext(index - 1) || this.#listedWithNext(index)) return undefined;
    const [lead, tail] = [before(this.text, figure), after(this.text, figure)];
    if (OPERATOR_BEFORE.test(lead) || OPERATOR_AFTER.test(tail)) return undefined;
    if (NEGATION_BEFORE.test(lead) || NEGATION_AFTER.test(tail)) return undefined;
    return { ...figure, unit: figure.unit && isUnit(figure.unit) ? figure.unit : undefined };
  }
}

/** A figure after these words gives a circumstance, as in "after 3 days" or "the 3 boxes". */
const CIRCUMSTANCE =
  /\b(?:after|in|for|over|on|during|across|among|from|with|(?<!total )of|the|all|day|week|month|year) $/i;
const SENTENCE_END = /[.!?](?:\s|$)|[。\n]| (?:because|since)\b|(?<=^|\d|\p{L}{2}) \(/u;
const CHECKING = /\b(?:[Cc]heck|[Vv]erif)[a-z]*:/;

/**
 * The figure that opens the marked sentence. Else the reply's last result, if the sentence is working or repeats
 * that result. Else its first figure that is no circumstance.
 */
function markedFigure(marked: string, reply: string): Figure | undefined {
  const prose = new Prose(marked.split(CHECKING, 1)[0] ?? '', MAX_FIGURES);
  const { text, figures } = prose;
  const from = figures[0]?.end ?? 0;
  const length = text.slice(from).search(SENTENCE_END);
  const sentence = figures.filter(({ start }) => length < 0 || start < from + length);
  const isMeant = (figure: Figure) =>
    !CIRCUMSTANCE.test(before(text, figure)) || (figure.hasCurrency && !/from $/.test(before(text, figure)));
  const own = prose.standing(Math.max(0, sentence.findIndex(isMeant)));
  if (own && /^$|= ?$/.test(before(text, own)) && !/^ ?=/.test(after(text, own))) return own;
  if (prose.result(sentence.length)) return prose.result() ?? prose.result(sentence.length);
  const result = sentence.length > 1 ? new Prose(reply, -MAX_FIGURES).result()?.number : undefined;
  const repeated = sentence.findIndex((figure) => result && figure.number === result && isMeant(figure));
  return prose.standing(repeated) ?? own;
}

/** With no digit after it, "The answer is" is only a remark, while "Answer:" gives an answer that is no number. */
const markedNumber = (text: string) =>
  markedIn(text).find(({ mark, text }) => /\p{Nd}/u.test(text) || /[:：>{]$/.test(mark))?.text;

/** A worked solution may end with the line `A: 18`. */
const WORKING = /^[\s\S]*\nA: /;
/** Words that may go with a key's figure, and say nothing of its size or sign: `Total: 18 years old`. */
const KEY_WORDS =
  /^[\p{L} ]+(?::| is|(?<=\p{L}{2}) =) | (?:old|each|(?:in )?total|(?:an?|each|per|of) \p{L}+)$/gu;
/** The first word of a compound, as in `18 apple pies`. */
const COMPOUND = /(?<=\d )(\p{L}+)[ -](?=\p{L}+s$)/u;
const unlessUnit = (match: string, word: string) => (isUnit(word) ? match : '');

/** The figure that a key states: the whole key, or the answer of a worked solution. */
export function keyFigure(key: string): Figure | undefined {
  const marked = markedNumber(key);
  if (marked !== undefined) return quantityOf(marked) ?? markedFigure(marked, key);
  const line = unwrapped(key).replace(WORKING, '');
  const bare = line.replace(KEY_WORDS, '');
  const figure = quantityOf(line) ?? quantityOf(bare) ?? quantityOf(bare.replace(COMPOUND, unlessUnit));
  if (!figure?.number || figure.written === line) return figure;
  const words = respelt(line)
    .replace(figure.written, ' ')
    .split(/\P{L}+/u);
  return words.some((word) => MODIFIER.test(word)) ? undefined : figure;
}

/** The figure that a reply gives: the marked one, or else the last in its prose. */
export function findFigure(text: string): Figure | undefined {
  const marked = markedNumber(text);
  if (marked !== undefined) return quantityOf(marked) ?? markedFigure(marked, text);
  // In accounts this is a negative amount, and elsewhere a positive one.
  if (/^\(\d+\)$/.test(text)) return undefined;
  return quantityOf(text) ?? new Prose(text, -LAST_FIGURES).last();
}
