import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { riskOfLook } from '../../src/certify/looks.ts';
import { certify, evaluate, grow, parseProtocol } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { pValueAbove } from '../../src/stats/binomial.ts';
import {
  answering,
  depotOf,
  domainOf,
  parcels,
  project,
  protocolOf,
  tempStore,
  wrongDepotOf,
} from '../support/parcels.ts';

const domain = domainOf(parcels(120));
const sealed = (await splitDomain(domain, {})).sealed.map(({ instance }) => instance.text);
const START = '2030-01-01T00:00:00.000Z';

/** A live model that gets the first `state.errors` sealed rows wrong, and a clock. */
function setUp() {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(START) });
  onTestFinished(() => vi.useRealTimers());
  const state = { errors: 0 };
  const scripted = answering((text) =>
    (sealed.slice(0, state.errors).includes(text) ? wrongDepotOf : depotOf)(text),
  );
  const model = { name: 'live', call: scripted.call };
  const wait = (minutes) => vi.setSystemTime(Date.now() + minutes * 60_000);
  const shared = { domain, store: tempStore() };
  const measuring = { ...shared, protocol: protocolOf(), model };
  const growing = { ...shared, models: [model], target: 0.8, maxCallsPerTask: 1 };
  return { state, wait, measuring, growing, options: { ...measuring, target: 0.8 } };
}

describe('a verdict about a live model', () => {
  it('is dated, and replayed within the hour only', async () => {
    const { state, wait, options } = setUp();
    expect(await certify(options)).toMatchObject({ replayed: 0, certificate: { drawnAt: START } });
    state.errors = 30;
    wait(59);
    expect(await certify(options)).toMatchObject({
      replayed: sealed.length,
      spent: { calls: 0 },
      certificate: { certified: true, drawnAt: START },
    });
    wait(2);
    expect(await certify(options)).toMatchObject({
      replayed: 0,
      certificate: { certified: false, drawnAt: '2030-01-01T01:01:00.000Z' },
    });
  });

  it('takes no old draws from another verdict', async () => {
    const { wait, measuring, growing } = setUp();
    await grow(growing);
    wait(61);
    const { n, spent, replayed } = await evaluate({ ...measuring, split: 'all' });
    expect([spent.calls, replayed]).toEqual([n, 0]);
  });

  it('is drawn anew by a later search, which itself is replayed unless it is to be fresh', async () => {
    const { state, wait, growing } = setUp();
    const first = await grow(growing);
    expect((await grow({ ...growing, fresh: true })).spent).toEqual(first.spent);
    state.errors = 30;
    wait(61);
    expect(await grow(growing)).toMatchObject({ status: 'not_certified', spent: { calls: sealed.length } });
  });

  it('replays nothing if it is to be fresh, and its draws then stand', async () => {
    const { state, options } = setUp();
    for (const errors of [0, 30, 20]) {
      state.errors = errors;
      expect((await certify({ ...options, fresh: true })).certificate.correct).toBe(sealed.length - errors);
    }
    expect(await certify(options)).toMatchObject({
      spent: { calls: 0 },
      certificate: { correct: sealed.length - 20 },
    });
  });

  it.each([false, true])('resumes a week later if it was not finished (fresh: %s)', async (fresh) => {
    const { wait, options } = setUp();
    await expect(certify({ ...options, fresh, budget: { calls: 20 } })).rejects.toMatchObject({
      reason: 'budget',
    });
    wait(7 * 24 * 60);
    const { replayed, spent, certificate } = await certify({ ...options, fresh });
    expect([replayed, spent.calls, certificate.drawnAt.slice(0, 16)]).toEqual([
      20,
      sealed.length - 20,
      START.slice(0, 16),
    ]);
    expect((await certify(options)).spent.calls).toBe(0);
  });

  it('says that it was replayed, on the command line', async () => {
    const { cli, server } = await project();
    const line = 'eval ask.bt --domain domain.json --model openai:m --min 0.5';
    expect((await cli(line)).stdout).not.toContain('replayed');
    const calls = server.requests.length;
    expect((await cli(line)).stdout).toMatch(
      /replayed \d+ stored draws, the oldest from \d{4}-.* UTC.*--fresh/,
    );
    await cli(`${line} --fresh`);
    expect(server.requests.length).toBe(2 * calls);
  });
});

it('replays a simulated model at any age, and gives it no date', async () => {
  const { wait, options } = setUp();
  const model = answering();
  await certify({ ...options, model });
  wait(1000);
  expect(await certify({ ...options, model })).toMatchObject({
    spent: { calls: 0 },
    certificate: { drawnAt: null },
  });
});

describe('later looks', () => {
  const variant = (number) => protocolOf('action ask', `temperature 0.${number}1`);
  /** The most errors that pass a first look. */
  const borderline = sealed.findLastIndex(
    (_, errors) => pValueAbove(0.8, sealed.length - errors, sealed.length) <= 0.05,
  );

  it('have risks that never add up to twice the first', () => {
    const risks = Array.from({ length: 10_000 }, (_, index) => riskOfLook(0.05, index + 1));
    expect(risks.slice(0, 3)).toEqual([0.05, 0.025, 0.05 / 6]);
    expect(risks.reduce((sum, risk) => sum + risk)).toBeLessThan(0.1);
  });

  it('refuse a score that the first would pass, and keep their confidence', async () => {
    const { state, options } = setUp();
    state.errors = borderline;
    const passed = [];
    for (let look = 1; look <= 10; look++)
      passed.push((await certify({ ...options, protocol: variant(look) })).certificate.certified);
    expect([passed[0], passed.slice(2).includes(true)]).toEqual([true, false]);
    state.errors = 0;
    expect((await certify(options)).certificate).toMatchObject({
      certified: true,
      looks: 11,
      confidence: 0.9,
    });
  });

  it('leave out every test of what has passed, until one withdraws it', async () => {
    const { state, wait, options, measuring, growing } = setUp();
    const { text } = await grow(growing);
    const protocol = parseProtocol(text);
    const nextDay = async (errors) => {
      state.errors = errors;
      wait(24 * 60);
      const { certified, looks, confidence } = (await certify({ ...options, protocol })).certificate;
      return [certified, looks, confidence];
    };
    expect(await nextDay(1)).toEqual([true, 1, 0.95]);
    state.errors = 2;
    await evaluate({ ...measuring, protocol, split: 'sealed', fresh: true });
    expect(await nextDay(borderline)).toEqual([true, 1, 0.95]);
    expect(await nextDay(30)).toEqual([false, 1, 0.95]);
    expect(await nextDay(3)).toEqual([true, 2, 0.9]);
  });

  it('count each new try of what has failed', async () => {
    const { state, options } = setUp();
    for (const [look, errors] of [30, 29, 28].entries()) {
      state.errors = errors;
      expect((await certify({ ...options, fresh: true })).certificate.looks).toBe(look + 1);
    }
  });
});
