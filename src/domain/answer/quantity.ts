import { folded } from '../unicode.ts';
import { withoutTextCommands } from './marks.ts';
import { canonicalNumber } from './numbers.ts';
import { CURRENCY, isCurrency, type Qualifiers } from './units.ts';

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

/** The words that multiply by a power of ten, in the singular. */
const SCALE_WORDS = Object.entries({
  2: 'hundred 百',
  3: 'thousand tausend тыс тысяч тысячи हज़ार हजार 千 천',
  4: '万 萬 만',
  5: 'lakh lac लाख',
  6: 'million millionen millón millone milhõe mio mln млн',
  7: 'crore करोड़',
  8: '亿 億 억',
  9: 'billion bn milliard milliarden mrd млрд',
  12: 'trillion',
}).flatMap(([power, words]) => words.split(' ').map((word) => [word, Number(power)] as const));
const POWERS = new Map([...SCALE_WORDS, ...Object.entries({ k: 3, m: 6, mm: 6, b: 9 })]);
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

const SPELT_SCALE = SCALE_WORDS.flatMap(([word]) => (word.length > 1 ? word : [])).join('|');
const AMOUNT = String.raw`${CURRENCY} ?[\d.,]+|[\d.,]+ ?${CURRENCY}|\d+[.,][\d.,]+`;
/** In accounts, brackets make an amount negative. A bare `(500)` may be either, and "a fee ($5)" is an aside. */
const BRACKETED_AMOUNT = new RegExp(
  String.raw`(?<=^|: |\b(?:is|was) )(?:(${CURRENCY} ?)\(([\d.,]+)\)|\((${AMOUNT})\))(?=\.?$)`,
  'gmu',
);

/** Applied in order. They change how a figure is spelled, and never which figure is meant. */
const RESPELLINGS: [RegExp, (match: string, ...groups: string[]) => string][] = [
  [/<<[^<>\n]{0,200}>>|<\/?[a-z]{1,8}>/g, () => ''],
  [/(?![0-9])\p{Nd}/gu, asciiDigit],
  [/٫/g, () => '.'],
  [/٬|\{,\}|,\\! ?/g, () => ','],
  [/(?<![\d.,])(?:\d{1,8}[百千万萬亿億천만억]{1,2}){1,6}\d{0,8}(?![\d.米克])/g, easternSum],
  [
    /(\d?)\\[dtc]?frac\{([^{}]{1,30})\}\{([^{}]{1,30})\}/g,
    (_, whole, a, b) => `${whole && `${whole} `}${a}/${b}`,
  ],
  [/(?<![\w\\])\$(?=\S)([^$\n]{1,200})(?<![\s\\])\$(?!\d)/g, (_, inner) => inner],
  [/\^\{?\\circ\}?/g, () => '°'],
  [/\\([$%])|\\[()[\]!]/g, (_, sign = '') => sign],
  [/(?<=\d)\*\*(?=\d)|(?<=\d) \*\* (?=\d)/g, () => '^'],
  [/\*{2,3}|`|(?<![\w*])\*(?=\S)([^*\n]{1,40})\*(?!\w)/g, (_, inner = '') => inner],
  [/[−–‐‑‒﹣]|(?<=^|\s)—(?=\S{0,3}\d)|(?:\b(?:minus|negative) |负|負|マイナス)(?=\S{0,3} ?\d)/gi, () => '-'],
  [/(?<=\d)[./]-(?!\d)/g, () => ''],
  // The space in `5 100-dollar bills` groups no digits.
  [/(?<=(?<![\w.])\d{1,3})(?:[ \u00a0\u2009\u202f'’_]|\\,)(?=\d{3}(?!\d))(?![1-9]\d\d-[a-z])/g, () => ','],
  [/\\[,;: ]|[\u00a0\u2009\u202f]/g, () => ' '],
  [/ {2,}/g, () => ' '],
  [
    new RegExp(String.raw`(?<=\d)[ -]?(${SPELT_SCALE})s?(?![\p{L}\p{M}])`, 'giu'),
    (_, word) => ` ${word.toLowerCase()}`,
  ],
  [BRACKETED_AMOUNT, (_, currency = '', digits = '', amount = '') => `-${currency}${digits}${amount}`],
  [/(?<== )- /g, () => '-'],
];

/** The text with its figures in the one spelling that `figuresIn` reads. */
export function respelt(text: string): string {
  if (/^-?[\d,]+(?:\.\d+)?$/.test(text)) return text;
  const plain = withoutTextCommands(folded(text)).trim();
  return RESPELLINGS.reduce((result, [from, to]) => result.replace(from, to), plain);
}

/** A figure does not start inside a name or a unit, such as `CO2` or `m^2`. */
const START = String.raw`(?<![A-Za-z\d]|[A-Za-z][\^_]\{?-?)`;
const PREFIX = String.raw`(?<sign>(?<!\))[-+])?(?:(?<currency>${CURRENCY}) ?(?<innerSign>- ?)?)?`;
/** With all that is glued to it, so that no part of `2,5`, `10-12` or `2 1/2` is taken for the whole. */
const DIGITS = String.raw`(?<digits>(?:\d+|(?<![.\p{L}])\.\d+)(?:[.,:/_-]\d+){0,200}(?:[eE][+-]?\d+)?(?: \d+/\d+)?)`;
const SCALE_WORD = String.raw` (?:${SPELT_SCALE})s?(?![\p{L}\p{M}])| ?${EASTERN_SCALE}(?![米克])`;
/** After a space, a capital is a scale only in an amount: `$5 M`, but not `5 K`. */
const SPACED_LETTER = String.raw` (?:k|M(?=\p{Sc})|(?:[KmB]|MM?)(?<=${CURRENCY} ?[\d.,]{1,20} \w+))(?![\p{L}\d'-])`;
const SCALE = `(?<scale>(?:${SCALE_WORD}){1,3}|(?:[kKmMB]|MM)\\b|${SPACED_LETTER})?`;
const SUFFIX = String.raw`(?<lateSign>-(?=$|[.,;)\n]| ${CURRENCY}))?`;
const FIGURE = new RegExp(`${START}${PREFIX}${DIGITS}${SCALE}${SUFFIX}`, 'gu');

const WORD = String.raw`\p{L}[\p{L}\p{M}]{0,30}(?:\^?[23]|[²³])?`;
const FUNCTION_WORD = String.raw`(?:in [\p{L}\d]|(?:a|an|each|every|per|total|altogether)\b)`;
const UNIT = new RegExp(
  String.raw`^ ?(?:(?:more|US|metric|business) )?(%|‰|°(?: ?[CF]\b)?|[℃℉]|\p{Sc}(?!\d)|(?!${FUNCTION_WORD})(?:(?:square|cubic|sq\.?|degrees(?= [CF])) )?${WORD}(?:(?:/| per )${WORD})?)`,
  'u',
);
const NAME = /(?<![\p{L}\d]|[-+*/] ?)(\p{L}(?:_?\d)?) ?= ?$/u;
const LAKH_GROUPS = /^\d\d?(?:,\d\d)+,\d{3}(?:\.\d+)?$/;

/** `undefined` for a letter that may be a scale or a unit, as in `5M`. */
function powerOf(scale: string, hasCurrency: boolean): number | undefined {
  if (/^ ?(?:MM?|B)$/.test(scale) && !hasCurrency) return undefined;
  const words = scale.toLowerCase().match(new RegExp(`${EASTERN_SCALE}|\\S+`, 'g')) ?? [];
  return words.reduce((sum, word) => sum + (POWERS.get(word.replace(/s$/, '')) ?? 0), 0);
}

function numberOf(digits: string, power: number | undefined, negative: boolean): string | undefined {
  const sign = negative ? '-' : '';
  if (/^\d+\/\d+$/.test(digits)) return power === 0 ? sign + digits : undefined;
  const size = canonicalNumber(LAKH_GROUPS.test(digits) ? digits.replaceAll(',', '') : digits);
  return size === undefined || power === undefined ? undefined : canonicalNumber(`${sign}${size}e${power}`);
}

/** A code says more than a sign, as in `$5 CAD`. */
function unitOf(currency: string | undefined, after: string): string | undefined {
  const unit = UNIT.exec(after)?.[1];
  return unit && /^[A-Z]{3}$/.test(unit) && isCurrency(unit) ? unit : (currency ?? unit);
}

function figureAt(text: string, match: RegExpExecArray): Figure {
  const { sign, currency, innerSign, digits = '', scale: letters = '', lateSign } = match.groups ?? {};
  const after = text.slice(match.index + match[0].length, match.index + match[0].length + 2);
  // Without a currency, `5m` is metres, and `273K` is kelvin unless it counts something.
  const isSymbol = !currency && (letters === 'm' || (letters === 'K' && !/^ \p{L}/u.test(after)));
  const end = match.index + match[0].length - (isSymbol && !lateSign ? 1 : 0);
  const minuses = [sign, innerSign, lateSign].filter((mark) => mark?.startsWith('-')).length;
  const power = powerOf(isSymbol ? '' : letters, currency !== undefined);
  return {
    number: minuses > 1 ? undefined : numberOf(digits, power, minuses === 1),
    written: text.slice(match.index, end),
    hasCurrency: currency !== undefined,
    unit: unitOf(currency, text.slice(end, end + 80)),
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
/** These stand where a unit might, and change the number or its sign. */
const NO_UNIT = /^(?:cr|dr|squared|cubed|pi|π)$/i;

/** The figure that is the whole of a text, apart from a variable's name before it and a unit after it. */
export function quantityOf(given: string): Figure | undefined {
  if (given.length > MAX_QUANTITY_LENGTH && !/^-?\d+$/.test(given)) return undefined;
  const text = respelt(given)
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
