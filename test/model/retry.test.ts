import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ProviderError } from '../../src/core/errors.ts';
import { seededRandom } from '../../src/core/random.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { createBudget, withBudget } from '../../src/model/budget.ts';
import { withConcurrency } from '../../src/model/limit.ts';
import { withRetry, withTimeout } from '../../src/model/retry.ts';
import { ask, failure, served } from './support.ts';

const fault = (options = {}) => new ProviderError('busy', { retryable: true, status: 500, ...options });
const broken = () => scriptedModel(() => Promise.reject(fault()));
const about = (key) => ({ instance: { key, fields: {} } });
const sleep = async () => {};

describe('withRetry', () => {
  test('backs off, and waits at least as long as the service asks', async () => {
    const waits = [];
    const model = scriptedModel([fault(), fault(), fault({ retryAfterMs: 1000 }), 'a']);
    const call = withRetry(model.call, { sleep: async (ms) => void waits.push(ms), random: () => 1 });
    expect((await call(ask())).text).toBe('a');
    expect(waits).toEqual([25, 50, 1050]);
  });

  test('does not repeat a lasting fault, or wait for a day', async () => {
    const lasting = fault({ retryable: false });
    const call = withRetry(scriptedModel([lasting, fault({ retryAfterMs: 86_400_000 })]).call);
    expect(await failure(call(ask()))).toBe(lasting);
    expect(await failure(call(ask()))).toMatchObject({
      reason: 'quota',
      message: expect.stringContaining('86400 s'),
    });
  });

  test('waits out a limit that is set by the minute, and no longer', async () => {
    const limitedFor = (ms) => {
      let waited = 0;
      const model = scriptedModel(() => (waited < ms ? Promise.reject(fault({ status: 429 })) : 'a'));
      const sleep = async (wait) => {
        waited += wait;
      };
      return withRetry(model.call, { sleep })(ask());
    };
    expect((await limitedFor(60_000)).text).toBe('a');
    expect(await failure(limitedFor(70_000))).toMatchObject({ status: 429 });
  });

  test('three instances in a row are an outage within 12 s of waiting; one instance never is', async () => {
    const waits = [];
    const call = withRetry(broken().call, { sleep: async (ms) => void waits.push(ms), random: () => 1 });
    const errors = [];
    for (const key of 'abc') errors.push((await failure(call(ask(), about(key)))).reason);
    expect(errors).toEqual([undefined, undefined, 'outage']);
    expect(waits.reduce((sum, ms) => sum + ms)).toBeLessThan(12_000);

    const again = withRetry(broken().call, { sleep });
    for (const key of 'aaaa') expect((await failure(again(ask(), about(key)))).name).toBe('ProviderError');
  });

  test('bad instances between good ones are no outage', async () => {
    const model = scriptedModel((_, { instance }) => (instance.key === '+' ? 'a' : Promise.reject(fault())));
    const call = withRetry(model.call, { sleep });
    for (const key of 'abcd') {
      expect((await failure(call(ask(), about(key)))).name).toBe('ProviderError');
      await call(ask(), about('+'));
    }
  });

  test('a service that only hangs is given up after three time-outs', async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const model = scriptedModel(() => new Promise(() => {}));
    const error = failure(withRetry(withTimeout(model.call, 120_000))(ask()));
    await vi.runAllTimersAsync();
    expect(await error).toMatchObject({ reason: 'outage' });
    expect(model.requests).toHaveLength(3);
  });

  test('an abort ends the wait', async () => {
    const controller = new AbortController();
    const model = scriptedModel([fault({ retryAfterMs: 50_000 })]);
    const error = failure(withRetry(model.call)(ask(), { signal: controller.signal }));
    await tick();
    controller.abort('enough');
    expect(await error).toBe('enough');
  });
});

describe('withConcurrency', () => {
  test('serves in order, and drops calls that were aborted while waiting', async () => {
    const order = [];
    const call = withConcurrency(scriptedModel((_, { draw }) => tick(String(order.push(draw)))).call, 2);
    const controller = new AbortController();
    const calls = Array.from({ length: 8 }, (_, draw) =>
      call(ask(), { draw, signal: draw === 2 || draw === 5 ? controller.signal : undefined }),
    );
    controller.abort();
    await Promise.allSettled(calls);
    expect(order).toEqual([0, 1, 3, 4, 6, 7]);
  });

  test('halves once for a burst of 429s, then recovers', async () => {
    let inFlight = 0;
    const seen = [];
    const model = scriptedModel(async (_, { draw }) => {
      seen.push(++inFlight);
      await tick();
      inFlight--;
      if (draw < 16) throw fault({ status: 429 });
      return 'a';
    });
    const call = withConcurrency(model.call, 16);
    await Promise.allSettled(Array.from({ length: 200 }, (_, draw) => call(ask(), { draw })));
    expect(Math.max(...seen.slice(16, 24))).toBe(8);
    expect(Math.max(...seen.slice(24))).toBe(16);
  });
});

test('with one request in five failing, the whole stack still answers every call', async () => {
  const random = seededRandom(1);
  const faults = [{ status: 429 }, { status: 500 }, { json: { error: { code: 502 } } }, undefined];
  const { model, requests } = await served((body, { index, response }) => {
    if (random() >= 0.2) return body.messages[0].content;
    return faults[index % faults.length] ?? void response.write('{', () => response.destroy());
  });
  const budget = createBudget({ tokens: 1e6 });
  const timed = { ...model, call: withTimeout(model.call, 30_000) };
  const call = withRetry(withConcurrency(withBudget(timed, budget), 32), { sleep });
  const texts = Array.from({ length: 150 }, (_, index) => `q${index}`);
  const replies = await Promise.all(
    texts.map((content) => call(ask({ messages: [{ role: 'user', content }] }))),
  );
  expect(replies.map((reply) => reply.text)).toEqual(texts);
  expect(requests.length).toBeGreaterThan(165);
  expect(budget.spent().calls).toBe(requests.length);
});

test('a row that hangs on a healthy service is given up after three time-outs, with a warning', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const model = scriptedModel(({ maxTokens }) => (maxTokens === 1 ? 'OK' : new Promise(() => {})));
  const warn = vi.fn();
  const call = withRetry(withTimeout(model.call, 120_000), { probe: ask({ maxTokens: 1 }), warn });
  const error = failure(call(ask()));
  await vi.runAllTimersAsync();
  expect([(await error).name, model.requests.length]).toEqual(['ProviderError', 4]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('timed out'));
});
