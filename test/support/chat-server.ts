import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export interface ChatBody {
  model: string;
  messages: { role: string; content: string; [key: string]: unknown }[];
  [key: string]: unknown;
}

export interface ChatAnswer {
  text?: string;
  /** In the wire format (`prompt_tokens`…). `null` leaves it out. By default, a token for four characters. */
  usage?: Record<string, unknown> | null;
  finish?: string;
  /** Arguments that are not text are sent as JSON. */
  toolCalls?: { name: string; arguments: unknown; id?: string }[];
  /** More keys for the message, such as `reasoning_content`. */
  message?: Record<string, unknown>;
  /** More keys for the choice, such as `logprobs`. */
  choice?: Record<string, unknown>;
  /** From 400 up, the body is an error whose message is `text`. */
  status?: number;
  headers?: Record<string, string>;
  /** The whole body, in place of a completion. */
  json?: unknown;
  delayMs?: number;
}

export interface Exchange {
  /** How many requests came before this one. */
  index: number;
  request: IncomingMessage;
  response: ServerResponse;
}

type Handled = string | ChatAnswer | undefined;

/** A handler that returns nothing has taken over `response`: it may write to it, cut it or leave it hanging. */
export type ChatHandler = (body: ChatBody, exchange: Exchange) => Handled | Promise<Handled>;

export interface ChatServer {
  /** The base URL, ending in `/v1`. */
  url: string;
  env: { OPENAI_BASE_URL: string; OPENAI_API_KEY: string };
  /** The bodies received, in order of arrival. */
  requests: ChatBody[];
  close: () => Promise<void>;
}

/** The body of a Chat Completions reply. */
export function completion(body: ChatBody, answer: ChatAnswer): Record<string, unknown> {
  const content = answer.text ?? '';
  const toolCalls = answer.toolCalls?.map((call, index) => ({
    id: call.id ?? `call_${index}`,
    type: 'function',
    function: {
      name: call.name,
      arguments: typeof call.arguments === 'string' ? call.arguments : JSON.stringify(call.arguments),
    },
  }));
  const promptLength = body.messages.reduce((sum, message) => sum + (message.content?.length ?? 0), 0);
  const usage = {
    prompt_tokens: Math.ceil(promptLength / 4),
    completion_tokens: Math.ceil(content.length / 4),
  };
  return {
    id: 'chatcmpl-test',
    object: 'chat.completion',
    created: 0,
    model: body.model,
    choices: [
      {
        index: 0,
        message: { role: 'assistant', content, tool_calls: toolCalls, ...answer.message },
        finish_reason: answer.finish ?? (toolCalls ? 'tool_calls' : 'stop'),
        ...answer.choice,
      },
    ],
    usage: answer.usage === null ? undefined : (answer.usage ?? usage),
  };
}

async function send(body: ChatBody, answer: ChatAnswer, response: ServerResponse): Promise<void> {
  if (answer.delayMs) await sleep(answer.delayMs, undefined, { ref: false });
  const status = answer.status ?? 200;
  const json =
    answer.json ??
    (status >= 400 ? { error: { message: answer.text ?? `status ${status}` } } : completion(body, answer));
  response.writeHead(status, { 'content-type': 'application/json', ...answer.headers });
  response.end(JSON.stringify(json));
}

/** An OpenAI-compatible server on a free loopback port. A handler that throws answers 400 with its error. */
export async function chatServer(handler: ChatHandler): Promise<ChatServer> {
  const requests: ChatBody[] = [];
  const server = createServer(async (request, response) => {
    try {
      const body: ChatBody = JSON.parse((await readText(request)) || '{}');
      const answer = await handler(body, { index: requests.push(body) - 1, request, response });
      if (answer !== undefined)
        await send(body, typeof answer === 'string' ? { text: answer } : answer, response);
    } catch (error) {
      if (!response.headersSent) response.writeHead(400, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ error: { message: `The test server failed: ${error}` } }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    url,
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'sk-test-loopback-key' },
    requests,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
