import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { foldName } from '../data/columns.ts';
import { type Guess, guessAnswer, guessInput } from './guess.ts';
import { type Column, profileColumns } from './profile.ts';

type Role = 'input' | 'answer';

export interface Choices {
  /** Column names that replace the guess. */
  input?: readonly string[];
  answer?: readonly string[];
  /** Puts a question to the user. Without it, an unsure guess stands. */
  ask?: (question: string) => Promise<string>;
}

const QUESTIONS = {
  input: 'Which columns does the model see?',
  answer: 'Which columns hold the right answer?',
};

export const namesOf = (columns: readonly Column[]) => columns.map((column) => column.name);

/** Each word is a column's name or number, or a list of those with commas. */
function lookUp(words: readonly string[], columns: readonly Column[], role: Role): Column[] {
  const find = (word: string) =>
    columns.find(({ name }) => name === word) ??
    columns.find(({ name }) => foldName(name) === foldName(word)) ??
    columns[Number(word) - 1];
  const found = words
    .flatMap((word) => (find(word) ? [word] : word.split(',')))
    .map((word) => {
      const column = find(word);
      if (column?.values.length) return column;
      if (column) throw new InputError(`--${role}`, `the column \`${word}\` is empty`, 'Choose another.');
      throw new InputError(`--${role}`, `there is no column \`${word}\``, suggest(word, namesOf(columns)));
    });
  return [...new Set(found)];
}

async function confirm(
  guess: Guess,
  role: Role,
  columns: readonly Column[],
  { ask }: Choices,
): Promise<Guess> {
  if (guess.sure || !ask) return guess;
  const menu = columns.map(({ name }, index) => `  ${index + 1}. ${name}`).join('\n');
  for (let preface = menu; ; ) {
    const question = `${QUESTIONS[role]} Names or numbers, with commas [${namesOf(guess.columns).join(', ')}]: `;
    const reply = (await ask(`${preface}\n${question}`)).trim();
    try {
      return { columns: reply === '' ? guess.columns : lookUp([reply], columns, role), sure: true };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      preface = `${error.problem}. ${error.remedy}`;
    }
  }
}

/** Settles the input and answer columns of the file called `name`, from flags, guesses and questions. */
export async function chooseColumns(rows: readonly JsonObject[], name: string, choices: Choices) {
  const columns = profileColumns(rows);
  const given = (role: Role): Guess | undefined =>
    choices[role] && { columns: lookUp(choices[role], columns, role), sure: true };
  const givenAnswer = given('answer');
  const others = columns.filter((column) => !givenAnswer?.columns.includes(column));
  const input = await confirm(given('input') ?? guessInput(others), 'input', columns, choices);
  const answer = await confirm(
    givenAnswer ?? guessAnswer(columns, input.columns, rows),
    'answer',
    columns,
    choices,
  );
  if (input.columns.length === 0 || answer.columns.length === 0) {
    throw new InputError(
      name,
      `a column of inputs and one of right answers are needed, but its columns are: ${namesOf(columns).join(', ')}`,
      'Fill in the missing column, or name both with --input and --answer.',
    );
  }
  const both = input.columns.find((column) => answer.columns.includes(column));
  if (both) {
    throw new InputError(
      name,
      `\`${both.name}\` cannot be both input and answer`,
      'Choose different columns.',
    );
  }
  return { inputs: input.columns, answers: answer.columns, sure: input.sure && answer.sure };
}
