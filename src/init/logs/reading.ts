import { InputError } from '../../core/errors.ts';
import { plural } from '../../core/format.ts';
import { asText } from '../../core/json.ts';
import { answerKindOf, withLabels } from '../answer-kind.ts';
import type { Choices } from '../choose.ts';
import type { Reading } from '../reading.ts';
import { answerOfReplies } from './answers.ts';
import type { Log } from './formats.ts';
import { recoverPrompt } from './prompt.ts';
import { teacherOf } from './teacher.ts';

const ANSWER_COLUMN = 'answer';

/** What a log says of its task. With no teacher, named or logged, its answers count as right. */
export function readingOfLog(
  { format, exchanges: all, leftOut }: Log,
  file: string,
  choices: Choices,
): Reading {
  const { exchanges, rows: inputs, columns, prompt, wording, doubts } = recoverPrompt(all, file);
  const hasKeys = choices.teacher === undefined && exchanges.every(({ key }) => key !== undefined);
  const teacher = hasKeys ? undefined : teacherOf(exchanges, format, choices.teacher);
  const replies = teacher?.replies ?? exchanges.map(({ key, reply }) => (hasKeys ? key : reply));
  const known = replies.filter((reply) => reply !== undefined);
  if (!teacher && known.length < 2) {
    const remedy = 'Add --teacher with the model that answers them today, such as --teacher openai:gpt-4.1.';
    throw new InputError(file, 'these requests have no answers, and name no model', remedy);
  }
  const hasIds = new Set(exchanges.map(({ id }) => id ?? exchanges[0]?.id)).size === exchanges.length;
  const rows = inputs
    .map((fields, at) => ({
      id: (hasIds && exchanges[at]?.id) || at + 1,
      ...fields,
      [ANSWER_COLUMN]: replies[at] ?? '',
    }))
    .filter((row) => teacher || row[ANSWER_COLUMN] !== '');

  // Any model's replies show what the answers are like, though only the teacher's are keys.
  const samples = known.length > 0 ? known : exchanges.flatMap(({ reply }) => reply ?? []);
  const { answer, doubts: ofAnswers } = teacher
    ? answerOfReplies(ANSWER_COLUMN, samples, wording, choices.labels)
    : {
        answer: withLabels(answerKindOf({ name: ANSWER_COLUMN, values: known }), choices.labels),
        doubts: [],
      };
  const settings = [...new Set(exchanges.flatMap((each) => each.settings))];
  const unmentioned = choices.labels?.every((label) => !wording.toLowerCase().includes(label.toLowerCase()));
  const unanswered = exchanges.filter(({ reply }) => reply === undefined).length;
  const ofLog = [
    ...[...leftOut].map(
      ([reason, places]) =>
        `Left out ${plural(places.length, 'record')}, the first at ${places[0]}: they ${reason}.`,
    ),
    settings.length > 0 &&
      `The requests set ${settings.join(', ')}, which a domain does not send. Make sure that the prompt alone asks for the same form of answer.`,
    hasKeys &&
      exchanges.some(({ models, reply }) => models.length > 0 || reply !== undefined) &&
      'Each record has an answer beside its request, which counts as right. To match the logged replies instead, add --teacher.',
    unmentioned && 'The prompt does not name the labels. Add them to it, or no model will know them.',
    !teacher &&
      !hasKeys &&
      'The file names no model, so its answers count as right. If a model wrote them, add --teacher.',
  ];
  const fate = teacher ? '`grow` asks the teacher for those that it needs' : 'Those are left out';
  return {
    format,
    rows,
    inputs: columns,
    answers: [ANSWER_COLUMN],
    inputTexts: inputs.map(asText),
    draft: { prompt, answer, teacher: teacher && { model: teacher.model, logColumn: ANSWER_COLUMN } },
    sure: true,
    doubts: [
      ...doubts,
      ...(teacher?.doubts ?? []),
      ...ofAnswers,
      ...ofLog.filter((doubt) => typeof doubt === 'string'),
    ],
    notes:
      unanswered > 0 && !hasKeys
        ? [`There is no whole reply to ${plural(unanswered, 'request')}. ${fate}.`]
        : [],
  };
}
