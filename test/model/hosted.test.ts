import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { describe, expect, test } from 'vitest';
import { fromAiSdk } from '../../src/model/ai-sdk.ts';
import { chatCompletionsModel } from '../../src/model/chat-completions.ts';
import { openAiCompatibleModel } from '../../src/model/hosted.ts';
import { checkModelName, resolveModel } from '../../src/model/resolve.ts';
import { SERVICES } from '../../src/model/services.ts';
import { worstUsage } from '../../src/model/tokens.ts';
import { ask, failure, KEY, served } from './support.ts';

const tools = [{ name: 'add', description: 'Adds.', parameters: { type: 'object' } }];

describe('names and variables', () => {
  test.each([
    ['gpt-4o', {}, /provider:name/],
    ['openai:', {}, /provider:name/],
    ['opnai:gpt-4o', {}, /Did you mean `openai`/],
    ['constructor:x', {}, /no provider/],
    ['openai:gpt-4o', {}, /^OPENAI_API_KEY: .*OPENAI_BASE_URL/],
    ['anthropic:x', {}, /^ANTHROPIC_API_KEY/],
    ['deepseek:x', { DEEPSEEK_API_KEY: ' ' }, /^DEEPSEEK_API_KEY/],
    ['openrouter:x', { OPENROUTER_API_KEY: 'hunter2\nhunter2' }, /^OPENROUTER_API_KEY: .*line break/],
    ['openai:x', { OPENAI_BASE_URL: 'localhost:8080' }, /^OPENAI_BASE_URL/],
    ['openai:x', { OPENAI_BASE_URL: 'http://me:hunter2@localhost' }, /^OPENAI_BASE_URL/],
    ['openai:x', { OPENAI_BASE_URL: 'http://localhost/v1?key=hunter2#top' }, /^OPENAI_BASE_URL: .*`#`/],
    ['gemini:x', {}, /^GEMINI_API_KEY/],
    ['azure:x', { AZURE_API_KEY: 'hunter2' }, /^AZURE_RESOURCE_NAME: .*AZURE_BASE_URL/],
    ['azure:x', { AZURE_RESOURCE_NAME: 'a.example/' }, /^AZURE_RESOURCE_NAME: .*more than a name/],
    ['azure:x', { AZURE_RESOURCE_NAME: 'mine' }, /^AZURE_API_KEY/],
    ['bedrock:x', {}, /^AWS_REGION/],
    ['bedrock:x', { AWS_REGION: 'us-east-1' }, /^AWS_BEARER_TOKEN_BEDROCK: .*AWS_ACCESS_KEY_ID/],
  ])('%s with %j is refused', async (name, env, message) => {
    const error = await failure(resolveModel(name, { env }));
    expect(error).toMatchObject({ name: 'InputError', message: expect.stringMatching(message) });
    expect(error.message).not.toContain('hunter2');
  });

  test('a name is checked with no key or file', () => {
    for (const name of ['openai:x', 'recorded:missing.jsonl', 'local:no/such.gguf']) checkModelName(name);
    expect(() => checkModelName('opnai:x')).toThrow(/Did you mean `openai`/);
    expect(() => checkModelName(':x')).toThrow(/provider:name/);
  });

  test('servers are told apart by address, but not by a port that the system assigned', async () => {
    const serverAt = async (url) =>
      (await resolveModel('openai:x', { env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY } })).server;
    const distinct = await Promise.all(
      [
        '',
        'http://localhost:8080/v1',
        'http://localhost:8081/v1',
        'http://localhost:40001/v1',
        'http://localhost:40001/hunter2/v1',
        'http://gpu.example:40001/v1',
        'http://gpu.example:40002/v1',
      ].map(serverAt),
    );
    expect(new Set(distinct).size).toBe(7);
    expect(distinct.join()).not.toContain('hunter2');
    expect(await serverAt('https://api.openai.com/v1/')).toBeUndefined();
    expect(await serverAt('http://127.0.0.1:8080/v1/')).toBe(distinct[1]);
    expect(await serverAt('http://127.0.0.1:50002/v1')).toBe(distinct[3]);
  });

  test.each([
    ['gpu', 'http://gpu:11434/v1'],
    [':8000', 'http://127.0.0.1:8000/v1'],
    ['::1', 'http://[::1]:11434/v1'],
    ['[::1]:8000', 'http://[::1]:8000/v1'],
    ['gpu/ollama', 'http://gpu:11434/ollama/v1'],
    ['https://gpu', 'https://gpu/v1'],
  ])('OLLAMA_HOST=%s means %s', (value, url) => {
    expect(SERVICES.get('ollama')?.baseUrlOf?.(value)).toBe(url);
  });

  test('another address needs no key, and resolving makes no call', async () => {
    const { server } = await served((_, { request }) => `${request.url} ${request.headers.authorization}`);
    const openai = await resolveModel('openai:x', { env: { OPENAI_BASE_URL: `${server.url}/` } });
    const ollama = await resolveModel('ollama:qwen3:4b', { env: { OLLAMA_HOST: new URL(server.url).host } });
    const direct = await openAiCompatibleModel({ baseUrl: server.url, apiKey: 'k', model: 'y' });
    expect(server.requests).toEqual([]);
    expect((await openai.call(ask())).text).toBe('/v1/chat/completions undefined');
    expect((await ollama.call(ask())).text).toBe('/v1/chat/completions undefined');
    expect((await direct.call(ask())).text).toBe('/v1/chat/completions Bearer k');
    expect(server.requests.map((body) => body.model)).toEqual(['x', 'qwen3:4b', 'y']);
  });
});

describe('the output cap', () => {
  const caps = (requests) => requests.map((body) => [body.max_tokens, body.max_completion_tokens]);

  test('changes name once when the first is refused', async () => {
    const { model, requests } = await served((body) =>
      body.max_tokens ? { status: 400, text: "Unsupported parameter: 'max_tokens'." } : 'ok',
    );
    await model.call(ask());
    await model.call(ask());
    expect(caps(requests)).toEqual([
      [100, undefined],
      [undefined, 100],
      [undefined, 100],
    ]);
  });

  test("starts with OpenAI's own name there, and is never dropped", async () => {
    const { server } = await served(() => ({ status: 400, text: 'unknown field max_completion_tokens' }));
    const model = chatCompletionsModel(
      { baseUrl: server.url, modelId: 'o3', endpoint: { name: 'o3' }, traits: {} },
      SERVICES.get('openai')?.habits,
    );
    expect(await failure(model.call(ask()))).toMatchObject({ name: 'ProviderError', retryable: false });
    expect(caps(server.requests)).toEqual([
      [undefined, 100],
      [100, undefined],
    ]);
  });

  test('keeps its name when only its size is refused, and must be given', async () => {
    const { model, requests } = await served(() => ({ status: 400, text: 'max_tokens is too large' }));
    expect(await failure(model.call(ask()))).toMatchObject({ retryable: false, status: 400 });
    expect(await failure(model.call(ask({ maxTokens: Infinity })))).toMatchObject({ name: 'InputError' });
    expect(requests).toHaveLength(1);
  });

  test("is raised to OpenRouter's least, in the worst case too", async () => {
    const { model, requests } = await served(() => 'ok', 'openrouter:a/b');
    await model.call(ask({ maxTokens: 2 }));
    expect(requests[0].max_tokens).toBe(16);
    expect(model.worstCase?.(ask({ maxTokens: 2 })).outputTokens).toBe(16);
  });
});

describe('settings', () => {
  test.each([
    ['temperature', { temperature: 0 }],
    ['logprobs', { logprobs: true }],
    ['response_format', { schema: { enum: ['a'] } }],
    ['tool_choice', { tools, toolChoice: 'required' }],
  ])('a refused %s is dropped, remembered and reported', async (field, extra) => {
    const { model, requests } = await served((body) =>
      field in body ? { status: 400, text: `${field} is not supported` } : 'a',
    );
    for (const reply of [await model.call(ask(extra)), await model.call(ask(extra))]) {
      expect(reply).toMatchObject({ text: 'a', warnings: [expect.stringContaining(field)] });
    }
    expect(requests).toHaveLength(3);
    expect((await model.call(ask())).warnings).toBeUndefined();
  });

  test('ignored settings are reported', async () => {
    const { model } = await served(() => 'more than a token', 'ollama:x');
    const { warnings } = await model.call(
      ask({ logprobs: true, tools, toolChoice: 'required', maxTokens: 1 }),
    );
    expect(warnings?.join()).toMatch(/logprobs.*no tool.*cap/);
  });

  test('a choice travels in an object and comes back bare, with its own logprobs first', async () => {
    const top_logprobs = [
      { token: 'no', logprob: -2, bytes: [] },
      { token: 'x', logprob: -9999 },
    ];
    const content = ['{"', 'answer', '":"', 'yes', '"}'].map((token) => ({
      token,
      logprob: -0.1,
      top_logprobs,
    }));
    const { model, requests } = await served(() => ({
      text: '{"answer":"yes"}',
      choice: { logprobs: { content } },
    }));
    const reply = await model.call(ask({ schema: { enum: ['yes', 'no'] }, logprobs: true }));
    expect(requests[0].response_format).toMatchObject({
      json_schema: {
        strict: true,
        schema: { properties: { answer: { type: 'string', enum: ['yes', 'no'] } } },
      },
    });
    expect(reply.text).toBe('yes');
    expect(reply.logprobs?.[0]).toEqual({ token: 'yes', logprob: -0.1, top: [{ token: 'no', logprob: -2 }] });
  });

  test("a wrapper does not use up the answer's cap, and the worst case covers it", async () => {
    const { model, requests } = await served(() => '{"answer":"yes"}');
    const wrapped = ask({ maxTokens: 2, schema: { enum: ['yes', 'no'] } });
    await model.call(wrapped);
    await model.call(ask({ maxTokens: 2, schema: { type: 'object' } }));
    expect(requests.map(({ max_tokens }) => max_tokens)).toEqual([26, 2]);
    expect(worstUsage(wrapped).outputTokens).toBe(26);
  });

  test('logprobs hold the answer alone, though the server strips a fence from the text only', async () => {
    const tokens = [
      '```',
      'json',
      '\n',
      '{',
      '\n ',
      ' "',
      'answer',
      '":',
      ' "',
      'y',
      'es',
      '"',
      '\n}\n',
      '```',
      '',
    ];
    const content = tokens.map((token) => ({ token, logprob: -1 }));
    const { model } = await served(() => ({
      text: '{\n  "answer": "yes"\n}\n',
      choice: { logprobs: { content } },
    }));
    const reply = await model.call(ask({ schema: { enum: ['yes', 'no'] }, logprobs: true }));
    expect(reply.logprobs?.map(({ token }) => token)).toEqual(['y', 'es']);
  });

  test('a field that may hold anything is not sent as an empty schema', async () => {
    const { model, requests } = await served(() => '{"city":"Rome","days":2}');
    await model.call(
      ask({ schema: { type: 'object', properties: { city: {}, days: { type: 'integer' } } } }),
    );
    expect(requests[0].response_format.json_schema.schema.properties).toEqual({
      city: { description: 'Any value.' },
      days: { type: 'integer' },
    });
  });

  test('a schema is strict only if strict mode takes it', async () => {
    const { model, requests } = await served(() => '{"a":1}');
    const closed = (a) => ({
      type: 'object',
      properties: { a },
      required: ['a'],
      additionalProperties: false,
    });
    const schemas = [closed({ type: 'number' }), closed({}), { ...closed({ type: 'number' }), required: [] }];
    for (const schema of schemas) await model.call(ask({ schema }));
    expect(requests.map((sent) => sent.response_format.json_schema.strict)).toEqual([true, false, false]);
  });

  test('a wrapper is found after reasoning that the server left in the text', async () => {
    const { model } = await served(() => '<think>hm</think>{"answer":"yes"}');
    expect((await model.call(ask({ schema: { enum: ['yes', 'no'] } }))).text).toBe('yes');
  });

  test('a list is unwrapped and an object is left alone', async () => {
    const { model } = await served(() => '{"answer":[1]}');
    expect((await model.call(ask({ schema: { type: 'array' } }))).text).toBe('[1]');
    expect((await model.call(ask({ schema: { type: 'object' } }))).text).toBe('{"answer":[1]}');
  });

  test("DeepSeek's tool loop gets its reasoning back, and does not think when a tool is forced", async () => {
    const { model, requests } = await served(
      () => ({ toolCalls: [{ name: 'add', arguments: '{"a":' }], message: { reasoning_content: 'hm' } }),
      'deepseek:deepseek-chat',
    );
    const reply = await model.call(ask({ tools, temperature: 1 }));
    expect(reply).toMatchObject({ finish: 'tool_calls', toolCalls: [{ name: 'add', arguments: '{"a":' }] });
    expect(reply.warnings?.[0]).toContain('temperature');
    const messages = [
      ...ask().messages,
      { role: 'assistant', content: '', toolCalls: reply.toolCalls, reasoning: reply.reasoning },
      { role: 'tool', content: '3', toolCallId: 'call_0' },
    ];
    await model.call(ask({ messages, tools, toolChoice: 'required' }));
    expect(requests[0].thinking).toBeUndefined();
    expect(requests[1]).toMatchObject({
      thinking: { type: 'disabled' },
      messages: [{}, { reasoning_content: 'hm' }, { role: 'tool', tool_call_id: 'call_0', content: '3' }],
    });
  });
});

describe('replies', () => {
  const base = { prompt_tokens: 10, completion_tokens: 5 };
  test.each([
    [{ message: { reasoning: 'hm' } }, { text: 'a', reasoning: 'hm', ms: expect.any(Number) }],
    [{ finish: 'length' }, { finish: 'length' }],
    [{ finish: 'content_filter' }, { finish: 'filtered' }],
    [{ message: { content: null, refusal: 'No.' } }, { finish: 'filtered' }],
    [{ finish: 'eos' }, { finish: 'stop' }],
    [{ usage: null }, { usage: null }],
    [{ usage: { total_tokens: 7 } }, { usage: null }],
    [{ usage: { ...base, cost: 0.5 } }, { usd: 0.5 }],
    [{ usage: { ...base, cost: 0.5, cost_details: { upstream_inference_cost: 2 } } }, { usd: 0.5 }],
    [
      { usage: { ...base, cost: 0.5, is_byok: true, cost_details: { upstream_inference_cost: 2 } } },
      { usd: 2.5 },
    ],
    [{ usage: { prompt_tokens: 0, completion_tokens: 0 } }, { usage: null }],
    [{ usage: { ...base, total_tokens: 40 } }, { usage: { outputTokens: 30 } }],
    [{ usage: { ...base, prompt_cache_hit_tokens: 4 } }, { usage: { inputTokens: 10, cachedTokens: 4 } }],
    [
      {
        usage: {
          ...base,
          prompt_tokens_details: { cached_tokens: 4, cache_write_tokens: 3 },
          completion_tokens_details: { reasoning_tokens: 2 },
        },
      },
      {
        usage: { inputTokens: 10, outputTokens: 5, cachedTokens: 4, cacheWriteTokens: 3, reasoningTokens: 2 },
      },
    ],
  ])('%j', async (answer, expected) => {
    const { model } = await served(() => ({ text: 'a', ...answer }));
    expect(await model.call(ask())).toMatchObject(expected);
  });
});

test('fromAiSdk takes a v3 model and refuses anything else', async () => {
  const { server } = await served(() => 'four');
  const languageModel = createOpenAICompatible({ name: 'acme', baseURL: server.url })('m');
  const model = fromAiSdk(languageModel, { price: { input: 1e6, output: 2e6 } });
  const reply = await model.call(ask());
  expect([model.name, reply.text, model.priceOf?.(reply)]).toEqual(['acme:m', 'four', 4]);
  const [low, high] = ['low', 'high'].map((name) => fromAiSdk(languageModel, { name }));
  expect(low.identity).not.toBe(high.identity);
  expect(() => fromAiSdk({ specificationVersion: 'v2' })).toThrow(/v2, not v3/);
  expect(() => fromAiSdk('openai/gpt-4o')).toThrow(/not a language model/);
});
