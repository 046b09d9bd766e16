import { Document, type Node, Scalar, visit } from 'yaml';
import { isPositional } from '../data/columns.ts';
import type { AnswerKind } from './answer-kind.ts';
import type { Column } from './profile.ts';

export interface Draft {
  name: string;
  /** The path is relative to the domain file. */
  dataset: { path: string; encoding?: string };
  inputs: Pick<Column, 'name' | 'caption' | 'isPart'>[];
  answer: AnswerKind;
  /** What the prompt calls the answer. */
  answerCaption?: string;
  /** Whether the rows are the starter's. */
  generated: boolean;
}

function instructionFor({ answer, answerCaption }: Draft): string {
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

/** Other delimiters are chosen when a label or a column name would be read as part of a tag. */
function templateFor(draft: Draft): string {
  const { inputs } = draft;
  const instruction = instructionFor(draft);
  const literal = [instruction, ...inputs.map(({ name }) => name)].join('\n');
  let [open, close] = /[{}]/.test(literal) ? ['<%', '%>'] : ['{{', '}}'];
  while (literal.includes(open) || literal.includes(close)) [open, close] = [`${open}%`, `%${close}`];
  const tag = (name: string) => {
    // `&` keeps a first character such as `#` from being read as the kind of tag.
    const inner = /^[\p{L}\p{N}_]/u.test(name) ? name : `& ${name}`;
    return `${open}${inner}${name.endsWith('%') ? ' ' : ''}${close}`;
  };
  const switchLine = open === '{{' ? '' : `{{=${open} ${close}=}}\n`;
  const lines = inputs.map(({ name, caption }) => {
    const isShared = inputs.some((other) => other.name !== name && other.caption === caption);
    return `${isShared ? name : caption}: ${tag(name)}`;
  });
  return `${switchLine}${instruction}\n\n${lines.join('\n')}`;
}

function rulesFor(answer: AnswerKind): [rule: object, comment: string][] {
  if (answer.kind === 'fields') {
    const key = answer.column === undefined ? {} : { fieldRef: answer.column };
    return [
      [
        { type: 'fields', ...key, fields: answer.keys },
        'Compares a JSON answer with the right one, field by field.',
      ],
    ];
  }
  const equals: [object, string] = [
    { type: 'equals', fieldRef: answer.column },
    'Compares the answer with this column, which the model never sees.',
  ];
  if (answer.kind !== 'label') return [equals];
  const oneOf = { type: 'one_of', values: answer.labels.map((label) => label.text) };
  return [[oneOf, 'Any other reply is malformed. Keep this list and the one in the prompt alike.'], equals];
}

const KEY_COMMENTS: Record<string, string> = {
  dataset: 'The labelled rows; the path is relative to this file. Half are sealed for the certificate.',
  taskTemplate:
    'The prompt. Say in your own words what the task is: that often helps more than anything else.\n' +
    'The model sees only the columns named here. Keep them last, so that all prompts share their start.',
  visible: 'These columns have a dot in their name, which would otherwise mean a part of a column.',
  normalize: 'How answers are compared: as a `number`, or as a `set` of labels in any order.',
  verifier: 'An answer is right when it passes every rule.',
};

const NORMALIZE: Partial<Record<AnswerKind['kind'], string>> = { number: 'number', labels: 'set' };

const asComment = (text: string) => text.replace(/^/gm, ' ');

/** The commented YAML of a domain. The library quotes whatever would not be read back as the same text. */
export function domainText(draft: Draft): string {
  const dotted = draft.inputs
    .filter(({ name, isPart }) => !isPart && name.includes('.'))
    .map(({ name }) => name);
  const rules = rulesFor(draft.answer);
  const document = new Document({
    name: draft.name,
    dataset: draft.dataset,
    taskTemplate: templateFor(draft),
    visible: dotted.length > 0 ? dotted : undefined,
    normalize: NORMALIZE[draft.answer.kind],
    verifier: { type: 'composite', rules: rules.map(([rule]) => rule) },
  });
  document.commentBefore = asComment(
    draft.generated
      ? 'A starter domain. Its rows are generated from a few sentence patterns, so its scores say nothing\n' +
          'about real messages. For your own data, run `espalier init --from FILE --force`.'
      : 'Written by `espalier init`. Edit it freely; `espalier check` validates it without calling a model.',
  );
  document.comment = asComment(
    'A cap on each reply, reasoning included. Without one, a hosted model has room to reason.\nmaxTokens: 64',
  );
  visit(document, {
    Pair(_, { key }) {
      const comment = key instanceof Scalar ? KEY_COMMENTS[String(key.value)] : undefined;
      if (comment) Object.assign(key as Scalar, { commentBefore: asComment(comment), spaceBefore: true });
    },
  });
  for (const [index, [, comment]] of rules.entries()) {
    (document.getIn(['verifier', 'rules', index]) as Node).commentBefore = asComment(comment);
  }
  return document.toString({ lineWidth: 0, blockQuote: 'literal' });
}
