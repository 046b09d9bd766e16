import { describe, expect, it } from 'vitest';
import { certify, evaluate, run } from '../../src/entry/index.ts';
import { withPrice } from '../../src/model/prices.ts';
import { completion } from '../support/chat-server.ts';
import { collect, depotOf, domainOf, parcels, promptOf, protocolOf, tempStore } from '../support/parcels.ts';
import { ask, failure, served } from './support.ts';

const domain = domainOf(parcels(60));
const claudeSays = (text) => ({
  json: {
    type: 'message',
    content: [{ type: 'text', text }],
    stop_reason: 'end_turn',
    usage: { input_tokens: 1, output_tokens: 1 },
  },
});
const runOn = (model, protocol, more = {}) =>
  collect(run({ domain, model, protocol, input: parcels(1), store: false, ...more }));

describe('reasoning', () => {
  it.each([
    ['ollama:qwen3', (body) => body.reasoning_effort === 'none'],
    ['deepseek:deepseek-v4-flash', (body) => body.thinking?.type === 'disabled'],
    ['openrouter:a/b', (body) => body.reasoning?.effort === 'none'],
    ['openai:qwen3', (body) => body.chat_template_kwargs?.enable_thinking === false],
  ])('%s thinks until it is told not to, which the advice says', async (name, isOff) => {
    const thinking = { text: '', finish: 'length', message: { reasoning_content: 'Let me see' } };
    const { model } = await served((body) => (isOff(body) ? depotOf(promptOf(body)) : thinking), name);
    expect(await runOn(model, protocolOf('action ask', 'max tokens 8'))).toMatchObject([
      {
        outcome: 'truncated',
        reason: expect.stringMatching(/at 8 tokens while it reasoned.*`reasoning none`/),
      },
    ]);
    const protocol = protocolOf('action ask', 'max tokens 8\n  reasoning none');
    expect(await evaluate({ domain, model, protocol, store: false, instances: 8 })).toMatchObject({
      accuracy: 1,
      warnings: [],
    });
  });

  it('still tells the model to be brief when it tries again', async () => {
    const { model, requests } = await served(() => ({ text: 'The depot', finish: 'length' }));
    const [{ reason }] = await runOn(model, protocolOf('retry(max: 2) { action ask }', 'max tokens 8'));
    expect(promptOf(requests[1])).toContain('It was cut off at 8 tokens. Be brief.');
    expect(reason).toMatch(/^It was cut off at 8 tokens\. Raise/);
  });

  it('is lowered as far as a model allows, once, and left out for a model that has none', async () => {
    const refusing = (takes) => (body) =>
      body.reasoning_effort === undefined || takes.includes(body.reasoning_effort)
        ? 'a'
        : { status: 400, text: "Unsupported value: 'reasoning_effort'" };
    const old = await served(refusing(['minimal', 'low']), 'azure:gpt-5');
    for (const _call of [1, 2]) await old.model.call(ask({ reasoning: 'none' }));
    expect(old.requests.map((body) => body.reasoning_effort)).toEqual(['none', 'minimal', 'minimal']);
    const plain = await served(refusing([]), 'azure:gpt-4.1');
    expect((await plain.model.call(ask({ reasoning: 'low' }))).warnings).toEqual([
      expect.stringContaining('refused `reasoning`'),
    ]);
  });

  it('keeps a temperature that is refused only while the model reasons', async () => {
    const { model, requests } = await served((body) =>
      'temperature' in body && body.reasoning_effort !== 'none' ? { status: 400, text: 'temperature' } : 'a',
    );
    for (const reasoning of [undefined, 'none']) await model.call(ask({ temperature: 0, reasoning }));
    expect(requests.map((body) => body.temperature)).toEqual([0, undefined, 0]);
  });

  it('gives an older Claude a number of tokens, inside the cap', async () => {
    const { model, requests } = await served(
      (body) =>
        body.thinking.type === 'adaptive'
          ? { status: 400, text: 'adaptive thinking is not supported on this model' }
          : claudeSays('a'),
      'anthropic:claude-haiku-4-5',
    );
    await model.call(ask({ reasoning: 'low', maxTokens: 4096 }));
    expect(requests).toMatchObject([
      { output_config: { effort: 'low' } },
      { max_tokens: 4096, thinking: { type: 'enabled', budget_tokens: 1024 } },
    ]);
  });

  it.each([undefined, 'low'])(
    'at %s is turned off for tools where they are otherwise refused',
    async (reasoning) => {
      const text =
        "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.";
      const { model, requests } = await served((body) =>
        body.tools && body.reasoning_effort !== 'none' ? { status: 400, text } : 'a',
      );
      const tools = [{ name: 'add', description: 'Adds.', parameters: { type: 'object' } }];
      for (const more of [{ tools }, { tools }, {}]) await model.call(ask({ reasoning, ...more }));
      expect(requests.map((body) => body.reasoning_effort)).toEqual([reasoning, 'none', 'none', reasoning]);
    },
  );
});

it.each([
  [
    403,
    { message: 'Request blocked: prompt injection patterns detected', metadata: { patterns: ['ignore'] } },
  ],
  [400, { message: 'Provider returned error', metadata: { error_type: 'content_policy_violation' } }],
])("OpenRouter's %i for a blocked row is a withheld reply", async (status, error) => {
  const { model } = await served(
    () => ({ status, json: { error: { code: status, ...error } } }),
    'openrouter:a/b',
  );
  expect((await model.call(ask())).finish).toBe('filtered');
});

it("waits out OpenRouter's 402 for calls in flight, and stops at a 403 for a spent budget", async () => {
  const metadata = { reason: 'in_flight_budget_exhausted', limit_source: 'openrouter_in_flight_budget' };
  const answers = [
    { status: 402, headers: { 'retry-after': '0.01' }, json: { error: { message: 'Busy', metadata } } },
    'north',
    {
      status: 403,
      json: {
        error: {
          message: 'Budget limit exceeded',
          metadata: { limit_source: 'openrouter_guardrail_budget' },
        },
      },
    },
  ];
  const { model } = await served((_, { index }) => answers[index], 'openrouter:a/b');
  expect(await runOn(model, protocolOf())).toMatchObject([{ output: 'north' }]);
  expect(await failure(model.call(ask()))).toMatchObject({ reason: 'quota' });
});

it.each([
  ['deepseek:x', { text: 'nor', finish: 'aborted' }],
  ['anthropic:x', { json: { ...claudeSays('{"a').json, stop_reason: 'schema_enforcement_failed' } }],
])('a generation of %s that broke off is a fault, and no answer', async (name, answer) => {
  const { model } = await served(() => answer, name);
  expect(await failure(model.call(ask()))).toMatchObject({ name: 'ProviderError', retryable: true });
});

it('asks for JSON mode, and shows the schema, where only that is taken', async () => {
  const { model, requests } = await served((body) => {
    if (body.response_format.type !== 'json_object')
      return { status: 400, text: 'This response_format type is unavailable now' };
    return /json/i.test(promptOf(body))
      ? '{"answer": "north"}'
      : { status: 400, text: "Prompt must contain the word 'json'" };
  }, 'deepseek:x');
  expect((await model.call(ask({ schema: { enum: ['north', 'south'] } }))).text).toBe('north');
  expect(promptOf(requests[1])).toContain('["north","south"]');
});

describe('tiers', () => {
  const usage = { prompt_tokens: 1000, completion_tokens: 0 };
  const atTier = (body, service_tier) => ({
    json: { ...completion(body, { text: 'north', usage }), service_tier },
  });

  it('prices a reply by the tier that it names', async () => {
    const { model } = await served((body) => atTier(body, 'priority'), 'openai:gpt-4.1-mini');
    const reply = await model.call(ask());
    expect(model.priceOf(reply)).toBeCloseTo(0.0007, 12);
    expect(withPrice(model, { input: 1, output: 0 }).priceOf(reply)).toBeCloseTo(0.002, 12);
  });

  it('waits for room at the flex tier, and states half the price only for a run that asks for it', async () => {
    const busy = {
      status: 429,
      json: { error: { message: 'Resource unavailable', code: 'resource_unavailable' } },
    };
    const { model, requests } = await served(
      (body, { index }) => (index === 0 ? busy : atTier(body, body.service_tier)),
      'openai:gpt-5.5',
    );
    const store = tempStore();
    expect((await runOn(model, protocolOf(), { store, flex: true }))[0].usage.usd).toBeCloseTo(0.0025, 12);
    expect((await runOn(model, protocolOf(), { store }))[0].usage.usd).toBeCloseTo(0.005, 12);
    expect(requests.map((body) => body.service_tier)).toEqual(['flex', 'flex']);
  });

  it('says when a model or a service has no flex tier, and charges in full', async () => {
    const warnings = [];
    const options = { flex: true, onWarning: (warning) => warnings.push(warning) };
    const refusing = (body) =>
      body.service_tier ? { status: 400, text: 'Invalid service_tier argument' } : atTier(body, 'default');
    const [row] = await runOn((await served(refusing, 'openai:gpt-4.1-mini')).model, protocolOf(), options);
    await runOn((await served(refusing, 'deepseek:x')).model, protocolOf(), options);
    expect(row.usage.usd).toBeCloseTo(0.0004, 12);
    expect(warnings).toEqual([
      expect.stringContaining('refused `flex`'),
      expect.stringContaining('is for openai:'),
    ]);
  });
});

describe('the model that really answers', () => {
  const changingAt =
    (change) =>
    (body, { index }) => ({
      json: {
        ...completion(body, { text: depotOf(promptOf(body)) }),
        model: index < change ? 'm-0125' : 'm-0613',
      },
    });
  const options = { domain, protocol: protocolOf(), target: 0.5 };

  it('must stay the same for a certificate, also when its draws are replayed', async () => {
    const [{ model }, store] = [await served(changingAt(10)), tempStore()];
    for (const _run of [1, 2])
      expect((await failure(certify({ ...options, model, store }))).message).toMatch(
        /m-0125 and m-0613 on the sealed rows/,
      );
    expect((await certify({ ...options, model, store: false })).certificate).toMatchObject({
      certified: true,
    });
  });

  it('gets a warning elsewhere, and may vary behind a router', async () => {
    const { warnings } = await evaluate({
      domain,
      protocol: protocolOf(),
      model: (await served(changingAt(10))).model,
      store: false,
    });
    expect(warnings).toEqual([expect.stringContaining('m-0125 and m-0613')]);
    const { model } = await served(changingAt(10), 'openrouter:openrouter/auto');
    expect((await certify({ ...options, model, store: false })).certificate.certified).toBe(true);
  });
});
