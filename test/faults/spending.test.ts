import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { evaluate, grow, ProviderError } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { planGrow } from '../../src/grow/grow.ts';
import {
  answering,
  DEPOTS,
  depotOf,
  domainOf,
  parcels,
  project,
  promptOf,
  protocolOf,
  protocolText,
  SPEC,
  service,
  tempStore,
  watched,
} from '../support/parcels.ts';

const domain = domainOf(parcels(80));
const all = { protocol: protocolOf(), domain, split: 'all', store: false };
const price = { input: 1, output: 2 };
const judged = (rows) =>
  domainOf(rows, {
    verifier: { rules: [...SPEC.verifier.rules, { type: 'judge', model: 'judge', criterion: 'Polite.' }] },
  });

describe('no spend control', () => {
  it('lets ten calls of a cent arrive under a budget of ten cents, at concurrency 32', async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 1000 };
    const { cli, server } = await project(() => ({ text: 'north', usage, delayMs: 5 }), {
      'ask.bt': protocolText('action ask', 'max tokens 1000'),
    });
    const flags = '--price openai:m=0,10 --budget-usd 0.10 --concurrency 32';
    const { exitCode, stderr } = await cli(`eval ask.bt --domain domain.json --model openai:m ${flags}`);
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining('--budget-usd 0.1 is reached')]);
    expect(server.requests).toHaveLength(10);
  });

  it.each([
    ['calls', 60],
    ['tokens', 4000],
    ['usd', 0.003],
  ])(
    'holds a budget in %s over judges and retries, and ends where one unlimited run does',
    async (unit, limit) => {
      const random = seededRandom(unit);
      let used;
      const metered = (model) => ({
        ...model,
        defaultMaxTokens: 20,
        async call(request, context) {
          used.calls++;
          if (random() < 0.05) throw new ProviderError('busy', { retryable: true, status: 500 });
          const reply = await model.call(request, context);
          used.tokens += reply.usage.inputTokens + reply.usage.outputTokens;
          used.usd += model.priceOf(reply);
          return reply;
        },
      });
      const judge = metered(scriptedModel(() => 'YES', { name: 'judge', price }));
      const models = [metered(watched({ accuracy: 0.75, price }))];
      const options = {
        domain: judged(parcels(60)),
        models,
        target: 0.7,
        concurrency: 32,
        maxCallsPerTask: 5,
      };
      const invoke = (more) => {
        used = { calls: 0, tokens: 0, usd: 0 };
        return grow({ ...options, findModel: async () => judge, ...more });
      };
      const unlimited = await invoke({ store: false });

      const store = tempStore();
      let result;
      let invocations = 0;
      do {
        result = await invoke({ store, budget: { [unit]: limit } });
        expect(used[unit]).toBeLessThanOrEqual(limit);
        expect(result.spent[unit]).toBeCloseTo(used[unit], 9);
      } while (result.status === 'stopped' && ++invocations < 50);
      expect(invocations).toBeGreaterThan(1);
      expect({ ...result, spent: null }).toEqual({ ...unlimited, spent: null });
    },
  );
});

describe('the estimate drifts from the engine', () => {
  const checked = { verifier: { rules: [{ type: 'one_of', values: DEPOTS }, ...SPEC.verifier.rules] } };
  const weak = (name, input = 1) => watched({ name, accuracy: 0.6, price: { input, output: input } });
  const longLabels = parcels(80).map((row) => ({ ...row, essay: 'word '.repeat(2000) }));
  const judge = scriptedModel(() => 'YES', { name: 'judge', price: { input: 900, output: 900 } });

  it.each([
    ['an easy search', () => ({ models: [watched({ accuracy: 1, price })] })],
    [
      'a search that tries everything',
      () => ({ domain: domainOf(parcels(80), checked), models: [weak('a'), weak('b', 9)], target: 0.9 }),
    ],
    ['single calls only', () => ({ models: [weak('a')], maxCallsPerTask: 1 })],
    [
      'a dear judge',
      () => ({ domain: judged(parcels(80)), models: [weak('a')], findModel: async () => judge }),
    ],
    [
      'long examples',
      () => ({
        domain: domainOf(longLabels, { solutionRef: 'essay', maxTokens: 8 }),
        models: [weak('a')],
        maxCallsPerTask: 1,
      }),
    ],
    [
      'a baseline with a long prompt on a dear model of its own',
      () => ({
        models: [weak('a')],
        baseline: protocolOf('action ask', `model "dear"\n  system "${'Be careful. '.repeat(2000)}"`),
        findModel: async () => weak('dear', 5000),
      }),
    ],
  ])('makes no call, and bounds %s', async (_, setUp) => {
    const options = { domain, target: 0.6, store: tempStore(), ...setUp() };
    const { least, most } = await planGrow(options);
    expect(options.models.flatMap(({ calls }) => calls)).toEqual([]);
    expect(existsSync(options.store)).toBe(false);
    const { spent } = await grow(options);
    for (const unit of ['calls', 'tokens', 'usd']) {
      expect(spent[unit]).toBeGreaterThanOrEqual(least[unit]);
      expect(spent[unit]).toBeLessThanOrEqual(most[unit]);
    }
  });
});

it('a weak run: says how many rows are needed before any spending', async () => {
  const options = { domain: domainOf(parcels(6)), models: [answering()], target: 0.99, store: tempStore() };
  await expect(grow(options)).rejects.toThrow(/at least 299 sealed rows, so about 598 distinct rows/);
  expect([options.models[0].requests, existsSync(options.store)]).toEqual([[], false]);
});

describe('wrong accounting', () => {
  const few = { ...all, domain: domainOf(parcels(4)) };
  const replying = (usage) => service((body) => ({ text: depotOf(promptOf(body)), usage }));

  it('counts cached and reasoning tokens once, at their own price', async () => {
    const { open } = await replying({
      prompt_tokens: 1000,
      completion_tokens: 100,
      prompt_tokens_details: { cached_tokens: 800 },
      completion_tokens_details: { reasoning_tokens: 90 },
    });
    const { perTask, spent } = await evaluate({ ...few, model: await open('openai:gpt-4.1-mini') });
    expect([perTask.tokens, spent.tokens]).toEqual([1100, 4400]);
    expect(perTask.usd).toBeCloseTo((200 * 0.4 + 800 * 0.1 + 100 * 1.6) / 1e6, 12);
  });

  it('calls dollars unknown when usage is missing', async () => {
    const { open } = await replying(null);
    const { perTask, spent } = await evaluate({ ...few, model: await open(), prices: { 'openai:m': price } });
    expect([perTask, spent]).toMatchObject([
      { usd: null, estimated: true },
      { usd: null, estimated: true },
    ]);
  });

  it('calls an unknown price unknown, and refuses a budget in dollars with it', async () => {
    const { open, server } = await replying(undefined);
    const model = await open();
    await expect(evaluate({ ...few, model, budget: { usd: 1 } })).rejects.toThrow(
      /^budget\.usd: .*openai:m.*`prices`/,
    );
    expect(server.requests).toEqual([]);
    expect((await evaluate({ ...few, model })).spent).toMatchObject({ calls: 4, usd: null });
  });
});

describe('passing and lasting errors', () => {
  const few = { ...all, domain: domainOf(parcels(12)) };

  it('waits as asked, and gives the same score', async () => {
    const { open } = await service((body, { index }) =>
      index === 2 ? { status: 429, headers: { 'retry-after': '1' } } : depotOf(promptOf(body)),
    );
    expect(await evaluate({ ...few, model: await open() })).toMatchObject({
      correct: 12,
      spent: { calls: 13 },
    });
  });

  it.each([
    ['a wait of a day', { status: 429, headers: { 'retry-after': '86400' } }],
    [
      'a spent quota',
      { status: 429, json: { error: { message: 'No credit.', code: 'insufficient_quota' } } },
    ],
  ])('stops at %s, and resumes', async (_, failure) => {
    let allowed = 5;
    const { open } = await service((body) => (allowed-- > 0 ? depotOf(promptOf(body)) : failure));
    const options = { ...few, model: await open(), store: tempStore() };
    await expect(evaluate(options)).rejects.toMatchObject({ name: 'StoppedError', reason: 'quota' });
    allowed = Infinity;
    expect(await evaluate(options)).toMatchObject({ correct: 12, spent: { calls: 7 } });
  });
});
