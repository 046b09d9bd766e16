import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fingerprint, type JsonObject } from '../../src/core/json.ts';

interface Completion {
  choices: { index: number; message: JsonObject; finish_reason: string }[];
  usage: { prompt_tokens: number; completion_tokens: number };
}

export interface Meter {
  /** Prompt and output tokens, whether or not a cache served them. */
  tokens: number;
  /** Once `tokens` reaches it, every call is refused as a spent quota. */
  budget: number;
}

export interface MeteringProxy {
  url: string;
  /** Starts a new count. From here, the nth sample of a request is the same reply as it was after any other start. */
  startMeter(budget?: number): Meter;
  close(): void;
}

function readReplies(path: string): Map<string, Completion> {
  // What follows the last line break is empty, or was cut off by a kill.
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  return new Map(lines.map((line) => JSON.parse(line)).map(({ key, reply }) => [key, reply]));
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function sendEvents(response: ServerResponse, { choices, usage, ...rest }: Completion): void {
  const chunk = { ...rest, object: 'chat.completion.chunk' };
  const events = [
    {
      ...chunk,
      choices: choices.map(({ index, message }) => ({ index, delta: message, finish_reason: null })),
    },
    {
      ...chunk,
      choices: choices.map(({ index, finish_reason }) => ({ index, delta: {}, finish_reason })),
      usage,
    },
  ];
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(`${events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')}data: [DONE]\n\n`);
}

/**
 * An OpenAI-compatible endpoint that counts tokens, enforces a budget, seeds each sample, and keeps every exchange
 * in `logPath`, from which a rerun is served. `upstream` is asked for the server's address at the first new call.
 */
export async function startProxy(upstream: () => Promise<string>, logPath: string): Promise<MeteringProxy> {
  const replies = readReplies(logPath);
  const samples = new Map<string, number>();
  let meter: Meter = { tokens: 0, budget: Infinity };

  function keyOf(request: JsonObject): string {
    const content = fingerprint(request);
    const sample = request.temperature === 0 ? 0 : (samples.get(content) ?? 0);
    samples.set(content, sample + 1);
    return fingerprint([content, sample]);
  }

  async function serve({ stream, stream_options: _, ...request }: JsonObject, response: ServerResponse) {
    if (meter.tokens >= meter.budget) {
      const code = 'insufficient_quota';
      return sendJson(response, 429, { error: { message: 'The search budget is spent.', type: code, code } });
    }
    const key = keyOf(request);
    let reply = replies.get(key);
    if (!reply) {
      const answer = await fetch(`${await upstream()}/v1/chat/completions`, {
        method: 'POST',
        body: JSON.stringify({ ...request, seed: Number.parseInt(key.slice(0, 7), 16) }),
      });
      if (!answer.ok) {
        const refusal = await answer.json();
        console.error(`The model server refused a call: ${JSON.stringify(refusal)}`);
        return sendJson(response, answer.status, refusal);
      }
      reply = (await answer.json()) as Completion;
      replies.set(key, reply);
      appendFileSync(logPath, `${JSON.stringify({ key, request, reply })}\n`);
    }
    meter.tokens += reply.usage.prompt_tokens + reply.usage.completion_tokens;
    return stream ? sendEvents(response, reply) : sendJson(response, 200, reply);
  }

  // Calls go one at a time, so the budget is passed by one call at most. A lost server ends the process, since a
  // peer would score the failed calls as wrong answers.
  let queue = Promise.resolve();
  const server = createServer((request, response) => {
    queue = queue.then(async () => serve((await json(request)) as JsonObject, response));
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    startMeter(budget = Infinity) {
      samples.clear();
      meter = { tokens: 0, budget };
      return meter;
    },
    close: () => server.close().closeAllConnections(),
  };
}
