import { asText, isRecord, own, ownPath } from '../../core/json.ts';
import type { Turn } from '../../domain/types.ts';

/** A logged request, in the shape of Chat Completions, Responses or Anthropic's Messages. */
export interface LoggedRequest {
  messages: (Turn & { isTarget: boolean })[];
  /** What it has that a domain cannot send, in words that follow "they". */
  obstacle?: string;
  /** The object that holds its model and settings. */
  body: unknown;
}

export interface LoggedReply {
  /** Absent if the call failed, or the reply was cut off or withheld. */
  text?: string;
  model?: unknown;
  callsTool?: boolean;
}

export const USES_TOOLS = 'use tools';
const ROLES = new Map<unknown, Turn['role']>([
  ['system', 'system'],
  ['developer', 'system'],
  ['user', 'user'],
  ['human', 'user'],
  ['assistant', 'assistant'],
  ['gpt', 'assistant'],
]);
const REQUEST_WRAPPERS = 'request request_body body params input inputs prompt proxy_server_request'.split(
  ' ',
);
/** An object with one of these is a client's record of a reply, and no answer in JSON. */
const ENVELOPE_MARKS = 'status_code headers usage usage_metadata response_metadata finish_reason'.split(' ');
const OUTCOME_MEMBERS = ['status', 'status_code', 'level', 'finish_reason', 'stop_reason'];
const UNFINISHED = /^(length|max_tokens|content_filter|refusal|error|incomplete|failed|failure|[45]\d\d)$/i;
const NO_ERROR = /^(|null|none|false|0|\{\})$/i;

/** The first of these members that a record fills. */
export const firstOf = (record: unknown, names: readonly string[]) =>
  names
    .map((name) => own(record, name))
    .find((value) => value !== undefined && value !== null && value !== '');

/** Whether a record says that its call failed or was cut off. What it then holds for a reply is no answer. */
export const hasFailed = (record: unknown): boolean =>
  !NO_ERROR.test(asText(own(record, 'error') ?? '')) ||
  OUTCOME_MEMBERS.some((name) => UNFINISHED.test(String(own(record, name))));

/** Exports to a table keep JSON as text. */
export function unpacked(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{"]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

const roleOf = (message: unknown) => own(message, 'role') ?? own(message, 'from');
const isChat = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.some((message) => ROLES.has(roleOf(message)));
const partsOf = (content: unknown): unknown[] => [content ?? []].flat();
const textOfPart = (part: unknown) => (typeof part === 'string' ? part : own(part, 'text'));
const isToolPart = (part: unknown) => /^(tool|function)_/.test(String(own(part, 'type')));

const textOf = (content: unknown): string =>
  partsOf(content)
    .map(textOfPart)
    .filter((text) => typeof text === 'string')
    .join('\n');

const callsTool = (message: unknown): boolean =>
  partsOf(own(message, 'tool_calls') ?? own(message, 'function_call')).length > 0 ||
  [message, ...partsOf(own(message, 'content'))].some(isToolPart);

function requestOf(list: readonly unknown[], body: unknown): LoggedRequest {
  const contentOf = (message: unknown) => own(message, 'content') ?? own(message, 'value');
  const turns = list.map((message) => ({
    role: ROLES.get(roleOf(message)) ?? 'user',
    content: textOf(contentOf(message)),
    isTarget: own(message, 'weight') !== 0,
  }));
  const opening = Math.max(
    0,
    turns.findIndex(({ role }) => role !== 'system'),
  );
  const rules = [
    textOf(firstOf(body, ['system', 'system_prompt', 'instructions'])),
    ...turns.splice(0, opening).map(({ content }) => content),
  ];
  const system = rules.filter(Boolean).join('\n\n');
  const messages = system ? [{ role: 'system' as const, content: system, isTarget: false }, ...turns] : turns;
  const has = (obstacle: string) => ({ messages, body, obstacle });
  if (list.some((message) => callsTool(message) || /^(tool|function)$/.test(String(roleOf(message)))))
    return has(USES_TOOLS);
  if (list.some((message) => !ROLES.has(roleOf(message))))
    return has('have a message whose role is not system, user or assistant');
  if (
    list.some((message) => partsOf(contentOf(message)).some((part) => typeof textOfPart(part) !== 'string'))
  )
    return has('hold an image, a file or other content that is not text');
  if (turns.some(({ role }) => role === 'system')) return has('have a system message after the first turn');
  return { messages, body };
}

export const requestOfText = (content: string, body?: unknown) =>
  requestOf([{ role: 'user', content }], body);

/** The chat request in a record, at its top or inside the members that loggers wrap one in. */
export function requestIn(record: unknown, holder?: unknown): LoggedRequest | undefined {
  const value = unpacked(record);
  if (isChat(value)) return requestOf(value, holder);
  if (!isRecord(value)) return undefined;
  const messages = unpacked(value.messages ?? value.conversations);
  if (isChat(messages)) return requestOf(messages, value);
  for (const key of REQUEST_WRAPPERS) {
    const found = requestIn(value[key], value);
    if (found) return found;
  }
  const isResponsesCall = holder !== undefined && typeof value.input === 'string' && 'model' in value;
  return isResponsesCall ? requestOfText(value.input as string, value) : undefined;
}

/** `holder` is the object around the message, where that says how it ended. */
function replyOf(message: unknown, holder?: unknown): LoggedReply {
  const model = own(message, 'model') ?? own(holder, 'model');
  if (callsTool(message)) return { model, callsTool: true };
  const isWhole = ![message, holder].some(hasFailed) && !own(message, 'refusal');
  return { model, text: (isWhole && textOf(own(message, 'content'))) || undefined };
}

/** A reply as a service gives it or as a logger keeps it. What is neither is the answer itself. */
export function replyIn(record: unknown): LoggedReply {
  const value = unpacked(record);
  const at = (path: string) => ownPath(value, path);
  if (typeof value === 'string') return { text: value || undefined };
  if (at('message.role') === 'assistant') return replyOf(at('message'), value);
  if (at('role') === 'assistant') return replyOf(value);
  if (isRecord(at('choices.0'))) {
    const message = at('choices.0.message') ?? { content: at('choices.0.text') };
    return { ...replyOf(message, at('choices.0')), model: at('model') };
  }
  const isEnvelope =
    at('object') === 'response' ||
    typeof at('status') === 'number' ||
    firstOf(value, ENVELOPE_MARKS) !== undefined;
  const inner = isEnvelope ? firstOf(value, ['body', 'output', 'content', 'text']) : undefined;
  if (isEnvelope && hasFailed(value)) return {};
  if (inner !== undefined) {
    const reply = replyIn(inner);
    return { ...reply, model: reply.model ?? at('model') };
  }
  if (Array.isArray(value)) {
    if (isChat(value) || value.some(isToolPart)) return replyOf(value.at(-1));
    if (value.some((part) => own(part, 'type') === 'text')) return { text: textOf(value) };
  }
  const isFailure = at('error') || /^(errored|canceled|expired)$/.test(String(at('type')));
  const isEmpty =
    value === undefined || value === null || (isRecord(value) && Object.keys(value).length === 0);
  return isFailure || isEmpty ? {} : { text: asText(record) };
}
