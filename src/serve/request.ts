import type { IncomingMessage } from 'node:http';
import { InputError, messageOf } from '../core/errors.ts';
import { isRecord, type JsonObject, own } from '../core/json.ts';
import { parseJson } from '../data/json-text.ts';
import type { Domain } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';
import { taskOf } from '../measure/split.ts';
import { ApiError } from './api-error.ts';

/** The parts of a Chat Completions request that count. The protocol decides all else. */
export interface ChatRequest {
  model: string;
  /** The last user message. */
  text: string;
  stream: boolean;
  includeUsage: boolean;
}

const invalid = (param: string | undefined, message: string) =>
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

function parseObject(text: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? (value as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

function textOfPart(part: unknown): string {
  const text = own(part, 'text');
  if (own(part, 'type') === 'text' && typeof text === 'string') return text;
  throw invalid('messages', 'A protocol reads only text. Send only parts of the type `text`.');
}

function lastUserText(messages: unknown): string {
  const last = Array.isArray(messages) && messages.findLast((message) => own(message, 'role') === 'user');
  const content = own(last, 'content');
  if (typeof content === 'string') return content;
  if (Array.isArray(content) && content.length > 0) return content.map(textOfPart).join('\n');
  throw invalid('messages', '`messages` must hold a user message with content. The last one is the task.');
}

export function parseChatRequest(text: string): ChatRequest {
  const body = parseObject(text);
  if (!body) throw invalid(undefined, 'The body must be a JSON object.');
  const { model, messages, n, stream, stream_options: streamOptions } = body;
  if (typeof model !== 'string') throw invalid('model', '`model` must be a name that /v1/models lists.');
  if ((n ?? 1) !== 1) throw invalid('n', 'A protocol gives one answer. Leave out `n`.');
  if (typeof (stream ?? false) !== 'boolean') throw invalid('stream', '`stream` must be true or false.');
  return {
    model,
    text: lastUserText(messages),
    stream: stream === true,
    includeUsage: own(streamOptions, 'include_usage') === true,
  };
}

/** Read as a line of a data file is, so that `run` and `serve` give a row the same prompt. */
function parseRow(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text, 'message', 1);
    return isRecord(value) ? value : undefined;
  } catch (error) {
    if (!/nest deeper/.test(messageOf(error))) return undefined;
    throw invalid('messages', 'The last user message is nested too deeply.');
  }
}

/** A message is the value of the domain's only field, or else a JSON object of its fields. */
export function taskOfMessage(domain: Domain, text: string): Task {
  const [only, ...others] = domain.visible;
  const instance = only !== undefined && others.length === 0 ? { [only]: text } : parseRow(text);
  const form = `a JSON object with the fields ${domain.visible.join(', ')}`;
  if (!instance) throw invalid('messages', `The last user message must be ${form}.`);
  try {
    return taskOf(domain, instance, 'The last user message');
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw invalid('messages', `${error.place}: ${error.problem}. Send ${form}.`);
  }
}
