import { asText, type JsonObject, own } from '../core/json.ts';
import { answerKindOf, type Column } from './profile.ts';

export interface Guess {
  columns: Column[];
  /** Whether nothing else was a likely choice. */
  sure: boolean;
}

const wordSet = (words: string) => new Set(words.split(' '));
const ID_WORDS = wordSet('id uuid guid idx index row no nr key');
const INPUT_WORDS = wordSet(
  'input text message question prompt query sentence utterance review body content subject title description ' +
    'comment document passage context premise hypothesis problem choices options code tweet',
);
/** From the strongest sign to the weakest. */
const ANSWER_WORDS = [
  wordSet('answer answers label labels expected gold truth target correct'),
  wordSet('output intent category class sentiment solution'),
  wordSet('result response completion topic tag type'),
];
const NOT_ANSWER_WORDS = wordSet('predicted prediction model by at confidence');
const SAMPLE_ROWS = 200;

const hasWord = (column: Column, words: Set<string>) => column.words.some((word) => words.has(word));
const isUnique = (column: Column) => column.distinct === column.values.length;

function isId(column: Column): boolean {
  if (!isUnique(column)) return false;
  if (ID_WORDS.has(column.words.at(-1) ?? '') && answerRank(column) === 0) return true;
  const first = Number(column.values[0]);
  const counts = column.values.length > 2 && column.values.every((value, at) => Number(value) === first + at);
  return counts && answerRank(column) === 0 && !hasWord(column, INPUT_WORDS);
}

/** 0 if its name does not suggest an answer. `label_text` ranks above `label`, which ranks above `label_id`. */
function answerRank(column: Column): number {
  const tier = ANSWER_WORDS.findIndex((words) => hasWord(column, words));
  if (tier < 0 || hasWord(column, NOT_ANSWER_WORDS)) return 0;
  const inWords = column.values.some((value) => Number.isNaN(Number(value)));
  return 2 * (ANSWER_WORDS.length - tier) + Number(inWords);
}

/** Ids and empty columns play no part, unless nothing else is left. */
function candidates(columns: readonly Column[]): Column[] {
  const filled = columns.filter((column) => column.values.length > 0);
  const useful = filled.filter((column) => !isId(column));
  return useful.length > 0 ? useful : filled;
}

function best(columns: readonly Column[], score: (column: Column) => number): Column[] {
  const top = columns.reduce((most, column) => Math.max(most, score(column)), -Infinity);
  return columns.filter((column) => score(column) === top);
}

/** A column that is not named like an input is left out when in doubt, since it might give the answer away. */
export function guessInput(columns: readonly Column[]): Guess {
  const all = candidates(columns);
  const unlikeAnswers = all.filter((column) => answerRank(column) === 0);
  const pool = unlikeAnswers.length > 0 ? unlikeAnswers : all;
  const varied = (column: Column) => column.distinct > column.values.length / 2;
  const named = pool.filter((column) => hasWord(column, INPUT_WORDS) && varied(column));
  const [longest, next] = pool.toSorted((a, b) => b.meanLength * b.distinct - a.meanLength * a.distinct);
  if (named.length > 0) return { columns: named, sure: named.length === 1 && named[0] === longest };
  if (!longest) return { columns: [], sure: false };
  return { columns: [longest], sure: !next || longest.meanLength > 3 * next.meanLength };
}

function isQuotedFrom(inputs: readonly Column[], column: Column, rows: readonly JsonObject[]): boolean {
  const textOf = (row: JsonObject, { name }: Column) => asText(own(row, name) ?? '').toLowerCase();
  const filled = rows.slice(0, SAMPLE_ROWS).filter((row) => textOf(row, column) !== '');
  const quoted = filled.filter((row) =>
    inputs.some((input) => textOf(row, input).includes(textOf(row, column))),
  );
  return quoted.length > filled.length / 2;
}

export function guessAnswer(
  columns: readonly Column[],
  inputs: readonly Column[],
  rows: readonly JsonObject[],
): Guess {
  const pool = candidates(columns.filter((column) => !inputs.includes(column)));
  const named = pool.filter((column) => answerRank(column) > 0);
  if (pool.length <= 1) return { columns: pool.filter((column) => !isId(column)), sure: true };
  if (named.length > 0) return { columns: best(named, answerRank).slice(0, 1), sure: named.length === 1 };
  const extracted = pool.filter((column) => isQuotedFrom(inputs, column, rows));
  if (extracted.length > 1) return { columns: extracted, sure: false };
  const labelled = pool.filter((column) => column.distinct > 1 && answerKindOf(column).kind === 'label');
  return { columns: (labelled.length > 0 ? labelled : pool).slice(-1), sure: false };
}
