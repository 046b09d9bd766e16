import type { IncomingMessage } from 'node:http';
import { isRecord, type JsonObject, own } from '../core/json.ts';
import type { Turn } from '../domain/types.ts';
import { ApiError } from './api-error.ts';

/** The parts of a request that count, or that its client may think count. The protocol decides all else. */
export interface ApiRequest {
  model: string;
  /** They end with the user's. */
  messages: Turn[];
  offersTools: boolean;
  format: { type: unknown; schema: unknown };
  /** Whether it refers to something that OpenAI would have stored, such as an earlier response. */
  citesStored: boolean;
}

export const invalid = (param: string | undefined, message: string) =>
  new ApiError('invalid_request', message, { param });

/** Keeps at most `maxBytes`, whatever length the request declares. */
export function readBody(incoming: IncomingMessage, maxBytes: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const keep = (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBytes) return void chunks.push(chunk);
      incoming.off('data', keep);
      reject(new ApiError('body_too_large', `The body is over this server's limit of ${maxBytes} bytes.`));
    };
    incoming
      .on('data', keep)
      .on('end', () => resolve(new TextDecoder().decode(Buffer.concat(chunks))))
      .on('error', () => reject(invalid(undefined, 'The body was cut short.')));
  });
}

export function parseBody(text: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {}
  if (isRecord(value)) return value as JsonObject;
  throw invalid(undefined, 'The body must be a JSON object.');
}

const ROLES = new Map<unknown, Turn['role']>([
  ['system', 'system'],
  ['developer', 'system'],
  ['user', 'user'],
  ['assistant', 'assistant'],
]);

/** The messages up to the last of the user's, which must be text, and any system message after it. Only text is kept. */
export function turnsIn(messages: unknown, param: string, textTypes: readonly unknown[]): Turn[] {
  const textOfPart = (part: unknown): string => {
    const text = own(part, 'text');
    if (textTypes.includes(own(part, 'type')) && typeof text === 'string') return text;
    throw invalid(param, `A protocol reads only text. Send only parts of the type \`${textTypes[0]}\`.`);
  };
  const list: unknown[] = Array.isArray(messages) ? messages : [];
  const roleOf = (message: unknown) => ROLES.get(own(message, 'role'));
  const last = list.findLastIndex((message) => roleOf(message) === 'user');
  const sent = list.filter((message, at) => at < last || roleOf(message) === 'system');
  const content = own(list[last], 'content');
  if (typeof content !== 'string' && !(Array.isArray(content) && content.length > 0))
    throw invalid(param, `\`${param}\` must hold a user message with content. The last one is the task.`);
  const earlier = sent.flatMap((message): Turn[] => {
    const role = roleOf(message);
    const texts = [own(message, 'content')].flat().map((part) => own(part, 'text') ?? part);
    const text = texts.filter((part) => typeof part === 'string').join('\n');
    return role && text ? [{ role, content: text }] : [];
  });
  const text = typeof content === 'string' ? content : content.map(textOfPart).join('\n');
  return [...earlier, { role: 'user', content: text }];
}

/** The model's name, from a body whose members that both APIs share are sound. */
export function modelOf({ model, stream }: JsonObject): string {
  if (typeof model !== 'string') throw invalid('model', '`model` must be a name that /v1/models lists.');
  if (typeof (stream ?? false) !== 'boolean') throw invalid('stream', '`stream` must be true or false.');
  return model;
}

export const offersTools = ({ tools, functions, tool_choice: choice }: JsonObject): boolean =>
  choice !== 'none' && [tools, functions].some((list) => Array.isArray(list) && list.length > 0);
