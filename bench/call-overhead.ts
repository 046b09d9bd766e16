// The time that a library adds to one call of a loopback server, over bare `fetch`. Ours stores each draw and trace.
// Usage: npm run bench -- call-overhead [--cpu]
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatTable } from '../src/cli/table.ts';
import { requirePeer, versionOf } from './peers/installed.ts';
import { type Batch, timeInterleaved, verdict } from './peers/timing.ts';
import { buildForBench } from './support/build.ts';

const ROUNDS = 7;
const CALLS = 300;
const INSTRUCTION = 'Name the team that should answer the message.';
const ANSWER = 'billing';
const REPLY = JSON.stringify({
  id: 'reply',
  object: 'chat.completion',
  model: 'echo',
  choices: [{ index: 0, message: { role: 'assistant', content: ANSWER }, finish_reason: 'stop' }],
  usage: { prompt_tokens: 30, completion_tokens: 1, total_tokens: 31 },
});

requirePeer('node');
const { axForward } = await import('./peers/ax.ts');
const { defineDomain, parseProtocol, resolveModel, run }: typeof import('../src/entry/index.ts') =
  await import(pathToFileURL(join(buildForBench(), 'entry/index.js')).href);

// The server shares this thread, so no library can hide its work behind the wait for a reply.
let served = 0;
const server = createServer((request, response) => {
  served++;
  request
    .resume()
    .on('end', () => response.writeHead(200, { 'content-type': 'application/json' }).end(REPLY));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
const folder = mkdtempSync(join(tmpdir(), 'espalier-bench-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

type Answerer = (messages: string[]) => AsyncIterable<unknown>;

/** Every message is new, so none can be served from a store or a cache. */
const batchOf =
  (answer: Answerer): Batch =>
  async () => {
    const before = served;
    const messages = Array.from(
      { length: CALLS },
      (_, index) => `I was charged twice for order ${before + index}.`,
    );
    let right = 0;
    for await (const output of answer(messages)) if (output === ANSWER) right++;
    if (right !== CALLS || served - before !== CALLS)
      throw new Error(`${CALLS} messages took ${served - before} calls, and ${right} were answered.`);
    return CALLS;
  };

const inTurn = (call: (message: string) => Promise<unknown>): Answerer =>
  async function* (messages) {
    for (const message of messages) yield await call(message);
  };

async function bareFetch(message: string): Promise<unknown> {
  const response = await fetch(`${url}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      model: 'echo',
      messages: [{ role: 'user', content: `${INSTRUCTION}\n\n${message}` }],
    }),
  });
  return JSON.parse(await response.text()).choices[0].message.content;
}

const options = {
  domain: defineDomain({ taskTemplate: `${INSTRUCTION}\n\n{{message}}`, verifier: () => true }),
  protocol: parseProtocol(
    '--- ACTIONS ---\nask (action):\n task "{{task}}"\n--- TREE ---\nroot = action ask',
  ),
  model: await resolveModel('openai:echo', { env: { OPENAI_BASE_URL: url } }),
  concurrency: 1,
};
const espalier = (store: string | false): Answerer =>
  async function* (messages) {
    for await (const { output } of run({
      ...options,
      store,
      input: messages.map((message) => ({ message })),
    }))
      yield output;
  };

const times = await timeInterleaved(
  {
    bare: batchOf(inTurn(bareFetch)),
    stored: batchOf(espalier(folder)),
    unstored: batchOf(espalier(false)),
    ax: batchOf(inTurn(axForward(url, 'echo', INSTRUCTION))),
  },
  ROUNDS,
);
server.close().closeAllConnections();

const shareOfAx = (time: number) => (time - times.bare) / (times.ax - times.bare);
const row = (name: string, time: number) => [
  name,
  time.toFixed(0),
  (time - times.bare).toFixed(0),
  shareOfAx(time).toFixed(2),
];
console.log(
  formatTable([
    ['Caller', 'µs a call', 'Added', "Over Ax's"],
    ['fetch', times.bare.toFixed(0)],
    [...row('Espalier run, store on', times.stored), verdict(shareOfAx(times.stored) < 1 / 4, '0.25')],
    row('Espalier run, store off', times.unstored),
    row(`Ax ${versionOf('@ax-llm/ax')} forward`, times.ax),
  ]),
);
