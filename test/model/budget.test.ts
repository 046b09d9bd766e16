import { setImmediate as tick } from 'node:timers/promises';
import { calcPrice } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { OutOfSamples, ProviderError } from '../../src/core/errors.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { createBudget, withBudget } from '../../src/model/budget.ts';
import { listedPrice } from '../../src/model/listed-prices.ts';
import { costOfReply, withPrice } from '../../src/model/prices.ts';
import { worstUsage } from '../../src/model/tokens.ts';
import { ask, failure, served } from './support.ts';

const atOnce = (count, call) => Promise.allSettled(Array.from({ length: count }, call));
const worstTokens = worstUsage(ask()).inputTokens + 100;

describe('at concurrency 32', () => {
  test.each([
    ['dollars', { usd: 0.1 }, { prompt_tokens: 2, completion_tokens: 100 }, { input: 0, output: 100 }],
    [
      'dollars, with a hidden prompt',
      { usd: 0.1 },
      { prompt_tokens: 1e4, completion_tokens: 0 },
      { input: 1, output: 0 },
    ],
    ['dollars, with no usage', { usd: 0.1 }, null, { input: 0, output: 100 }],
    ['tokens', { tokens: 10_000 }, { prompt_tokens: 900, completion_tokens: 100 }, { input: 0, output: 0 }],
    ['calls', { calls: 10 }, undefined, { input: 0, output: 0 }],
  ])('exactly ten calls fit a budget in %s', async (_, limits, usage, price) => {
    const { model, requests } = await served(() => ({ text: 'a', usage, delayMs: 2 }));
    const call = withBudget(withPrice(model, price), createBudget(limits));
    const results = await atOnce(32, () => call(ask()));
    expect(requests).toHaveLength(10);
    expect(results.map((result) => result.status).lastIndexOf('fulfilled')).toBe(9);
    expect(results[10].reason).toMatchObject({
      reason: 'budget',
      message: expect.stringContaining(`budget.${Object.keys(limits)[0]}`),
    });
  });

  test('resends after a refused setting pass the budget too', async () => {
    const { model, requests } = await served((body) =>
      'temperature' in body ? { status: 400, text: 'no temperature' } : 'a',
    );
    const budget = createBudget({ calls: 40 });
    const call = withBudget(model, budget);
    const results = await atOnce(32, () => call(ask({ temperature: 1 })));
    expect(requests).toHaveLength(40);
    expect(results.filter((result) => result.status === 'fulfilled')).toHaveLength(8);
    expect(budget.spent()).toMatchObject({ calls: 40, tokens: 24 });
  });

  test('no mix of replies and faults passes the ceiling or leaves a call waiting', async () => {
    const kinds = fc.constantFrom('reply', 'no usage', 'lost', 'refused');
    const calls = fc.array(fc.tuple(kinds, fc.integer({ min: 0, max: 100 }), fc.nat(3)), {
      minLength: 32,
      maxLength: 32,
    });
    const property = fc.asyncProperty(calls, fc.nat(3000), async (plan, tokens) => {
      let billed = 0;
      const model = scriptedModel(async (_, { draw }) => {
        const [kind, outputTokens, delay] = plan[draw];
        for (let step = 0; step < delay; step++) await tick();
        if (kind === 'refused') throw new ProviderError(kind, { retryable: true, status: 503 });
        billed += 5 + outputTokens;
        if (kind === 'lost') throw new ProviderError(kind, { retryable: true });
        return { usage: kind === 'reply' ? { inputTokens: 5, outputTokens } : null };
      });
      const budget = createBudget({ tokens });
      const call = withBudget(model, budget);
      await atOnce(32, (_, draw) => call(ask(), { draw }));
      expect(Math.max(billed, budget.spent().tokens)).toBeLessThanOrEqual(tokens);
      expect(model.requests.length > 0).toBe(tokens >= worstTokens);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) });
  });
});

test('a call waits for room that calls in flight give back', async () => {
  const model = scriptedModel(() => tick('a'));
  const call = withBudget(model, createBudget({ tokens: worstTokens + 30 }));
  await Promise.all(Array.from({ length: 10 }, () => call(ask())));
  expect(model.requests).toHaveLength(10);
});

test('an aborted wait is never sent, and does not hold up the line', async () => {
  const model = scriptedModel(() => tick('a'));
  const call = withBudget(model, createBudget({ tokens: 1e6 }));
  const controller = new AbortController();
  const results = Promise.allSettled([call(ask()), call(ask(), { signal: controller.signal }), call(ask())]);
  controller.abort();
  expect((await results).map((result) => result.status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(model.requests).toHaveLength(2);
});

describe.each([{}, { tokens: 1e6 }])('with limits %j', (limits) => {
  const lost = { calls: 1, tokens: worstTokens, usd: 0.01, estimated: true };
  test.each([
    ['a reply', { usage: { inputTokens: 3, outputTokens: 50 } }, { calls: 1, tokens: 53, usd: 0.005 }],
    ['no usage', { text: 'a', usage: null }, { calls: 1, tokens: 3, usd: null, estimated: true }],
    ['a refusal', new ProviderError('', { retryable: true, status: 429 }), { calls: 1, tokens: 0, usd: 0 }],
    ['a time-out', new ProviderError('', { retryable: true }), lost],
    ["a gateway's time-out", new ProviderError('', { retryable: true, status: 504 }), lost],
    ['no sample', new OutOfSamples(''), { calls: 0, tokens: 0, usd: 0 }],
  ])('%s is accounted for', async (_, step, spent) => {
    const budget = createBudget(limits);
    await atOnce(1, () =>
      withBudget(scriptedModel([step], { price: { input: 0, output: 100 } }), budget)(ask()),
    );
    expect(budget.spent()).toEqual(spent);
  });
});

test('a budget in dollars needs a price, and one too small for a call says so', async () => {
  expect(() => withBudget(scriptedModel([]), createBudget({ usd: 1 }))).toThrow('`prices`');
  const error = await failure(withBudget(scriptedModel([]), createBudget({ tokens: 5 }))(ask()));
  expect(error.message).toContain(`could use ${worstTokens} tokens`);
});

describe('prices', () => {
  test.each([
    ['openai', 'gpt-4o-mini', 1000],
    ['anthropic', 'claude-sonnet-4-5', 200_000],
    ['anthropic', 'claude-sonnet-4-5', 200_001],
    ['openrouter', 'meta-llama/llama-3.1-8b-instruct', 1000],
  ])("%s:%s at %i tokens agrees with the list's own sum", (providerId, model, inputTokens) => {
    const usage = {
      inputTokens,
      outputTokens: 70,
      cachedTokens: 300,
      cacheWriteTokens: 200,
      reasoningTokens: 20,
    };
    const listed = calcPrice(
      { input_tokens: inputTokens, output_tokens: 70, cache_read_tokens: 300, cache_write_tokens: 200 },
      model,
      { providerId },
    );
    expect(listedPrice(providerId, model)?.({ usage })).toBeCloseTo(listed.total_price, 12);
  });

  test('declared beats reported beats listed, and unknown is never zero', async () => {
    const { model } = await served(() => 'a', 'openai:gpt-4o-mini');
    const { model: unknown } = await served(() => 'a');
    const reply = { text: 'a', finish: 'stop', usage: { inputTokens: 1e6, outputTokens: 0 } };
    const usd = (priced, extra = {}) => costOfReply(priced, ask(), { ...reply, ...extra }).usd;
    expect(usd(model)).toBeCloseTo(0.15);
    expect(usd(model, { usd: 2 })).toBe(2);
    expect(usd(withPrice(model, { input: 3, output: 0 }), { usd: 2 })).toBe(3);
    expect([unknown.priceOf, usd(unknown), usd(unknown, { usd: 2 })]).toEqual([undefined, null, 2]);
  });
});
