import { InputError } from '../../core/errors.ts';
import { plural } from '../../core/format.ts';
import { SERVICES } from '../../model/services.ts';
import { countsBy } from '../counts.ts';
import type { Exchange, LogFormat } from './formats.ts';

export interface LoggedTeacher {
  model: string;
  /** Each request's reply, if the teacher gave it. */
  replies: (string | undefined)[];
  doubts: string[];
}

const MAKERS: [name: RegExp, provider: string][] = [
  [/^(gpt-(?!oss)|chatgpt-|o\d|ft:)/, 'openai'],
  [/^claude-/, 'anthropic'],
  [/^deepseek-(chat|reasoner|v4)/, 'deepseek'],
  [/^gemini-/, 'gemini'],
];
const SNAPSHOT_DATE = /-(\d{4}-\d\d-\d\d|\d{8}|\d{4})$/;

const bare = (name: string) => name.slice(name.lastIndexOf('/') + 1).toLowerCase();

/** An alias is the same model as its dated snapshot. Two snapshots are not the same. */
function isSame(one: string, other: string): boolean {
  const [a, b] = [bare(one), bare(other)];
  return a === b || a.replace(SNAPSHOT_DATE, '') === b || b.replace(SNAPSHOT_DATE, '') === a;
}

/** The `provider:name` of a logged model. LiteLLM puts the provider before a slash, and OpenRouter the maker. */
function nameOf(
  { models, provider }: Exchange,
  format: LogFormat,
): { name: string; isGuess?: true } | undefined {
  for (const model of models) {
    const [prefix = '', rest = ''] = model.split(/\/(.*)/);
    const service = provider ?? (format === 'litellm' ? prefix : '');
    if (SERVICES.has(service)) return { name: `${service}:${prefix === service ? rest : model}` };
    const [, maker] = MAKERS.find(([pattern]) => pattern.test(model)) ?? [];
    if (maker) return { name: `${maker}:${model}` };
    if (SERVICES.has(prefix) && rest) return { name: `${prefix}:${rest}`, isGuess: true };
  }
  return undefined;
}

/** The teacher that is given, or else the model that the log names most. Another model's replies are no keys. */
export function teacherOf(
  exchanges: readonly Exchange[],
  format: LogFormat,
  given: string | undefined,
): LoggedTeacher | undefined {
  const named = exchanges.filter(({ models }) => models.length > 0);
  const [[commonest] = []] = countsBy(named, ({ models }) => models[0] ?? '');
  const typical = named.find(({ models }) => models[0] === commonest);
  const found = typical && nameOf(typical, format);
  const model = given ?? found?.name;
  if (model === undefined) {
    if (!typical) return undefined;
    throw new InputError(
      '--teacher',
      `the log's model is \`${commonest}\`, and it does not say who serves that`,
      `Add --teacher PROVIDER:${commonest}. The providers are ${[...SERVICES.keys()].join(', ')}; \`openai\` also stands for any server at OPENAI_BASE_URL. If this is a table and no log, name its columns with --input.`,
    );
  }
  const name = model.slice(model.indexOf(':') + 1);
  const isTeachers = ({ models }: Exchange) => !typical || models.some((each) => isSame(each, name));
  const answered = exchanges.filter(({ reply }) => reply !== undefined);
  const others = answered.filter((each) => !isTeachers(each));
  const otherNames = countsBy(others, ({ models }) => models[0] ?? 'no named model').map(([each]) => each);
  const doubts = [
    !given &&
      found?.isGuess &&
      `The log calls the model \`${commonest}\`. If ${model} is not that one, add --teacher.`,
    !typical &&
      answered.length > 0 &&
      `The file does not say who gave its answers. They are taken to be those of ${model}.`,
    others.length > 0 &&
      `Set aside ${plural(others.length, 'answer')} of ${otherNames.slice(0, 5).join(', ')}. Only those of ${model} are keys, and \`grow\` asks it for any that it needs.`,
  ];
  return {
    model,
    replies: exchanges.map((each) => (isTeachers(each) ? each.reply : undefined)),
    doubts: doubts.filter((doubt) => typeof doubt === 'string'),
  };
}
