import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { pick, seededRandom } from '../../../src/core/random.ts';
import { scriptedModel } from '../../../src/model/scripted.ts';
import { runJob } from '../../../src/serve/learning/jobs.ts';
import { startServer } from '../../../src/serve/server.ts';
import { scratch } from '../../support/cli.ts';

const WORDS = {
  billing: ['invoice', 'charged', 'refund'],
  shipping: ['parcel', 'courier', 'delivery'],
  account: ['password', 'login', 'profile'],
};
export const LABELS = Object.keys(WORDS);
export const TEACHER = 'openai:teacher';

export const domainText = (rule = `{ type: agrees, model: "${TEACHER}" }`, prompt = 'Sort') => `name: tickets
taskTemplate: "${prompt}: {{text}}"
verifier:
  rules:
    - { type: one_of, values: [${LABELS}] }
    - ${rule}
`;

/** A ticket that names no topic is sorted by its number, which no student can learn. */
export function topicOf(text) {
  const named = LABELS.find((label) => WORDS[label].some((word) => text.includes(word)));
  return named ?? LABELS[Number(/\d+/.exec(text)?.[0] ?? 0) % LABELS.length];
}

/** Gives one ticket after another. Three in ten name no topic. */
export function tickets(seed = 'tickets') {
  const random = seededRandom(seed);
  return () => {
    const subject = random() < 0.3 ? 'thing' : pick(random, Object.values(WORDS).flat());
    return `${pick(random, ['About my', 'Help with the', 'Where is the'])} ${subject} ${Math.floor(random() * 1e6)}`;
  };
}

export const inProcess = (job, { call }, signal) => runJob(job, { call, signal });

/** A folder with the domain, and a teacher whose `world` a test can change. */
export function site(files = {}) {
  const folder = scratch({ 'domain.yaml': domainText(), ...files });
  const world = { answer: topicOf, servedBy: 'teacher-2025' };
  const teacher = scriptedModel(
    async (_, { instance }) => ({ text: await world.answer(instance.fields.text), servedBy: world.servedBy }),
    { name: TEACHER, price: { input: 100, output: 400 } },
  );
  return {
    folder,
    store: join(folder, 'store'),
    domain: join(folder, 'domain.yaml'),
    world,
    teacher,
    next: tickets(),
  };
}

/** A server in this process. `send` waits for audits and training after every ten requests. */
export async function open({ domain, store, teacher, next }, options = {}) {
  const [warnings, notes] = [[], []];
  const server = await startServer({
    host: '127.0.0.1',
    port: 0,
    protocols: [],
    domains: [domain],
    store,
    train: inProcess,
    random: seededRandom('audits'),
    onWarning: (warning) => warnings.push(warning),
    onProgress: (line) => notes.push(line),
    ...options,
    models: [teacher, ...(options.models ?? [])],
  });
  let closing;
  const close = () => (closing ??= server.close());
  onTestFinished(async () => void (await close()));
  const headers = { authorization: `Bearer ${options.apiKey ?? 'unused'}` };
  const post = (route, body) =>
    fetch(`${server.url}/${route}`, { method: 'POST', headers, body: JSON.stringify(body) });
  const ask = async (content) =>
    (await post('chat/completions', { model: 'tickets', messages: [{ role: 'user', content }] })).json();
  const status = async () => (await (await fetch(`${server.url}/status`, { headers })).json()).tickets;
  async function send(count) {
    const replies = [];
    while (replies.length < count) {
      replies.push(...(await Promise.all(Array.from({ length: 10 }, () => ask(next())))));
      await server.settled();
    }
    return replies;
  }
  /** Resolves with the number of requests that it took. */
  async function until(holds, most = 2000) {
    let sent = 0;
    for (; !holds(await status()); sent += 10) {
      if (sent >= most) throw new Error(`Not after ${most} requests:\n${[...notes, ...warnings].join('\n')}`);
      await send(10);
    }
    return sent;
  }
  return { ...server, close, post, ask, status, send, until, warnings, notes };
}

export const LEARN = { learn: true, target: 0.8 };
export const isCertified = ({ state }) => state === 'certified';
/** The trainer's own process yields to all other work, so on a busy machine it can take minutes. */
export const YIELDING_MS = 600_000;
