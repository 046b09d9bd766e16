import { folded } from '../unicode.ts';
import { canonicalNumber } from './numbers.ts';
import { CURRENCY, type Qualifiers } from './units.ts';

/** One figure of a text, with its sign, scale and unit. */
export interface Figure extends Qualifiers {
  /** In its canonical spelling, or a fraction. Absent for `2,5`, `5:30` and whatever else is not one number. */
  number: string | undefined;
  written: string;
  hasCurrency: boolean;
  start: number;
  /** Where it ends, before any unit that follows. */
  end: number;
}

const POWERS = new Map(
  Object.entries({
    ...{ hundred: 2, thousand: 3, lakh: 5, million: 6, crore: 7, billion: 9, trillion: 12 },
    ...{ k: 3, m: 6, b: 9, bn: 9 },
    ...{ 百: 2, 千: 3, 万: 4, 萬: 4, 亿: 8, 億: 8, 천: 3, 만: 4, 억: 8 },
  }),
);
const EASTERN_SCALE = '[百千万萬亿億천만억]';

/** Unicode keeps each script's digits in a run that starts with its zero. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}

/** `1万2千` is 12,000, and `2千万` is 20,000,000: a scale multiplies all the smaller parts before it. */
function easternSum(text: string): string {
  const parts: bigint[] = [];
  for (const [token] of text.matchAll(/\d+|\D/g)) {
    if (/\d/.test(token)) parts.push(BigInt(token));
    else {
      const scale = 10n ** BigInt(POWERS.get(token) ?? 0);
      let sum = parts.pop() ?? 0n;
      while ((parts.at(-1) ?? scale) < scale) sum += parts.pop() ?? 0n;
      parts.push(sum * scale);
    }
  }
  return String(parts.reduce((sum, part) => sum + part));
}

/** Applied in order. They change how a figure is spelled, and never which figure is meant. */
const RESPELLINGS: [RegExp, (match: string, ...groups: string[]) => string][] = [
  [/<<[^<>\n]{0,200}>>|<\/?[a-z]{1,8}>/g, () => ''],
  [/(?![0-9])\p{Nd}/gu, asciiDigit],
  [/٫/g, () => '.'],
  [/٬|\{,\}|,\\! ?/g, () => ','],
  [/(?<![\d.,])(?:\d{1,8}[百千万萬亿億천만억]{1,2}){1,6}\d{0,8}(?![\d.])/g, easternSum],
  [/\\(?:text|textbf|mathrm|mathbf|mbox)\{([^{}]{0,200})\}/g, (_, inner) => inner],
  [
    /(\d?)\\[dtc]?frac\{([^{}]{1,30})\}\{([^{}]{1,30})\}/g,
    (_, whole, a, b) => `${whole && `${whole} `}${a}/${b}`,
  ],
  [/(?<![\w\\])\$(?=\S)([^$\n]{1,200})(?<![\s\\])\$(?!\d)/g, (_, inner) => inner],
  [/\^\{?\\circ\}?/g, () => '°'],
  [/\\([$%])|\\[()[\]!]/g, (_, sign = '') => sign],
  [/(?<=\d)\*\*(?=\d)|(?<=\d) \*\* (?=\d)/g, () => '^'],
  [/\*\*|`|(?<![\w*])\*(?=\S)([^*\n]{1,40})\*(?!\w)/g, (_, inner = '') => inner],
  [/[−–‐‑‒﹣]|(?<=^|\s)—(?=\S{0,3}\d)|(?:\b(?:minus|negative) |负|負|マイナス)(?=\S{0,3} ?\d)/gi, () => '-'],
  [/(?<=\d)[./]-(?!\d)/g, () => ''],
  // The space in `5 100-dollar bills` groups no digits.
  [/(?<=(?<![\w.])\d{1,3})(?:[ \u00a0\u2009\u202f'’_]|\\,)(?=\d{3}(?!\d))(?![1-9]\d\d-[a-z])/g, () => ','],
  [/\\[,;: ]|[\u00a0\u2009\u202f]/g, () => ' '],
];

/** The text with its figures in the one spelling that `figuresIn` reads. */
export function respelt(text: string): string {
  if (/^-?[\d,]+(?:\.\d+)?$/.test(text)) return text;
  return RESPELLINGS.reduce((result, [from, to]) => result.replace(from, to), folded(text).trim());
}

/** A figure does not start inside a name or a unit, such as `CO2` or `m^2`. */
const START = String.raw`(?<![A-Za-z\d]|[A-Za-z][\^_]\{?-?)`;
const PREFIX = String.raw`(?<sign>(?<!\))[-+])?(?:(?<currency>${CURRENCY}) ?(?<innerSign>- ?)?)?`;
/** With all that is glued to it, so that no part of `2,5`, `10-12` or `2 1/2` is taken for the whole. */
const DIGITS = String.raw`(?<digits>(?:\d+|(?<![.\p{L}])\.\d+)(?:[.,:/_-]\d+){0,200}(?:[eE][+-]?\d+)?(?: \d+/\d+)?)`;
const SCALE_WORD = String.raw` (?:[Hh]undred|[Tt]housand|[Ll]akh|[Cc]rore|[MmBb]illion|[Tt]rillion)s?\b`;
const SCALE = String.raw`(?<scale>(?:${SCALE_WORD}| ?${EASTERN_SCALE}(?![米克])){1,3}|(?:[kKmMB]|bn)\b)?`;
const SUFFIX = String.raw`(?<lateSign>-(?=$|[.,;)\n]| ${CURRENCY}))?`;
const FIGURE = new RegExp(`${START}${PREFIX}${DIGITS}${SCALE}${SUFFIX}`, 'gu');

const WORD = String.raw`\p{L}[\p{L}\p{M}]{0,30}(?:\^?[23]|[²³])?`;
const UNIT = new RegExp(
  String.raw`^ ?(%|°(?: ?[CF]\b)?|[℃℉]|\p{Sc}(?!\d)|(?!in \p{L})(?:(?:square|cubic|sq\.?|degrees(?= [CF])) )?${WORD}(?:(?:/| per )${WORD})?)`,
  'u',
);
const NAME = /(?<![\p{L}\d]|[-+*/] ?)(\p{L}(?:_?\d)?) ?= ?$/u;
const LAKH_GROUPS = /^\d\d?(?:,\d\d)+,\d{3}(?:\.\d+)?$/;

/** `undefined` for a letter that may be a scale or a unit, as in `5M`. */
function powerOf(scale: string, hasCurrency: boolean): number | undefined {
  if (/^[MB]$/.test(scale) && !hasCurrency) return undefined;
  const words = scale.toLowerCase().match(/[a-z]+|\S/g) ?? [];
  return words.reduce((sum, word) => sum + (POWERS.get(word.replace(/s$/, '')) ?? 0), 0);
}

function numberOf(digits: string, power: number | undefined, negative: boolean): string | undefined {
  const sign = negative ? '-' : '';
  if (/^\d+\/\d+$/.test(digits)) return power === 0 ? sign + digits : undefined;
  const size = canonicalNumber(LAKH_GROUPS.test(digits) ? digits.replaceAll(',', '') : digits);
  return size === undefined || power === undefined ? undefined : canonicalNumber(`${sign}${size}e${power}`);
}

function figureAt(text: string, match: RegExpExecArray): Figure {
  const { sign, currency, innerSign, digits = '', scale: letters = '', lateSign } = match.groups ?? {};
  const after = text.slice(match.index + match[0].length, match.index + match[0].length + 2);
  // Without a currency, `5m` is metres, and `273K` is kelvin unless it counts something.
  const isUnit = !currency && (letters === 'm' || (letters === 'K' && !/^ \p{L}/u.test(after)));
  const end = match.index + match[0].length - (isUnit && !lateSign ? 1 : 0);
  const minuses = [sign, innerSign, lateSign].filter((mark) => mark?.startsWith('-')).length;
  const power = powerOf(isUnit ? '' : letters, currency !== undefined);
  return {
    number: minuses > 1 ? undefined : numberOf(digits, power, minuses === 1),
    written: text.slice(match.index, end),
    hasCurrency: currency !== undefined,
    unit: currency ?? UNIT.exec(text.slice(end, end + 80))?.[1],
    name: NAME.exec(text.slice(Math.max(0, match.index - 9), match.index))?.[1],
    start: match.index,
    end,
  };
}

/** The figures of a text that is `respelt`: at most `count`, from its start or, if negative, from its end. */
export function figuresIn(text: string, count: number): Figure[] {
  const matches = [...text.matchAll(FIGURE)];
  return (count < 0 ? matches.slice(count) : matches.slice(0, count)).map((match) => figureAt(text, match));
}

const MAX_QUANTITY_LENGTH = 200;
/** In accounts, brackets make an amount negative. A bare `(500)` may be either. */
const BRACKETED_AMOUNT = new RegExp(
  String.raw`^(?:(${CURRENCY} ?)\(([\d.,]+)\)|\((${CURRENCY} ?[\d.,]+|\d+[.,][\d.,]+)\))$`,
  'u',
);
/** These stand where a unit might, and change the number or its sign. */
const NO_UNIT = /^(?:cr|dr|squared|cubed|pi|π)$/i;

/** The figure that is the whole of a text, apart from a variable's name before it and a unit after it. */
export function quantityOf(given: string): Figure | undefined {
  if (given.length > MAX_QUANTITY_LENGTH && !/^-?\d+$/.test(given)) return undefined;
  const text = respelt(given)
    .replace(BRACKETED_AMOUNT, '-$1$2$3')
    .replace(/^([-+]) /, '$1')
    .replace(/\.$/, '');
  const [figure] = figuresIn(text, 1);
  if (!figure || text.slice(0, figure.start).replace(NAME, '') !== '') return undefined;
  const rest = text.slice(figure.end);
  const unexplained = (figure.hasCurrency ? rest.replace(/^(?:\/| per )\p{L}+/u, '') : rest).replace(
    UNIT,
    '',
  );
  if (unexplained !== '') return undefined;
  const changed = rest.split(' ').some((word) => NO_UNIT.test(word));
  return changed ? { ...figure, number: undefined, written: text } : figure;
}
