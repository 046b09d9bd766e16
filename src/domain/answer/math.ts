import { folded } from '../unicode.ts';
import { markedIn, withoutTextCommands } from './marks.ts';
import { canonicalNumber } from './numbers.ts';
import { isUnit, MODIFIER, type Qualifiers } from './units.ts';

const FORMULA = /[\d\\$]/;
const SENTENCE_END = /(?:\. +|\n)(?=\p{Lu}\p{Ll}|I )|\n\s*\n/u;
/** A formula with only words after it. */
const OPENING_FORMULA = /^(\$[^$]+\$|\\\(.+?\\\)),? (\p{L}+)[\p{L} ,.']*$/u;
const DELIMITED = /^\$\$?([^$]+)\$\$?$|^\\\(((?:(?!\\\)).)+)\\\)$/;
/** All up to the last verb of a sentence such as "The largest $n$ is 34". */
const SUBJECT = /^(?![^\n]{0,300}\b(?:not|false)\b)\p{Lu}\p{Ll}*\b[^\n]{0,300} (?:is|are|equals|be):?\s/u;

/** Words outside a command, or no formula at all. */
const WORDY = /^[^\d\\$]*$|(?:^|\s)\p{L}{2,} /u;

/** A formula without the sentence around it. */
function formulaIn(sentence: string): string {
  const formula = sentence.replace(SUBJECT, '').trim();
  const [, opening, word = ''] = OPENING_FORMULA.exec(formula) ?? [];
  const bare = (opening && !MODIFIER.test(word) ? opening : formula).replace(/(?<!\.)\.$/, '');
  return bare.replace(DELIMITED, '$1$2').trim();
}

/** The formula that a reply gives: its last marked one. A sentence about a boxed formula does not replace it. */
export function findMath(text: string): string {
  const marked = markedIn(text).map(({ mark, text }) => ({
    isBox: mark.endsWith('{'),
    formula: formulaIn(text.split(SENTENCE_END, 1)[0] ?? ''),
  }));
  const last = marked.find(({ formula }) => FORMULA.test(formula)) ?? marked[0];
  const box = last && WORDY.test(last.formula) ? marked.find(({ isBox }) => isBox) : undefined;
  return ((box ?? last)?.formula ?? formulaIn(text)) || text;
}

/** Applied in order, like `SPELLING`. */
const SPACING: [RegExp, string][] = [
  [/\\\\/g, '⏎'],
  [/(?<=\d) (\d{1,9})\/(\d{1,9})/g, '\\frac{$1}{$2}'],
  // A comma before a space parts two numbers, and groups no digits.
  [/(?<=\d),(?:\s|\\[ ,;]|\\quad)/g, '‚'],
  [/\\(?:left|right|displaystyle|quad)(?![a-z])|\\[!,;: ()[\]]|\\?\$|\*\*|\s/g, ''],
  [/\\[dtc]frac/g, '\\frac'],
  [/[−–]/g, '-'],
  [/(?<!\.)\.$/, ''],
];

/** They change spelling only: no arithmetic is done. */
const SPELLING: [RegExp, string][] = [
  [/\^\{?\\circ\}?|°|\\?%|\.$/g, ''],
  [/\{,\}/g, ','],
  [/\\sqrt(\w)/g, '\\sqrt{$1}'],
  [/\\frac(\w)/g, '\\frac{$1}'],
  [/(\\frac\{[^{}]{1,40}\})(\w)/g, '$1{$2}'],
  [/(?<=^|[(,‚[])(-?\d+)\/(\d+)(?=$|[,‚)\]])/g, '\\frac{$1}{$2}'],
  [/\\frac\{-(\d+)\}/g, '-\\frac{$1}'],
  [/([_^])\{(\w)\}/g, '$1$2'],
  [/^\(([A-Z])\)$/, '$1'],
  [/⏎/g, '\\\\'],
];

const rewritten = (text: string, rewrites: [RegExp, string][]) =>
  rewrites.reduce((result, [pattern, spelling]) => result.replace(pattern, spelling), text);

const NAME = /^([a-z])(?:=|\\in(?!fty))(?=[^=]+$)/i;
const TEXT_UNIT = /(?<=[\d}])\\(?:text|mbox)\{([a-z]{2,30})\}(?:\^(\d))?$/i;
/** Not one letter, which would be a variable. */
const WORD_UNIT = /(?<=[\d}]\$?) ((?:square |cubic )?[a-z]{2,20})$/;
const COUNTED = /^(?!dozens|times|quarters|.*ths$)[a-z]{3,}s$/;

/** A formula in one spelling, and apart from it the unit and the variable that were stated with it. */
export function readMath(given: string): Qualifiers & { formula: string } {
  if (/^[1-9]\d*$/.test(given)) return { formula: given };
  const text = folded(given);
  const word = WORD_UNIT.exec(text)?.[1];
  const wordUnit = word && (isUnit(word) || COUNTED.test(word)) && !MODIFIER.test(word) ? word : undefined;
  const spaced = rewritten(wordUnit ? text.replace(WORD_UNIT, '') : text, SPACING);
  const [, textWord = '', power = ''] = TEXT_UNIT.exec(spaced) ?? [];
  const textUnit = MODIFIER.test(textWord) ? '' : textWord;
  const sign = /%|°|\\circ/.exec(spaced)?.[0].replace('\\circ', '°');
  const unnamed = rewritten(withoutTextCommands(textUnit ? spaced.replace(TEXT_UNIT, '') : spaced), SPELLING);
  const tidy = unnamed.replace(NAME, '');
  const formula = canonicalNumber(tidy) ?? (/^[a-z]{3,}$/i.test(tidy) ? tidy.toLowerCase() : tidy);
  return {
    formula: formula.replaceAll('‚', canonicalNumber(formula.replaceAll('‚', ',')) ? ', ' : ','),
    unit: wordUnit ?? (textUnit ? textUnit + power : sign),
    name: NAME.exec(unnamed)?.[1],
  };
}
