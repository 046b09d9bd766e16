import { resolve } from 'node:path';
import OpenAI from 'openai';
import { onTestFinished } from 'vitest';
import { resolveModel } from '../../src/model/resolve.ts';
import { startServer } from '../../src/serve/server.ts';
import { chatServer } from '../support/chat-server.ts';
import { scratch } from '../support/cli.ts';

const protocol = (tree) => `--- SYMBOLS ---
@answer : any = null

--- ACTIONS ---
ask (action):
  task "{{task}}"
  on success: @answer = result

--- TREE ---
root = ${tree}
`;

export const FILES = {
  'once.bt': protocol('action ask'),
  'vote.bt': protocol('vote(ahead: 2, max: 2) { action ask }'),
  'unsure.bt': protocol('sequence { action ask  abstain }'),
  'taught.bt': protocol('action ask').replace('  on success', '  lessons 100\n  on success'),
  'mood.yaml': `name: mood
taskTemplate: "Mood of: {{text}}"
verifier: { rules: [{ type: one_of, values: [Happy, Sad] }, { type: equals, fieldRef: mood }] }`,
  'chat.yaml': `name: mood
system: Tell moods.
turns: before
taskTemplate: "Mood of: {{text}}"
verifier: { rules: [{ type: equals, fieldRef: mood }] }`,
  'pair.yaml': `name: pair
taskTemplate: "Compare {{left}} with {{right}}"
verifier: { rules: [{ type: equals, fieldRef: key }] }`,
};

export const TARGET = ['once.bt', '--domain', 'mood.yaml', '--model', 'openai:inner'];

export const chat = (content, more = {}) => ({
  model: 'mood',
  messages: [{ role: 'user', content }],
  ...more,
});

export async function upstreamFor(handler) {
  const upstream = await chatServer(handler);
  onTestFinished(upstream.close);
  return upstream;
}

/** A server in this process, over a loopback model that `handler` plays, with the official client for it. */
export async function serving(
  handler,
  { protocols = ['once.bt'], domains = ['mood.yaml'], ...options } = {},
) {
  const folder = scratch(FILES);
  const upstream = await upstreamFor(handler);
  const warnings = [];
  const server = await startServer({
    host: '127.0.0.1',
    port: 0,
    model: await resolveModel('openai:inner', { env: upstream.env }),
    protocols: protocols.map((name) => resolve(folder, name)),
    domains: domains.map((name) => resolve(folder, name)),
    onWarning: (warning) => warnings.push(warning),
    ...options,
  });
  onTestFinished(async () => void (await server.close()));
  const client = new OpenAI({ baseURL: server.url, apiKey: options.apiKey ?? 'unused', maxRetries: 0 });
  const ask = (content, more, settings) => client.chat.completions.create(chat(content, more), settings);
  return { ...server, upstream, warnings, client, ask };
}
