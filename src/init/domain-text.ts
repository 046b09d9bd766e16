import { Document, type Node, Scalar, visit } from 'yaml';
import { isPositional } from '../data/columns.ts';
import type { Turn } from '../domain/types.ts';
import type { AnswerKind } from './answer-kind.ts';
import { namesOf } from './choose.ts';
import type { Column } from './profile.ts';
import { templateOf } from './template.ts';

/** The settings of a domain that say what a model is sent. */
export type Prompt = {
  system?: string;
  turns?: string | Turn[];
  taskTemplate: string;
  visible?: string[];
};

export interface Draft {
  name: string;
  /** The path is relative to the domain file. */
  dataset: { path: string; encoding?: string; repeats?: 'traffic' };
  prompt: Prompt;
  answer: AnswerKind;
  teacher?: { model: string; logColumn: string | undefined };
  origin: 'starter' | 'table' | 'log';
}

function instructionFor(answer: AnswerKind, answerCaption: string | undefined): string {
  const caption = answerCaption === undefined || isPositional(answerCaption) ? 'answer' : answerCaption;
  switch (answer.kind) {
    case 'label':
    case 'labels': {
      const labels = answer.labels.map((label) => label.text);
      const list = labels.join(labels.some((label) => label.includes(',')) ? '\n' : ', ');
      const reply =
        answer.kind === 'label'
          ? 'exactly one of these labels and nothing else'
          : 'every one of these labels that applies, as a JSON list, and nothing else';
      return `Classify the input by ${caption}. Reply with ${reply}:\n${list}`;
    }
    case 'number':
      return 'Solve the problem. Work briefly, then end with a line "Answer: " and the number.';
    case 'text':
      return `Give the ${caption} for the input. Reply with it and nothing else.`;
    case 'fields': {
      const keys = answer.keys.map((key) => JSON.stringify(key)).join(', ');
      return `Read the input and reply with only a JSON object that has the keys ${keys}. Use null for a value that it does not give.`;
    }
  }
}

/** A prompt for a table, which has none. `answerCaption` is what it calls the answer. */
export function promptFor(inputs: readonly Column[], answer: AnswerKind, answerCaption?: string): Prompt {
  const instruction = instructionFor(answer, answerCaption);
  const captions = inputs.map(({ name, caption }, at) => {
    const isShared = inputs.some((other) => other.name !== name && other.caption === caption);
    return `${at === 0 ? `${instruction}\n` : ''}\n${isShared ? name : caption}: `;
  });
  const dotted = inputs.filter(({ name, isPart }) => !isPart && name.includes('.'));
  return {
    taskTemplate: templateOf([...captions, ''], namesOf(inputs)),
    visible: dotted.length > 0 ? namesOf(dotted) : undefined,
  };
}

type Commented = [rule: object, comment: string];

function keyRules({ answer, teacher }: Draft): Commented[] {
  if (teacher) {
    const fields = answer.kind === 'fields' ? answer.keys : ['field' in answer ? answer.field : undefined];
    const logged = teacher.logColumn === undefined ? '' : ' It is asked only where this column is blank.';
    return fields.map((field) => [
      { type: 'agrees', model: teacher.model, fieldRef: teacher.logColumn, field },
      `The key is this model's answer, right or wrong.${logged}`,
    ]);
  }
  if (answer.kind !== 'fields') {
    const comment = 'Compares the answer with this column, which the model never sees.';
    return [[{ type: 'equals', fieldRef: answer.column }, comment]];
  }
  const comment = 'Compares a JSON answer with the right one, field by field.';
  return [[{ type: 'fields', fieldRef: answer.column, fields: answer.keys }, comment]];
}

function formRules({ answer }: Draft): Commented[] {
  if (answer.kind !== 'label') return [];
  const oneOf = { type: 'one_of', field: answer.field, values: answer.labels.map((label) => label.text) };
  return [[oneOf, 'Any other reply is malformed. Keep this list and the one in the prompt alike.']];
}

const KEY_COMMENTS: Record<string, string> = {
  dataset: 'The rows; the path is relative to this file. Half are sealed for the certificate.',
  repeats: 'Equal requests count as often as they were made.',
  system: 'The system message.',
  turns: 'The messages between the system message and the task, or the column that holds them.',
  taskTemplate:
    'The prompt. Say in your own words what the task is: that often helps more than anything else.\n' +
    'The model sees only the columns named here. Keep them last, so that all prompts share their start.',
  visible: 'These columns have a dot in their name, which would otherwise mean a part of a column.',
  normalize: 'How answers are compared: as a `number`, or as a `set` of labels in any order.',
  verifier: 'An answer is right when it passes every rule.',
};
const LOG_COMMENTS: Record<string, string> = {
  ...KEY_COMMENTS,
  taskTemplate: 'The last message, as the log has it. The logged answers are answers to these very words.',
};

const NORMALIZE: Partial<Record<AnswerKind['kind'], string>> = { number: 'number', labels: 'set' };

const asComment = (text: string) => text.replace(/^/gm, ' ');

/** The commented YAML of a domain. The library quotes whatever would not be read back as the same text. */
export function domainText(draft: Draft): string {
  const rules = [...formRules(draft), ...keyRules(draft)];
  const comments = draft.origin === 'log' ? LOG_COMMENTS : KEY_COMMENTS;
  const document = new Document({
    name: draft.name,
    dataset: draft.dataset,
    ...draft.prompt,
    normalize: NORMALIZE[draft.answer.kind],
    verifier: { type: 'composite', rules: rules.map(([rule]) => rule) },
  });
  document.commentBefore = asComment(
    draft.origin === 'starter'
      ? 'A starter domain. Its rows are generated from a few sentence patterns, so its scores say nothing\n' +
          'about real messages. For your own data, run `espalier init --from FILE --force`.'
      : 'Written by `espalier init`. Edit it freely; `espalier check` validates it without calling a model.',
  );
  document.comment = asComment(
    'A cap on each reply, reasoning included. Without one, a hosted model has room to reason.\nmaxTokens: 64',
  );
  visit(document, {
    Pair(_, { key }) {
      const comment = key instanceof Scalar ? comments[String(key.value)] : undefined;
      if (comment) Object.assign(key as Scalar, { commentBefore: asComment(comment), spaceBefore: true });
    },
  });
  for (const [index, [, comment]] of rules.entries()) {
    (document.getIn(['verifier', 'rules', index]) as Node).commentBefore = asComment(comment);
  }
  return document.toString({ lineWidth: 0, blockQuote: 'literal' });
}
