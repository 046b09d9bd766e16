import { describe, expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { certify, evaluate, grow, ProviderError } from '../../src/entry/index.ts';
import { splitDomain } from '../../src/measure/split.ts';
import {
  answering,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  project,
  promptOf,
  protocolOf,
  tempStore,
  watched,
} from '../support/parcels.ts';
import { callTo, natureOf, payments, screener } from '../support/payments.ts';
import { quiz } from '../support/worlds.ts';

const domain = payments(600);
const sealed = (await splitDomain(domain, {})).sealed.map(({ instance }) => natureOf(instance));
const countOf = (holds) => sealed.filter(holds).length;
const tested = (skill, goal, more = []) =>
  certify({ protocol: callTo('m'), domain, models: [screener('m', skill), ...more], store: false, ...goal });
const claimOf = ({ certificate }, name) => certificate.claims.find((claim) => claim.name === name);

describe('recall and precision', () => {
  it('count the rows of a class, and the answers that give it', async () => {
    const result = await tested(
      { finds: 0.7, clears: 0.95 },
      { recall: { FRAUD: 0.9 }, precision: { fraud: 0.7 } },
    );
    const found = countOf(({ isFraud, at }) => isFraud && at < 0.7);
    const alarms = countOf(({ isFraud, at }) => !isFraud && at >= 0.95);
    const frauds = countOf(({ isFraud }) => isFraud);
    expect(result.certificate).toMatchObject({
      certified: false,
      target: 0,
      claims: [
        { name: 'recall of fraud', hits: found, trials: frauds, passed: false },
        { name: 'precision of fraud', hits: found, trials: found + alarms, passed: true },
      ],
    });
    expect(describeCertificate(result.certificate)).toContain(
      `Not shown: it finds at least 90% of the distinct inputs that are "fraud" (${found} of ${frauds}).`,
    );
  });

  it('hold for each label of a set', async () => {
    const rows = parcels(200).map(({ text }, index) => ({ text, tags: index % 2 ? 'a, b' : 'b' }));
    const verifier = { type: 'composite', rules: [{ type: 'equals', fieldRef: 'tags' }] };
    const { claims } = await evaluate({
      protocol: protocolOf(),
      domain: domainOf(rows, { normalize: 'set', verifier }),
      model: answering(() => 'B, a'),
      recall: { a: 0.8 },
      precision: { a: 0.8 },
      split: 'all',
      store: false,
    });
    expect(claims).toMatchObject([
      { hits: 100, trials: 100, passed: true },
      { hits: 100, trials: 200, passed: false },
    ]);
  });

  it('make the search pass over a cheaper and more accurate model that misses the class', async () => {
    const models = [screener('lax', { finds: 0.8 }), screener('keen', { clears: 0.85 }, 2)];
    const options = { domain, models, target: 0.8, maxCallsPerTask: 1, store: false };
    expect((await grow(options)).text).toContain('model "lax"');
    const result = await grow({ ...options, recall: { fraud: 0.9 } });
    expect(result).toMatchObject({ status: 'certified', text: expect.stringContaining('model "keen"') });
  });

  it('keep an edit in the race whose gain is all in a rare class', async () => {
    const isRare = (text) => numberIn(text) % 50 === 0;
    const rows = parcels(1500).map(({ text }) => ({ text, depot: isRare(text) ? 'east' : 'north' }));
    const model = watched({
      answer: ({ text }) => (isRare(text) ? 'east' : 'north'),
      wrong: () => 'north',
      accuracy: ({ text }, { messages }) => Number(!isRare(text) || messages.length > 1),
    });
    const goal = { target: 0.8, recall: { east: 0.6 }, maxCallsPerTask: 1 };
    const result = await grow({
      domain: domainOf(rows),
      models: [model],
      ...goal,
      student: false,
      store: false,
    });
    expect(result).toMatchObject({ status: 'certified', text: expect.stringContaining('EXAMPLES') });
  });

  it('say which claim is out of reach, and warn of one that a useless protocol would meet', async () => {
    const result = await grow({
      domain,
      models: [screener('m', { finds: 0.6 })],
      recall: { fraud: 0.9 },
      store: false,
    });
    expect(result.certificate).toBeNull();
    expect(result.explanation.join()).toMatch(/not clearly meet recall fraud=0.9 \(\d+ of \d+\)/);
    expect(result.warnings.join()).toContain('Recall alone is met by giving that label to every row');
  });
});

describe('within some points of a baseline', () => {
  const within = { within: 0.03, baseline: callTo('today') };

  it('counts the rows on which the two differ, and names the baseline', async () => {
    const today = screener('today', { slips: 0.05 });
    const result = await tested({ finds: 0.97, clears: 0.97 }, within, [today]);
    const [better, worse] = [countOf(({ at }) => at < 0.05), countOf(({ at }) => at >= 0.97)];
    expect(claimOf(result, 'within').finding).toBe(
      `better on ${better} and worse on ${worse} of ${sealed.length}`,
    );
    expect(result.certificate).toMatchObject({ certified: true, baseline: { models: ['today'] } });
    expect((await tested({ finds: 0.88, clears: 0.88 }, within, [today])).status).toBe('not_certified');
  });

  it('finds the cheapest that keeps up, and pays for the baseline once on each row', async () => {
    const today = screener('today', { finds: 0.9, clears: 0.9 }, 50);
    const models = [0.8, 0.9, 1].map((skill, index) =>
      screener(`m${index}`, { finds: skill, clears: skill }, 2 ** index),
    );
    const result = await grow({
      domain,
      models,
      extraModels: [today],
      ...within,
      maxCallsPerTask: 1,
      store: false,
    });
    expect(result).toMatchObject({ status: 'certified', text: expect.stringContaining('model "m1"') });
    expect(today.asked.toSorted()).toEqual([...new Set(today.asked)].sort());
  });

  it('stops at a fault of the baseline, which would otherwise flatter the protocol', async () => {
    const call = () => Promise.reject(new ProviderError('refused', { retryable: false, status: 400 }));
    await expect(tested({}, within, [{ ...screener('today', {}), call }])).rejects.toThrow(
      /sealed row.*refused/,
    );
  });

  it('counts a test against another baseline as another look', async () => {
    const [store, others] = [tempStore(), [screener('today', {}), screener('other', {})]];
    const looksAgainst = async (name) =>
      (await tested({}, { ...within, baseline: callTo(name), store }, others)).certificate.looks;
    expect([await looksAgainst('today'), await looksAgainst('today'), await looksAgainst('other')]).toEqual([
      1, 1, 2,
    ]);
  });
});

describe('latency', () => {
  it('makes the search pass over a cheaper model that is too often slow', async () => {
    const models = [screener('slow', { quick: 0.9 }), screener('quick', {}, 2)];
    const result = await grow({ domain, models, target: 0.9, latencyP95: 500, store: false });
    expect(result.text).toContain('model "quick"');
    expect(claimOf(result, 'latency')).toMatchObject({ hits: sealed.length, passed: true });
  });

  it('adds up calls that follow each other', async () => {
    const protocol = protocolOf('sequence { action ask action ask }', 'model "m"');
    expect(claimOf(await tested({}, { protocol, latencyP95: 150 }), 'latency').hits).toBe(0);
  });

  it('counts the time that failed attempts took', async () => {
    const [steady, failed] = [screener('m', {}), new Set()];
    const call = (request, context) =>
      failed.size < 3 && failed.add(context.instance.key)
        ? Promise.reject(new ProviderError('busy', { retryable: true, status: 500 }))
        : steady.call(request, context);
    const result = await tested({}, { models: [{ ...steady, call }], latencyP95: 100 });
    expect(claimOf(result, 'latency').hits).toBe(sealed.length - 3);
  });

  it('times a model that does not time itself, and replays none of its untimed draws', async () => {
    const quick = answering();
    const call = (...asked) =>
      new Promise((resolve) => setTimeout(resolve, 5)).then(() => quick.call(...asked));
    const options = {
      protocol: protocolOf(),
      domain: domainOf(parcels(160)),
      model: { ...quick, call },
      store: tempStore(),
    };
    await certify({ ...options, target: 0.5 });
    expect(claimOf(await certify({ ...options, latencyP95: 1 }), 'latency').hits).toBe(0);
  });
});

it.each([
  [{}, /target: it is missing/],
  [{ within: 0.02 }, /within 0.02: there is nothing to compare with/],
  [{ recall: { frod: 0.9 } }, /recall frod: payments has no such label. Did you mean `fraud`/],
  [{ recall: { fraud: 90 } }, /For 90%, write 0.9/],
  [{ recall: { fraud: 0.9, Fraud: 0.8 } }, /given twice/],
  [
    { target: 0.9, recall: { fraud: 0.99 } },
    /recall fraud=0.99: .* at least 299 sealed rows of the class "fraud", so about 598 such/,
  ],
  [{ precision: { ok: 0.99 } }, /299 sealed rows of the class "ok"/],
  [{ within: 0.005, baseline: callTo('m') }, /within 0.005: .* at least 598 sealed rows/],
  [{ latencyP95: 500, instances: 80 }, /latencyP95 500: .* at least 59 sealed rows/],
  [{ recall: { x: 0.5 }, domain: quiz(200) }, /no sealed row has this label/],
])('refuses %j before spending', async (goal, message) => {
  const model = screener('m', {});
  const options = { protocol: callTo('m'), domain, models: [model], store: false, ...goal };
  await expect(grow(options)).rejects.toThrow(message);
  await expect(certify(options)).rejects.toThrow(message);
  expect(model.asked).toEqual([]);
});

it('takes the claims as flags, and eval exits 1 when one is not shown', async () => {
  const { cli } = await project((body) => depotOf(promptOf(body)).replace('east', 'north'));
  const line = 'eval ask.bt --domain domain.json --model openai:m --split all --recall north=0.5';
  const passing = await cli(`${line} --within 0.2 --baseline ask.bt --latency-p95 600000`);
  expect(passing).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Passed: it is at most 20 points'),
  });
  const failing = await cli(`${line} --recall east=0.5`);
  expect(failing).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('claimed: recall of east.') });
});
