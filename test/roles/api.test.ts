import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { ProviderError, StoppedError } from '../../src/core/errors.ts';
import {
  createCursorRole,
  createHermesRole,
  createLlmRole,
  createReActRole,
  RoleError,
  roleAsModel,
} from '../../src/entry/roles.ts';
import { withTimeLimit } from '../../src/model/retry.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { chatServer } from '../support/chat-server.ts';

const schema = z.object({ approved: z.boolean() });
const prompt = async (threadId) => [{ role: 'user', content: `Review ${threadId}` }];
const thread = { threadId: 't1' };
const calling = (name, args) => ({ toolCalls: [{ id: `id-${name}`, name, arguments: args }] });
const extracting = (provider, shape = schema) =>
  createLlmRole({
    provider: scriptedModel(() => 'Looks good'),
    prompt,
    extract: { provider, schema: shape },
  });

async function service(handler) {
  const server = await chatServer(handler);
  onTestFinished(server.close);
  return { requests: server.requests, provider: { baseUrl: server.url, apiKey: 'sk-test', model: 'm' } };
}

describe('the LLM role', () => {
  it('chats, rides out a fault, and extracts by a forced tool call', async () => {
    const { provider, requests } = await service((body, { index, request }) => {
      if (request.headers.authorization !== 'Bearer sk-test') return { status: 401 };
      if (index === 0) return { status: 503 };
      return body.tools ? calling('extract', { approved: true }) : '<think>hm</think>Looks good';
    });
    const role = createLlmRole({ provider, prompt, extract: { provider, schema } });
    expect(await role({ ...thread, steps: [] })).toEqual({ content: 'Looks good', meta: { approved: true } });
    expect(requests[1]).toMatchObject({ model: 'm', messages: [{ role: 'user', content: 'Review t1' }] });
    expect(requests[2]).toMatchObject({
      tool_choice: 'required',
      tools: [{ function: { parameters: { required: ['approved'] } } }],
    });
  });

  it('fails on a reply that was cut off', async () => {
    const provider = scriptedModel([{ text: 'Looks', finish: 'length' }]);
    const role = createLlmRole({ provider, prompt, extract: { provider, schema } });
    await expect(role(thread)).rejects.toMatchObject({
      message: expect.stringContaining('maxTokens'),
      content: 'Looks',
    });
  });
});

describe('extraction', () => {
  it.each([
    [z3.object({ approved: z3.boolean() }), 'approved', { approved: true }],
    [z3.boolean(), 'value', true],
  ])('describes and validates by a Zod 3 schema %#', async (shape, key, meta) => {
    const provider = scriptedModel([`{"${key}": "yes"}`, `{"${key}": true}`]);
    expect((await extracting(provider, shape)(thread)).meta).toEqual(meta);
    const [first, second] = provider.requests;
    expect(first.tools[0].parameters).toMatchObject({
      properties: { [key]: { type: 'boolean' } },
      required: [key],
    });
    expect(second.messages.at(-1).content).toContain('Expected boolean, received string');
  });

  it.each(['tool_choice is not supported', 'invalid request'])(
    'falls back to text after "%s"',
    async (text) => {
      const { provider } = await service((body) =>
        body.tools ? { status: 400, text } : '{"approved":true}',
      );
      expect((await extracting(provider)(thread)).meta).toEqual({ approved: true });
    },
  );

  it('finds JSON in prose when the tool is ignored', async () => {
    const provider = scriptedModel(['Using {braces}:\n```json\n{"note":"}","approved":false}\n```']);
    expect((await extracting(provider)(thread)).meta).toEqual({ approved: false });
  });

  it('retries once with the validation error', async () => {
    const provider = scriptedModel([
      calling('extract', '{"approved":"yes"}'),
      calling('extract', '{"approved":true}'),
    ]);
    expect((await extracting(provider)(thread)).meta).toEqual({ approved: true });
    expect(provider.requests[1].messages.at(-1).content).toMatch(/expected boolean[\s\S]*approved/);
  });

  it.each([
    [['{}', '{"inner":{"approved":true}}']],
    [[new ProviderError('down', { retryable: false, status: 500 })]],
  ])('fails with the content attached, inventing nothing (%#)', async (script) => {
    const provider = scriptedModel(script);
    const error = await extracting(provider)(thread).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RoleError);
    expect([error.content, provider.requests.length]).toEqual(['Looks good', script.length]);
  });

  it('shows a wrong name or a missing key before the agent has run', async () => {
    expect(() => extracting('opnai:x')).toThrow('Did you mean `openai`');
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('DEEPSEEK_API_KEY', '').stubEnv('DEEPSEEK_BASE_URL', '');
    const provider = scriptedModel(['Looks good']);
    const role = createLlmRole({ provider, prompt, extract: { provider: 'deepseek:x', schema } });
    await expect(role(thread)).rejects.toMatchObject({ place: 'DEEPSEEK_API_KEY' });
    expect(provider.requests).toEqual([]);
  });

  it('says when a content filter is the reason', async () => {
    const provider = scriptedModel(() => ({ finish: 'filtered' }));
    await expect(extracting(provider)(thread)).rejects.toThrow('content filter');
  });

  it('takes schemas that are no object, and transforms', async () => {
    const lengths = z.array(z.string().transform((word) => word.length));
    const provider = scriptedModel([calling('extract', '{"value":["ab"]}'), '["abc"]']);
    const role = extracting(provider, lengths);
    expect([(await role(thread)).meta, (await role(thread)).meta]).toEqual([[2], [3]]);
    expect(provider.requests[0].tools[0].parameters.type).toBe('object');
  });
});

describe('the ReAct role', () => {
  const adder = () => ({
    name: 'add',
    description: 'Adds',
    schema: z.object({ a: z.number(), b: z.number() }),
    execute: vi.fn(({ a, b }) => (a < 0 ? Promise.reject(new Error('negative')) : { sum: a + b })),
  });
  const reAct = (provider, options) =>
    createReActRole({
      provider,
      prompt,
      extract: { provider: scriptedModel(['{"approved":true}']), schema },
      ...options,
    });

  it('tells the model each result and each mistake', async () => {
    const calls = [
      { name: 'add', arguments: { a: 1, b: 2 } },
      { name: 'add', arguments: { a: '1' } },
      { name: 'add', arguments: '{' },
      { name: 'add', arguments: { a: -1, b: 2 } },
      { name: 'ad', arguments: {} },
    ];
    const { provider, requests } = await service((_, { index }) =>
      index === 0 ? { toolCalls: calls } : 'It is 3',
    );
    const tool = adder();
    expect(await reAct(provider, { tools: [tool] })(thread)).toEqual({
      content: 'It is 3',
      meta: { approved: true },
    });
    expect(
      requests[1].messages.slice(2).map((message) => `${message.tool_call_id} ${message.content}`),
    ).toEqual([
      'call_0 {"sum":3}',
      expect.stringMatching(/^call_1 Error: invalid arguments.*expected number/),
      expect.stringMatching(/^call_2 Error: invalid arguments: not valid JSON/),
      'call_3 Error: negative',
      'call_4 Error: unknown tool "ad". Did you mean `add`?',
    ]);
    expect(tool.execute).toHaveBeenCalledTimes(2);
  });

  it.each([
    [undefined, 10],
    [2, 2],
  ])('stops at maxIterations %s', async (maxIterations, calls) => {
    const provider = scriptedModel(() => calling('add', '{"a":1,"b":1}'));
    await expect(reAct(provider, { tools: [adder()], maxIterations })(thread)).rejects.toThrow(
      `maxIterations (${calls})`,
    );
    expect(provider.requests).toHaveLength(calls);
  });

  it('refuses two tools of one name', () => {
    expect(() => reAct(scriptedModel([]), { tools: [adder(), adder()] })).toThrow('tools[1].name');
  });
});

describe('roleAsModel', () => {
  const request = { messages: [{ role: 'user', content: 'ping' }], maxTokens: 9 };
  const build = (provider, extractor) => (content) =>
    createLlmRole({
      provider,
      prompt: async () => [{ role: 'user', content }],
      extract: { provider: extractor, schema },
    });
  const echo = scriptedModel(({ messages }) => `${messages[0].content}!`);

  it('answers with the content, at an unknown cost, and extracts nothing', async () => {
    const extractor = scriptedModel([]);
    const model = roleAsModel('agent', build(echo, extractor));
    expect(await model.call(request)).toMatchObject({ text: 'ping!', finish: 'stop', usage: null });
    expect([model.priceOf, extractor.requests]).toEqual([undefined, []]);
  });

  it('can answer from meta, and run a role written by hand', async () => {
    const fromMeta = roleAsModel('a', build(echo, scriptedModel(['{"approved":true}'])), {
      answer: ({ meta }) => meta,
    });
    const byHand = roleAsModel('b', (content) => async () => ({ content, meta: null }));
    expect([(await fromMeta.call(request)).text, (await byHand.call(request)).text]).toEqual([
      '{"approved":true}',
      'ping',
    ]);
  });

  it("lets an agent work for longer than a hosted model's time limit", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const slow = () => new Promise((resolve) => setTimeout(resolve, 599_000, { content: 'done' }));
    const reply = withTimeLimit(roleAsModel('agent', () => slow))(request);
    await vi.runAllTimersAsync();
    expect((await reply).text).toBe('done');
  });

  it('turns a failure into a fault, and lets a spent quota stop the run', async () => {
    const spent = new StoppedError('quota', 'spent');
    const model = roleAsModel('agent', build(echo, scriptedModel(['?', '?', spent])), {
      answer: ({ meta }) => meta,
    });
    await expect(model.call(request)).rejects.toBeInstanceOf(ProviderError);
    await expect(model.call(request)).rejects.toBe(spent);
  });
});

describe('what a caller may get wrong', () => {
  const provider = scriptedModel([]);
  const options = { cwd: '.', provider, tools: [], prompt, extract: { provider, schema } };

  it.each([
    [createCursorRole, 'mdoe', 'mode'],
    [createHermesRole, 'maxturns', 'maxTurns'],
    [createLlmRole, 'max_tokens', 'maxTokens'],
    [createReActRole, 'maxIteration', 'maxIterations'],
  ])('%o refuses %s, and ignores a key that resembles no option', (create, typed, meant) => {
    expect(() => create({ ...options, [typed]: 1 })).toThrow(`Did you mean \`${meant}\`?`);
    expect(create({ ...options, description: 'mine' })).toBeTypeOf('function');
  });

  it.each(['tool', 'model'])('stops waiting for a %s that ignores the signal', async (deaf) => {
    const controller = new AbortController();
    const hang = () => new Promise(() => controller.abort(new Error('enough')));
    const role = createReActRole({
      ...options,
      provider: deaf === 'model' ? { name: 'deaf', call: hang } : scriptedModel([calling('wait', '{}')]),
      tools: [{ name: 'wait', description: '', schema: z.object({}), execute: hang }],
    });
    await expect(role({ ...thread, signal: controller.signal })).rejects.toThrow('enough');
  });

  it('holds `maxConcurrency` for all who share a role as a model', async () => {
    let [live, peak] = [0, 0];
    const role = async () => {
      peak = Math.max(peak, ++live);
      await new Promise(setImmediate);
      live--;
      return { content: 'done' };
    };
    const model = roleAsModel('agent', () => role, { maxConcurrency: 2 });
    await Promise.all([1, 2, 3, 4].map(() => model.call({ messages: [], maxTokens: 9 })));
    expect(peak).toBe(2);
  });
});
