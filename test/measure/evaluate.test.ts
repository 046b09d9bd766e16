import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { seededRandom } from '../../src/core/random.ts';
import { certify, defineDomain, evaluate, ProviderError } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import {
  answering,
  DEPOTS,
  depotOf,
  domainOf,
  mostlyRight,
  numberIn,
  parcels,
  promptOf,
  protocolOf,
  SPEC,
  service,
  tempStore,
  wrongDepotOf,
} from '../support/parcels.ts';

const domain = domainOf(parcels(60));
const all = { protocol: protocolOf(), domain, split: 'all', store: false };
/** No row of this domain is sealed at such a share. */
const unsealed = { ...all, split: 'search', sealed: 1e-9 };
const refusal = () => Promise.reject(new ProviderError('refused', { retryable: false, status: 400 }));
const abstaining = protocolOf('selector { action ask  abstain }', 'flag result == "unsure"');

it('keeps every outcome apart, and scores only the correct', async () => {
  const replies = [
    depotOf,
    wrongDepotOf,
    () => 'west',
    () => ({ text: 'nor', finish: 'length' }),
    () => 'unsure',
    refusal,
  ];
  const result = await evaluate({
    ...unsealed,
    protocol: protocolOf('action ask', 'flag result == "unsure"'),
    domain: domainOf(parcels(60), {
      verifier: { rules: [{ type: 'one_of', values: DEPOTS }, ...SPEC.verifier.rules] },
    }),
    model: answering((text) => replies[numberIn(text) % 6](text)),
  });
  expect(result.outcomes).toEqual({
    correct: 10,
    wrong: 10,
    malformed: 10,
    truncated: 10,
    abstained: 10,
    provider_error: 10,
    verifier_error: 0,
  });
  expect(result).toMatchObject({
    n: 60,
    answered: 60,
    correct: 10,
    accuracy: 1 / 6,
    coverage: 1,
    evidence: 'simulated',
  });
});

it('gives the one-sided Clopper–Pearson bound', async () => {
  expect((await evaluate({ ...all, model: answering() })).lowerBound).toBeCloseTo(0.05 ** (1 / 60), 10);
});

it('certifies at exactly the score that the binomial test allows', async () => {
  // At a true accuracy of 0.9, P(at most 1 error in 60) is 0.014, and P(at most 2) is 0.053.
  const withErrors = (count) =>
    certify({
      ...all,
      target: 0.9,
      model: answering((text) => (numberIn(text) < count ? 'no' : depotOf(text))),
    });
  expect(await withErrors(1)).toMatchObject({ status: 'certified', certificate: { lowerBound: 0.9 } });
  expect(await withErrors(2)).toMatchObject({ status: 'not_certified', certificate: { correct: 58 } });
});

it('generates enough instances to certify a high target', async () => {
  const generated = defineDomain({ ...SPEC, instanceGenerator: (seed) => parcels(1, seed)[0] });
  const result = await certify({
    ...all,
    domain: generated,
    split: 'sealed',
    target: 0.992,
    model: answering(),
  });
  expect(result.status).toBe('certified');
});

describe('a fault', () => {
  it('is not stored: the next run asks for that row alone', async () => {
    const options = { ...unsealed, store: tempStore() };
    const first = await evaluate({
      ...options,
      model: answering((text) => (numberIn(text) === 5 ? refusal() : depotOf(text))),
    });
    expect(first).toMatchObject({
      correct: 59,
      accuracy: 59 / 60,
      warnings: [expect.stringContaining('1 row met a fault')],
    });
    expect(await evaluate({ ...options, model: answering() })).toMatchObject({
      correct: 60,
      spent: { calls: 1 },
    });
  });

  it('raises neither accuracy nor coverage where abstaining is allowed', async () => {
    const model = answering((text) => (numberIn(text) < 15 ? refusal() : depotOf(text)));
    const result = await evaluate({ ...unsealed, protocol: abstaining, minCoverage: 0.5, model });
    expect(result).toMatchObject({ accuracy: 0.75, coverage: 0.75 });
  });

  it('on every row is an outage, not a score of zero', async () => {
    await expect(evaluate({ ...unsealed, model: answering(refusal) })).rejects.toMatchObject({
      reason: 'outage',
    });
  });

  it('that passes, on one call in five, changes no score', async () => {
    const random = seededRandom('faults');
    const faults = [
      { status: 500 },
      { status: 503 },
      { status: 429 },
      { json: { error: { message: 'overloaded', code: 502 } } },
    ];
    const flaky = await service((body, { response }) => {
      if (random() >= 0.2) return mostlyRight(body, 0.7);
      return faults[Math.floor(random() * 5)] ?? void response.destroy();
    });
    const steady = await service((body) => mostlyRight(body, 0.7));
    const [rough, smooth] = await Promise.all(
      [flaky, steady].map(async ({ open }) => evaluate({ ...all, model: await open() })),
    );
    expect([rough.outcomes, rough.perTask]).toEqual([smooth.outcomes, smooth.perTask]);
    expect(smooth.outcomes.wrong).toBeGreaterThan(0);
    expect(rough.spent.calls).toBe(flaky.server.requests.length);
    expect(rough.spent.calls).toBeGreaterThan(65);
  });
});

it('backs off when the service is overloaded, and recovers', async () => {
  const seen = [];
  let inFlight = 0;
  let served = 0;
  const model = answering(async (text) => {
    const isStrained = served < 60;
    seen.push({ isStrained, load: inFlight + 1 });
    if (isStrained && inFlight >= 3) throw new ProviderError('slow down', { retryable: true, status: 429 });
    inFlight++;
    await sleep(2);
    inFlight--;
    served++;
    return depotOf(text);
  });
  const result = await evaluate({ ...all, domain: domainOf(parcels(400)), model, concurrency: 16 });
  expect(result.correct).toBe(400);
  expect(seen.length - 400).toBeLessThan(40);
  expect(Math.max(...seen.filter(({ isStrained }) => !isStrained).map(({ load }) => load))).toBe(16);
});

describe('--min-coverage', () => {
  const options = { ...all, protocol: abstaining, target: 0.9 };
  const model = answering((text) => (numberIn(text) < 20 ? 'unsure' : depotOf(text)));

  it('of 1 counts an abstention as wrong', async () => {
    expect(await certify({ ...options, model })).toMatchObject({
      status: 'not_certified',
      certificate: { answered: 60, correct: 40 },
    });
  });

  it('under 1 certifies accuracy on answered rows, and coverage with a bound of its own', async () => {
    const { status, certificate } = await certify({ ...options, model, minCoverage: 0.5 });
    expect([status, certificate]).toMatchObject(['certified', { n: 60, answered: 40, correct: 40 }]);
    expect(describeCertificate(certificate)[0]).toContain('answers at least 50% of distinct inputs');
    expect((await certify({ ...options, model, minCoverage: 0.65 })).status).toBe('not_certified');
  });
});

describe('a judge rule', () => {
  const judged = domainOf(parcels(60), {
    verifier: { rules: [{ type: 'judge', model: 'judge', criterion: 'It is {{depot}}!' }] },
  });
  const judge = () =>
    scriptedModel(
      (request) =>
        promptOf(request).includes(`<answer>\n${depotOf(promptOf(request))}`) ? 'YES' : 'NO, another depot.',
      { name: 'judge' },
    );
  const solver = () => answering((text) => (numberIn(text) < 6 ? 'west' : depotOf(text)));

  it('is named in the certificate, is paid for once, and is no part of the cost of a task', async () => {
    const model = solver();
    const options = { ...all, domain: judged, model, models: [judge()], target: 0.7, store: tempStore() };
    const result = await certify(options);
    expect(result).toMatchObject({
      certificate: { correct: 54, gradedBy: ['judge'] },
      perTask: { calls: 1 },
      spent: { calls: 120 },
    });
    expect(describeCertificate(result.certificate).join(' ')).toContain('A model graded the answers (judge)');
    expect(model.requests.some((request) => promptOf(request).includes('It is'))).toBe(false);
    expect((await certify(options)).spent.calls).toBe(0);
  });

  it('gets the cap of its rule', async () => {
    const rules = [{ type: 'judge', model: 'judge', criterion: 'It is {{depot}}!', maxTokens: 9000 }];
    const grader = judge();
    await evaluate({
      ...all,
      domain: domainOf(parcels(4), { verifier: { rules } }),
      model: solver(),
      models: [grader],
    });
    expect(grader.requests.map(({ maxTokens }) => maxTokens)).toEqual([9000, 9000, 9000, 9000]);
  });

  it('that talks nonsense stops a certificate, and is asked again', async () => {
    const options = { ...all, domain: judged, model: solver(), target: 0.7, store: tempStore() };
    const babbler = scriptedModel(() => 'Bananas.', { name: 'judge' });
    await expect(certify({ ...options, models: [babbler] })).rejects.toMatchObject({ reason: 'verifier' });
    expect((await certify({ ...options, models: [judge()] })).certificate.correct).toBe(54);
  });
});

it('gives accuracy for each field, on the rows that have it', async () => {
  const rows = parcels(40).map((row, index) => ({ ...row, key: index < 20 ? { a: 1, b: 2 } : { a: 1 } }));
  const reply = (number) => (number >= 20 ? { a: 1 } : { a: 1, b: number < 5 ? 0 : 2 });
  const result = await evaluate({
    ...all,
    domain: domainOf(rows, { verifier: { rules: [{ type: 'fields', fieldRef: 'key' }] } }),
    model: answering((text) => JSON.stringify(reply(numberIn(text)))),
  });
  expect([result.correct, result.fields]).toEqual([35, { a: 1, b: 0.75 }]);
});

it('warns of a model or a price that has no effect', async () => {
  const price = { input: 1, output: 1 };
  const warningsOf = async (options) => (await evaluate({ ...all, ...options })).warnings.join();
  expect(await warningsOf({ model: answering(), prices: { scriptd: price } })).toMatch(
    /prices scriptd.*`scripted`/,
  );
  expect(await warningsOf({ model: answering(), prices: { scripted: price, other: price } })).toBe('');
  const protocol = protocolOf('action ask', 'model "scripted"');
  expect(await warningsOf({ protocol, models: [answering()], model: 'other:m' })).toContain(
    '`model` other:m is not used',
  );
});
