import { asText, type JsonObject } from '../core/json.ts';
import { type AnswerKind, answerKindOf, withLabels } from './answer-kind.ts';
import { type Choices, chooseColumns, namesOf } from './choose.ts';
import { type Draft, promptFor } from './domain-text.ts';
import { answerOfReplies } from './logs/answers.ts';
import type { LogFormat } from './logs/formats.ts';
import { answerDoubts, answerNotes, samplingNotes, unusedNotes } from './notes.ts';

/** What `init` makes of a file. */
export interface Reading {
  format: LogFormat | 'table';
  /** For a log, these are written out as the domain's dataset. */
  rows: readonly JsonObject[];
  inputs: string[];
  answers: string[];
  /** Each row's input, as one text. */
  inputTexts: string[];
  draft: Pick<Draft, 'prompt' | 'answer' | 'teacher'>;
  /** Whether the columns were named, confirmed or plain to see. */
  sure: boolean;
  /** What could not be told from the file. */
  doubts: string[];
  notes: string[];
}

const NO_PROMPT =
  'A table does not say what you ask the teacher. Put the prompt that you use today in `system` and `taskTemplate`.';

export async function readingOfTable(
  rows: readonly JsonObject[],
  file: string,
  choices: Choices,
): Promise<Reading> {
  const { teacher, labels } = choices;
  const { inputs, answers, unused, others, sure } = await chooseColumns(rows, file, choices);
  const [only] = answers.length === 1 ? answers : [];
  const labelled = (): AnswerKind =>
    only ? withLabels(answerKindOf(only), labels) : { kind: 'fields', keys: namesOf(answers) };
  const { answer, doubts } = teacher
    ? answerOfReplies(only?.name ?? '', only?.values.map(asText) ?? [], '', labels)
    : { answer: labelled(), doubts: [] };
  return {
    format: 'table',
    rows,
    inputs: namesOf(inputs),
    answers: namesOf(answers),
    inputTexts: rows.map((_, at) => asText(inputs.map(({ texts }) => texts[at]))),
    draft: {
      prompt: promptFor(inputs, answer, only?.caption),
      answer,
      teacher: teacher === undefined ? undefined : { model: teacher, logColumn: only?.name },
    },
    sure,
    doubts: teacher ? doubts : answerDoubts(answer, answers),
    notes: [
      ...(teacher ? [NO_PROMPT] : answerNotes(answer, rows.length)),
      ...unusedNotes(unused),
      ...samplingNotes(others),
    ],
  };
}
