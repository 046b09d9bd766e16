import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';
import { inBackground } from './background.ts';
import { chatServer } from './chat-server.ts';
import { scratch } from './cli.ts';
import { startRedis } from './redis.ts';

export const MODEL = 'openai:gpt-4.1-nano';

const rows = Array.from({ length: 120 }, (_, n) =>
  JSON.stringify({ id: n, text: `item ${n}`, parity: n % 2 ? 'odd' : 'even' }),
);

const protocol = (settings = '') => `--- SYMBOLS ---
@answer : any = null

--- ACTIONS ---
ask (action):
  task "{{task}}"
  ${settings}
  on success: @answer = result

sound (check):
  verify @answer

--- TREE ---
root = sequence { action ask  check sound }
`;

const domain = (question) => `name: parity
dataset: { path: rows.jsonl }
taskTemplate: "${question} {{text}}"
verifier: { rules: [{ type: one_of, values: [odd, even] }, { type: equals, fieldRef: parity }] }`;

const FILES = {
  'rows.jsonl': rows.join('\n'),
  'few.jsonl': rows.slice(0, 4).join('\n'),
  'domain.yaml': domain('Odd or even?'),
  'other.yaml': domain('Even or odd?'),
  'ask.bt': protocol(),
  'hasty.bt': protocol('timeout 5s'),
  'warm.bt': protocol('temperature 0.7'),
};

/** The same answer to the same row, and wrong on one row in twenty. */
export function parityOf({ messages }) {
  const n = Number([...messages.at(-1).content.matchAll(/item (\d+)/g)].at(-1)[1]);
  return (n % 2 === 1) !== (n % 20 === 7) ? 'odd' : 'even';
}

/** A Redis, a loopback model and a project folder. Only workers and local runs get the model's address and key. */
export async function cluster(handler = parityOf, { files = {}, settings = [] } = {}) {
  const cwd = scratch({ ...FILES, ...files });
  const redis = await startRedis(settings);
  const upstream = await chatServer(handler);
  onTestFinished(() => Promise.all([redis.stop(), upstream.close()]).then(() => {}));
  const local = (args) => inBackground(args, { cwd, env: upstream.env }).ended;
  const queued = (args, { url = redis.url, env = {} } = {}) =>
    inBackground([...args, '--queue', url], {
      cwd,
      env: { OPENAI_API_KEY: '', OPENAI_BASE_URL: '', ...env },
    });

  async function worker(
    args = ['--domain', 'domain.yaml', '--model', MODEL],
    { url = redis.url, env = {} } = {},
  ) {
    const started = queued(['worker', ...args], { url, env: { ...upstream.env, ...env } });
    await started.said(/Ready on/);
    return started;
  }

  /** The keys of the jobs that Redis holds. */
  async function jobs() {
    const client = new Redis(redis.url);
    const keys = await client.keys('espalier:*:*-*-*-*-*').finally(() => client.disconnect());
    return keys.filter((key) => !key.endsWith(':lock'));
  }

  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  return { cwd, redis, upstream, local, queued, worker, jobs, read };
}
