import { join } from 'node:path';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, Output, streamText } from 'ai';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { scratch } from '../support/cli.ts';
import { chat, serving } from './fixture.ts';

const happy = () => ({ text: 'happy', usage: { prompt_tokens: 10, completion_tokens: 2 } });
const modelAt = ({ url }, name = 'mood') => createOpenAI({ baseURL: url, apiKey: 'unused' })(name);
const SUN = { model: 'mood', input: 'sun' };

const SCHEMA = { type: 'object', properties: { mood: { type: 'string' } }, required: ['mood'] };
const CARD = {
  name: 'card',
  system: 'Fill in a card.',
  taskTemplate: 'Card for: {{text}}',
  verifier: { rules: [{ type: 'json_schema', schema: SCHEMA }] },
};
const servingCards = () =>
  serving(() => '{"mood": "glad"}', {
    domains: [join(scratch({ 'card.json': JSON.stringify(CARD) }), 'card.json')],
  });

test('the official client gets an answer, whole or streamed', async () => {
  const { client, upstream, warnings } = await serving(happy, { protocols: ['vote.bt'] });
  const expected = {
    id: expect.stringMatching(/^resp_/),
    status: 'completed',
    output_text: 'Happy',
    usage: { input_tokens: 20, output_tokens: 4, total_tokens: 24 },
    espalier: { outcome: 'answered', cost: { calls: 2 } },
  };
  expect(await client.responses.create(SUN)).toMatchObject(expected);

  const content = [{ type: 'input_text', text: 'sun' }];
  const stream = client.responses.stream({ model: 'mood', input: [{ role: 'user', content }] });
  const deltas = [];
  stream.on('response.output_text.delta', ({ delta }) => deltas.push(delta));
  expect(await stream.finalResponse()).toMatchObject(expected);
  expect(deltas).toEqual(['Happy']);
  expect(upstream.requests.map(({ messages }) => messages)).toEqual(
    Array(4).fill([{ role: 'user', content: 'Mood of: sun' }]),
  );
  expect(warnings).toEqual([]);
});

test("the AI SDK's default provider gets text, a stream and an object", async () => {
  const call = { model: modelAt(await serving(happy)), prompt: 'sun' };
  expect(await generateText(call)).toMatchObject({
    text: 'Happy',
    finishReason: 'stop',
    usage: { inputTokens: 10, outputTokens: 2 },
  });
  const { text, finishReason } = streamText(call);
  expect([await text, await finishReason]).toEqual(['Happy', 'stop']);

  const output = Output.object({ schema: z.object({ mood: z.string() }) });
  const card = await generateText({ model: modelAt(await servingCards(), 'card'), prompt: 'sun', output });
  expect(card.output).toEqual({ mood: 'glad' });
});

test.each([
  ['abstained', 'unsure.bt', { text: 'happy' }, 'completed'],
  ['malformed', 'once.bt', { text: 'purple' }, 'completed'],
  ['truncated', 'once.bt', { text: 'hap', finish: 'length' }, 'incomplete'],
])('no client takes what is %s for an answer', async (outcome, protocol, reply, status) => {
  const server = await serving(() => reply, { protocols: [protocol] });
  const expected = {
    status,
    output_text: '',
    output: [{ content: [{ type: 'refusal', refusal: expect.stringMatching(/\w/) }] }],
    espalier: { outcome },
  };
  expect(await server.client.responses.create(SUN)).toMatchObject(expected);
  expect(await server.client.responses.stream(SUN).finalResponse()).toMatchObject(expected);
  const call = { model: modelAt(server), prompt: 'sun' };
  for (const { finishReason } of [await generateText(call), streamText(call)])
    expect(await finishReason).toMatch(/^(content-filter|length)$/);
});

test('bad requests and faults are errors, and the route needs the key', async () => {
  const { client, url } = await serving(() => ({ status: 400, text: 'no' }), { apiKey: 'secret' });
  const image = [{ role: 'user', content: [{ type: 'input_image', image_url: 'data:,' }] }];
  for (const [more, error] of [
    [{ input: undefined }, { status: 400, param: 'input' }],
    [{ input: [] }, { status: 400, param: 'input' }],
    [{ input: image }, { status: 400, param: 'input' }],
    [{ model: 'other' }, { status: 404, param: 'model' }],
    [{ stream: true }, { status: 502, code: 'provider_error' }],
  ]) {
    await expect(client.responses.create({ ...SUN, ...more })).rejects.toMatchObject(error);
  }
  expect((await fetch(`${url}/responses`, { method: 'POST', body: JSON.stringify(SUN) })).status).toBe(401);
});

const after = (role) => [{ role, content: 'private' }, ...chat('sun').messages];
const TOOL = { type: 'function', name: 'private' };

test.each([
  ['system message', { messages: after('system') }, { instructions: 'private' }],
  ['earlier messages', { messages: after('assistant') }, { input: after('user') }],
  ['tools', { tools: [{ type: 'function', function: TOOL }] }, { tools: [TOOL] }],
  [
    'format',
    { response_format: { type: 'json_object' } },
    { text: { format: { type: 'json_schema', name: 'private', schema: SCHEMA } } },
  ],
])('every reply says that it ignored the %s, and the log says so once', async (part, inChat, inResponses) => {
  const { ask, client, warnings } = await serving(happy);
  const replies = [await ask('sun', inChat), await client.responses.create({ ...SUN, ...inResponses })];
  expect(warnings).toEqual([expect.stringContaining(part)]);
  expect(warnings.join()).not.toContain('private');
  expect(replies.map(({ espalier }) => espalier.warnings)).toEqual([warnings, warnings]);
  expect((await ask('sun')).espalier).not.toHaveProperty('warnings');
});

test("the domain's own system message and format raise no warning, and a stored response does", async () => {
  const { client, warnings } = await servingCards();
  const schema = { $schema: 'http://json-schema.org/draft-07/schema#', ...SCHEMA };
  const request = { model: 'card', input: 'sun', instructions: CARD.system, tools: [] };
  for (const format of [
    { type: 'json_schema', name: 'card', schema },
    { type: 'json_object' },
    { type: 'text' },
  ])
    await client.responses.create({ ...request, text: { format } });
  expect(warnings).toEqual([]);
  const { espalier } = await client.responses.create({ ...request, previous_response_id: 'resp_1' });
  expect(espalier.warnings).toEqual([expect.stringContaining('stored response')]);
});

test('a system message after the last user message is not ignored in silence', async () => {
  const { ask } = await serving(() => 'happy');
  const messages = [
    { role: 'user', content: 'sun' },
    { role: 'system', content: 'Reply in French.' },
  ];
  expect((await ask('', { messages })).espalier.warnings).toEqual([
    expect.stringContaining('system message'),
  ]);
});
