import { InputError } from '../core/errors.ts';
import { type JsonObject, ownPath } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { foldName } from '../data/columns.ts';
import { candidates, type Guess, guessAnswer, guessInput, leftOut } from './guess.ts';
import { type Column, columnAt, profileColumns } from './profile.ts';

type Role = 'input' | 'answer';

export interface Choices {
  /** Column names that replace the guess. */
  input?: readonly string[];
  answer?: readonly string[];
  /** The model whose answers are the keys. `answer` is then optional, and holds those that it has given. */
  teacher?: string;
  labels?: readonly string[];
  /** Puts a question to the user. Without it, an unsure guess stands. */
  ask?: (question: string) => Promise<string>;
}

const QUESTIONS = {
  input: 'Which columns does the model see?',
  answer: 'Which columns hold the right answer?',
};

export const namesOf = (columns: readonly Column[]) => columns.map((column) => column.name);

interface Table {
  rows: readonly JsonObject[];
  columns: readonly Column[];
}

/** Each word is a column's name, number or path, or a list of those with commas. */
function lookUp(words: readonly string[], { rows, columns }: Table, role: Role): Column[] {
  const find = (word: string) =>
    columns.find(({ name }) => name === word) ??
    columns.find(({ name }) => foldName(name) === foldName(word)) ??
    (rows.some((row) => ownPath(row, word) !== undefined) ? columnAt(rows, word) : columns[Number(word) - 1]);
  const found = words
    .flatMap((word) => (find(word) ? [word] : word.split(',')))
    .map((word) => {
      const column = find(word);
      if (column?.values.length) return column;
      if (column) throw new InputError(`--${role}`, `the column \`${word}\` is empty`, 'Choose another.');
      throw new InputError(`--${role}`, `there is no column \`${word}\``, suggest(word, namesOf(columns)));
    });
  return [...new Map(found.map((column) => [column.name, column])).values()];
}

async function confirm(guess: Guess, role: Role, table: Table, { ask }: Choices): Promise<Guess> {
  if (guess.sure || !ask) return guess;
  const menu = table.columns.map(({ name }, index) => `  ${index + 1}. ${name}`).join('\n');
  for (let preface = menu; ; ) {
    const question = `${QUESTIONS[role]} Names or numbers, with commas [${namesOf(guess.columns).join(', ')}]: `;
    const reply = (await ask(`${preface}\n${question}`)).trim();
    try {
      return { columns: reply === '' ? guess.columns : lookUp([reply], table, role), sure: true };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      preface = `${error.problem}. ${error.remedy}`;
    }
  }
}

/** Settles the input and answer columns of the file called `name`, from flags, guesses and questions. */
export async function chooseColumns(rows: readonly JsonObject[], name: string, choices: Choices) {
  const columns = profileColumns(rows);
  const table = { rows, columns };
  const pool = candidates(columns);
  const given = (role: Role): Guess | undefined =>
    choices[role] && { columns: lookUp(choices[role], table, role), sure: true };
  const [givenInput, givenAnswer] = [given('input'), given('answer')];
  const input = await confirm(
    givenInput ?? guessInput(pool, givenAnswer?.columns ?? []),
    'input',
    table,
    choices,
  );
  const isTaught = choices.teacher !== undefined;
  const guessed = isTaught ? { columns: [], sure: true } : guessAnswer(pool, input.columns);
  const answer = await confirm(givenAnswer ?? guessed, 'answer', table, choices);
  const listing = columns
    .map(({ name, values }) => (values.length > 0 ? name : `${name} (empty)`))
    .join(', ');
  if (isTaught && answer.columns.length > 1)
    throw new InputError('--answer', "a teacher's replies are one column", 'Name that one, or none.');
  if (isTaught && input.columns.length === 0) {
    const problem = `it is no log of requests, and none of its columns looks like an input: ${listing}`;
    throw new InputError(name, problem, 'Name the input with --input.');
  }
  if (input.columns.length === 0 || (answer.columns.length === 0 && !isTaught)) {
    throw new InputError(
      name,
      `a column of inputs and one of right answers are needed, but its columns are: ${listing}`,
      'Fill in the missing column, or name both with --input and --answer. For rows with no answers, add --teacher MODEL.',
    );
  }
  const both = input.columns.find((column) => namesOf(answer.columns).includes(column.name));
  if (both) {
    throw new InputError(
      name,
      `\`${both.name}\` cannot be both input and answer`,
      'Choose different columns.',
    );
  }
  const unused = givenInput ? [] : leftOut(pool, input.columns, answer.columns);
  const sure = input.sure && answer.sure && !(isTaught && unused.length > 0);
  const others = columns.filter(({ name }) => !namesOf([...input.columns, ...answer.columns]).includes(name));
  return { inputs: input.columns, answers: answer.columns, unused, others, sure };
}
