import { InputError, messageOf } from '../core/errors.ts';
import { isRecord, type JsonObject } from '../core/json.ts';
import { parseJson } from '../data/json-text.ts';
import type { Domain, Turn } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';
import { partsBetween } from '../expr/unfill.ts';
import { taskOf } from '../measure/split.ts';
import { invalid } from './request.ts';

const MARKED_FIELD = /\uE000(\d+)\uE001/;

/** Read as a line of a data file is, so that `run` and `serve` give a row the same prompt. */
function parseRow(text: string, param: string): JsonObject | undefined {
  try {
    const value = parseJson(text, 'message', 1);
    return isRecord(value) ? value : undefined;
  } catch (error) {
    if (!/nest deeper/.test(messageOf(error))) return undefined;
    throw invalid(param, 'The last user message is nested too deeply.');
  }
}

const promptOf = (domain: Domain, fields: JsonObject): Turn[] =>
  domain.conversation?.messagesOf(fields) ?? [{ role: 'user', content: domain.render(fields) }];

const systemIn = (messages: readonly Turn[]) => messages.find(({ role }) => role === 'system')?.content;

/** The fields with which the domain's templates give this last message, and these earlier ones where they can. */
function fieldsInPrompt(domain: Domain, names: readonly string[], sent: readonly Turn[]) {
  const marked = promptOf(domain, Object.fromEntries(names.map((name, at) => [name, `\uE000${at}\uE001`])));
  const entriesIn = (template: string | undefined, text: string | undefined) => {
    const pieces = template?.split(MARKED_FIELD) ?? [];
    const literals = pieces.filter((_, at) => at % 2 === 0);
    const values = template === undefined || text === undefined ? undefined : partsBetween(literals, text);
    return values?.map((value, at) => [names[Number(pieces[2 * at + 1])] ?? '', value] as const) ?? [];
  };
  const turns = sent.filter(({ role }) => role !== 'system');
  const fromTurns = marked
    .filter(({ role }) => role !== 'system')
    .flatMap(({ content }, at, all) => entriesIn(content, turns.at(at - all.length)?.content));
  const found: JsonObject = Object.fromEntries([
    ...entriesIn(systemIn(marked), systemIn(sent)),
    ...fromTurns,
  ]);
  const isFilledIn = promptOf(domain, found).at(-1)?.content === sent.at(-1)?.content;
  return { found, isFilledIn };
}

/**
 * The row that a request stands for. Its last message is the domain's template as the client filled it in, or the
 * value of the domain's only field, or else a JSON object of its fields.
 */
export function taskOfMessages(domain: Domain, sent: readonly Turn[], param = 'messages'): Task {
  const text = sent.at(-1)?.content ?? '';
  const column = domain.conversation?.turnsColumn;
  const names = domain.visible.filter((name) => name !== column);
  const { found, isFilledIn } = fieldsInPrompt(domain, names, sent);
  const [only, ...others] = names;
  const given = only !== undefined && others.length === 0 ? undefined : parseRow(text, param);
  const isObjectOfFields = given && names.every((name) => Object.hasOwn(given, name));
  const isWhole = isFilledIn && !isObjectOfFields && names.every((name) => Object.hasOwn(found, name));
  const row = isWhole ? found : only !== undefined && others.length === 0 ? { [only]: text } : given;
  const form = `a JSON object with the fields ${names.join(', ')}`;
  if (!row) throw invalid(param, `The last user message must be ${form}, or the domain's prompt, filled in.`);
  if (column !== undefined) row[column] ??= sent.slice(0, -1).filter(({ role }) => role !== 'system');
  try {
    return taskOf(domain, row, 'The last user message');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw invalid(param, `${error.place}: ${error.problem}. Send ${form}.`);
  }
}
