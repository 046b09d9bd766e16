import { answerKindOf } from './answer-kind.ts';
import { ANSWER_WORDS, hasAny, headOf, ID_WORDS, INPUT_WORDS, OPTION_WORDS, RECORD_WORDS } from './names.ts';
import type { Column } from './profile.ts';

export interface Guess {
  columns: Column[];
  /** Whether nothing else was a likely choice. */
  sure: boolean;
}

const SAMPLE_ROWS = 200;
const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:/;
const FLAG = /^(0|1|0\.0|1\.0|true|false|yes|no|x|)$/i;

const isUnique = (column: Column) => column.distinct === column.values.length;
const isVaried = (column: Column) => column.distinct > column.values.length / 2;
const isNamedAsInput = (column: Column) => hasAny(column.words, INPUT_WORDS);
const isNoted = (column: Column) =>
  hasAny(column.pathWords, RECORD_WORDS) && (column.isPart || !isNamedAsInput(column));
const isOption = ({ words, caption }: Column) => hasAny(words, OPTION_WORDS) || /^[A-J]$/i.test(caption);

/** 0 if its name does not suggest an answer. `label_text` ranks above `label`, which ranks above `label_id`. */
function answerRank(column: Column): number {
  const tier = ANSWER_WORDS.findIndex((words) => hasAny(column.pathWords, words));
  if (tier < 0 || hasAny(column.pathWords, RECORD_WORDS)) return 0;
  const inWords = column.values.some((value) => typeof value !== 'boolean' && Number.isNaN(Number(value)));
  return 2 * (ANSWER_WORDS.length - tier) + Number(inWords);
}

function isId(column: Column, isLast: boolean): boolean {
  const isNamedAsAnswer = ANSWER_WORDS.some((words) => hasAny(column.words, words));
  if (isNamedAsAnswer) return false;
  if (column.words.at(-1) === 'id') return true;
  // At the end of a row, `key` is more often the answer's.
  if (!isUnique(column) || (isLast && column.words.at(-1) === 'key')) return false;
  if (ID_WORDS.has(column.words.at(-1) ?? '')) return true;
  const first = Number(column.values[0]);
  const counts = column.values.length > 2 && column.values.every((value, at) => Number(value) === first + at);
  return counts && !isLast && !isNamedAsInput(column);
}

/** Ids, times and columns that never change play no part, unless their names say so. Nor do a tool's nested notes. */
export function candidates(columns: readonly Column[]): Column[] {
  const filled = columns.filter((column) => column.values.length > 0);
  return filled.filter((column) => {
    if (isId(column, column === filled.at(-1)) || (column.isPart && isNoted(column))) return false;
    if (!column.isPart && (answerRank(column) > 0 || isNamedAsInput(column))) return true;
    return !column.texts.every((text) => TIME.test(text)) && new Set(column.texts).size > 1;
  });
}

/** Whether two columns say the same in other words, as a label and its number do. */
function areTwins(one: Column, other: Column): boolean {
  if (isVaried(one) || one.distinct !== other.distinct) return false;
  return new Set(one.texts.map((text, at) => `${text}\0${other.texts[at]}`)).size === new Set(one.texts).size;
}

/** The columns that might be inputs, but are not among those that were chosen. */
export function leftOut(
  pool: readonly Column[],
  inputs: readonly Column[],
  answers: readonly Column[],
): Column[] {
  const isUsed = ({ name }: Column) =>
    [...inputs, ...answers].some((used) => name === used.name || name.startsWith(`${used.name}.`));
  return pool.filter((column) => !isUsed(column) && !answers.some((answer) => areTwins(column, answer)));
}

/**
 * Beside columns that are named like inputs, another is left out, since it might give the answer away. The guess is
 * then unsure, since the model might need it. `answers` are those that are known already.
 */
export function guessInput(all: readonly Column[], answers: readonly Column[]): Guess {
  const others = leftOut(all, [], answers);
  const rest = others.filter((column) => !isNoted(column));
  const isAll = rest.length === others.length;
  const unlikeAnswers = rest.filter((column) => answerRank(column) === 0);
  const pool = unlikeAnswers.length > 0 ? unlikeAnswers : rest;
  const hasAnswer = answers.length > 0 || pool.length < rest.length;
  const named = pool.filter(
    (column) => isNamedAsInput(column) && (isVaried(column) || column.meanLength > 40),
  );
  if (named.length > 0) {
    const columns = pool.filter((column) => named.includes(column) || (hasAnswer && isOption(column)));
    return { columns, sure: isAll && columns.length === 1 && (!hasAnswer || pool.length === 1) };
  }
  if (hasAnswer) return { columns: pool, sure: isAll && pool.length === 1 };
  const longest = pool.toSorted((a, b) => b.meanLength * b.distinct - a.meanLength * a.distinct);
  return { columns: longest.slice(0, 1), sure: false };
}

function isQuotedFrom(inputs: readonly Column[], column: Column): boolean {
  const sample = column.texts.slice(0, SAMPLE_ROWS).map((text) => text.toLowerCase());
  const quoted = sample.filter(
    (text, at) => text !== '' && inputs.some((input) => input.texts[at]?.toLowerCase().includes(text)),
  );
  return quoted.length > sample.filter(Boolean).length / 2;
}

/** Sure only of the one column that is named like an answer: rows with no answers often have a second column too. */
export function guessAnswer(all: readonly Column[], inputs: readonly Column[]): Guess {
  const pool = leftOut(all, inputs, []).filter((column) => !isNoted(column));
  const [best, ...rivals] = pool
    .filter((column) => answerRank(column) > 0)
    .sort((a, b) => answerRank(b) - answerRank(a) || Number(isVaried(a)) - Number(isVaried(b)));
  if (best) {
    const isPlain = !best.isPart && ANSWER_WORDS.slice(0, 2).some((words) => words.has(headOf(best.words)));
    return { columns: [best], sure: isPlain && rivals.every((rival) => areTwins(rival, best)) };
  }
  const flags = pool.filter((column) => column.texts.every((text) => FLAG.test(text.trim())));
  const extracted = pool.filter((column) => isQuotedFrom(inputs, column));
  if (flags.length > 2 || extracted.length > 1)
    return { columns: flags.length > 2 ? flags : extracted, sure: false };
  const labelled = pool.filter((column) => 'labels' in answerKindOf(column));
  return { columns: (labelled.length > 0 ? labelled : pool).slice(-1), sure: false };
}
