import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { describeEvaluation } from '../../src/cli/eval-summary.ts';
import { describeGrowth } from '../../src/cli/grow-summary.ts';
import { pick, seededRandom } from '../../src/core/random.ts';
import {
  certify,
  defineDomain,
  evaluate,
  grow,
  learn,
  ProviderError,
  parseProtocol,
  run,
} from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { planGrow } from '../../src/grow/grow.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { writeReport } from '../../src/report/write.ts';
import { textOf } from '../report/text.ts';
import { scratch } from '../support/cli.ts';
import { growGate } from '../support/gates.ts';
import { MESSAGE_SPEC, messages, oracle, TOPICS } from '../support/messages.ts';
import { collect, protocolOf } from '../support/parcels.ts';

/** The rows lose their labels. Those that `isLogged` picks keep them as the teacher's logged replies. */
function taught(rows, isLogged, more = {}) {
  const rule = { type: 'agrees', model: 'oracle', ...(isLogged && { fieldRef: 'logged' }) };
  return defineDomain({
    ...MESSAGE_SPEC,
    verifier: { rules: [{ type: 'one_of', values: TOPICS }, rule] },
    dataset: {
      rows: rows.map(({ id, text, topic }, index) => ({
        id,
        text,
        ...(isLogged?.(index) && { logged: topic }),
      })),
    },
    ...more,
  });
}

const timesAsked = ({ asked }) => asked.length - new Set(asked.map(({ text }) => text)).size;

describe('a search with no labels', () => {
  it('buys few answers, each once, and certifies agreement', async () => {
    const rows = messages(4000, { vague: 0.25 });
    const [domain, model, store] = [taught(rows), oracle(rows), scratch()];
    const options = { domain, models: [model], target: 0.9, store };
    const { likely, most, rows: planned } = await planGrow(options);
    const result = await grow(options);
    expect(result.certificate).toMatchObject({ certified: true, agreesWith: 'oracle' });
    expect(result.perTask.calls).toBeLessThan(0.25);
    expect(result.spent.calls).toBeLessThan(Math.min(rows.length / 2, most.calls, 2 * likely.calls));
    expect(result.spent.calls).toBeGreaterThan(likely.calls / 2);
    expect(result.teacher).toEqual({ model: 'oracle', selfAgreement: { n: 50, same: 50 } });
    expect(timesAsked(model)).toBe(50);

    // After the first batch, the answers that it chose to buy are for the rows that name no topic.
    const { sealed } = await splitDomain(domain, {});
    expect(planned.sealed).toBe(sealed.length);
    const sealedTexts = new Set(sealed.map(({ instance }) => instance.text));
    const chosen = model.asked.slice(500, 600);
    expect(chosen.filter(({ text }) => sealedTexts.has(text))).toEqual([]);
    expect(chosen.filter(({ text }) => text.split(' ').length === 5).length).toBeGreaterThan(90);

    const out = join(store, 'report.html');
    writeReport({ store, out });
    for (const text of [
      describeGrowth({ ...result, report: out }, '', ''),
      textOf(readFileSync(out, 'utf8')),
    ]) {
      expect(text).toContain('gives the same answer as oracle');
      expect(text).toContain('the same answer on 50 of 50 rows');
      expect(text).not.toMatch(/\bright\b|[Aa]ccuracy/);
    }

    const protocol = parseProtocol(result.text);
    // The rows whose answers it did not buy are the easy ones, and would flatter it.
    await expect(evaluate({ protocol, domain, models: [model], store })).rejects.toThrow(/learned from all/);
    await collect(run({ protocol, domain, models: [model], store, input: rows }));
    expect(timesAsked(model)).toBe(50);
  });

  it('buys no answer that a log holds, except to see whether the teacher still gives it', async () => {
    const rows = messages(600, { vague: 0.3 });
    const model = oracle(rows);
    const result = await grow({
      domain: taught(rows, () => true),
      models: [model],
      target: 0.9,
      store: false,
    });
    expect(result).toMatchObject({ status: 'certified', spent: { calls: 50 } });
    expect(result.perTask.usd).toBeGreaterThan(0);
    expect(result.comparison[1]).toMatchObject({ name: 'one call to oracle', accuracy: 1 });
  });

  it('lets a cheap model compete where no student can learn the answers', async () => {
    const rows = Array.from({ length: 200 }, (_, n) => ({ n: `${n}` }));
    const square = (_, { instance }) => `It is ${instance.fields.n ** 2}.`;
    const domain = defineDomain({
      taskTemplate: 'Square {{n}}',
      normalize: 'number',
      verifier: { rules: [{ type: 'agrees', model: 'dear' }] },
      dataset: { rows },
    });
    const cheap = scriptedModel((request, context) => square(request, context).slice(6, -1), {
      name: 'cheap',
      price: { input: 1, output: 1 },
    });
    const dear = scriptedModel(square, { name: 'dear', price: { input: 99, output: 99 } });
    const { certificate } = await grow({
      domain,
      models: [cheap],
      extraModels: [dear],
      target: 0.9,
      store: false,
    });
    expect(certificate).toMatchObject({ certified: true, models: ['cheap'], agreesWith: 'dear' });
  });

  it('stays within a budget, and resumes without buying anything twice', async () => {
    const rows = messages(600, { vague: 0.3 });
    const options = { domain: taught(rows), target: 0.9 };
    const [model, store] = [oracle(rows), scratch()];
    const stopped = await grow({ ...options, models: [model], store, budget: { calls: 250 } });
    expect([stopped.status, model.asked.length]).toEqual(['stopped', 250]);
    const resumed = await grow({ ...options, models: [model], store });
    const unbroken = await grow({ ...options, models: [oracle(rows)], store: false });
    expect([resumed.text, model.asked.length]).toEqual([unbroken.text, unbroken.spent.calls]);
  });
});

describe('a teacher that gives no usable answer', () => {
  const rows = messages(300, { vague: 0 });
  const topics = new Map(rows.map(({ text, topic }) => [text, topic]));
  const isSpoiled = ({ text }) => text.includes('urgent');
  const spoiling = (spoil) =>
    scriptedModel((_, { instance: { fields } }) => (isSpoiled(fields) ? spoil() : topics.get(fields.text)), {
      name: 'oracle',
    });

  it.each([
    ['a malformed reply', () => 'I would rather not say.'],
    ['a refusal', () => ({ text: '', finish: 'filtered' })],
    ['a reply that is cut off', () => ({ text: 'billing', finish: 'length' })],
  ])('with %s teaches nothing, and nothing agrees with it', async (_, spoil) => {
    const [domain, model] = [taught(rows), spoiling(spoil)];
    const { search } = await splitDomain(domain, {});
    const sound = search.filter(({ instance }) => !isSpoiled(instance));
    const parrot = { ...model, name: 'parrot' };
    for (const pupil of [parrot, oracle(rows, 'knowing')]) {
      const { correct, n } = await evaluate({
        protocol: protocolOf(),
        domain,
        model: pupil,
        models: [model],
        store: false,
      });
      expect([correct, n]).toEqual([sound.length, search.length]);
    }
    const result = await grow({ domain, models: [model], target: 0.5, store: false });
    expect(result.student.rows).toBe(sound.length);
    expect(result.warnings).toContainEqual(expect.stringMatching(/The teacher gave no key for/));

    const library = join(scratch(), 'lessons.yaml');
    await learn({
      domain,
      model: scriptedModel(() => 'billing'),
      models: [model],
      library,
      distiller: false,
      store: false,
    });
    expect(readFileSync(library, 'utf8')).toMatch(/password|login|profile/);
    expect(readFileSync(library, 'utf8')).not.toContain('urgent');
  });

  it('with a fault stops a certificate', async () => {
    const model = spoiling(() => Promise.reject(new ProviderError('It is down.', { retryable: false })));
    const options = {
      protocol: protocolOf(),
      domain: taught(rows),
      model: oracle(rows, 'pupil'),
      models: [model],
    };
    await expect(certify({ ...options, target: 0.5, store: false })).rejects.toThrow(
      /The teacher failed: .*It is down/,
    );
  });
});

describe('the sealed rows of a teacher', () => {
  const rows = messages(6000);
  const idsOf = (some) => some.map(({ task }) => task.id);

  it('are few where they must be bought, and the same under any goal or limit', async () => {
    const domain = taught(rows);
    const { sealed, sides } = await splitDomain(domain, {});
    expect(Math.abs(sealed.length - 1200)).toBeLessThan(100);
    for (const target of [0.8, 0.97])
      expect((await planGrow({ domain, models: [oracle(rows)], target, store: false })).rows.sealed).toBe(
        sealed.length,
      );
    const limited = await splitDomain(domain, { instances: 400 });
    expect(idsOf(limited.sides.sealed)).toEqual(idsOf(sides.sealed));
    expect(Math.abs(limited.sealed.length - 200)).toBeLessThan(40);
    await expect(planGrow({ domain, models: [oracle(rows)], target: 0.999, store: false })).rejects.toThrow(
      /Raise .*sealed/,
    );
  });

  it('are half of a log that lacks a few answers', async () => {
    expect(
      (
        await splitDomain(
          taught(rows, (index) => index % 100),
          {},
        )
      ).sealedShare,
    ).toBe(0.5);
  });
});

describe('a claim about a teacher', () => {
  const rows = messages(300);
  const logged = { protocol: protocolOf(), domain: taught(rows, () => true), store: false };

  it('takes no logged answer for a fast one', async () => {
    const slow = scriptedModel(() => ({ text: 'billing', ms: 5000 }), { name: 'oracle' });
    const { certificate, spent } = await certify({ ...logged, model: slow, latencyP95: 100 });
    expect(certificate.certified).toBe(false);
    expect(spent.calls).toBe(certificate.n);
  });

  it('is refused where the log has too few rows of its class', async () => {
    await expect(certify({ ...logged, model: oracle(rows), recall: { billing: 0.97 } })).rejects.toThrow(
      /at least 99 sealed rows of the class "billing"/,
    );
  });

  it('counts no tie with the baseline where the teacher refused', async () => {
    const { certificate, warnings } = await certify({
      ...logged,
      domain: taught(rows),
      model: scriptedModel(() => 'billing', { name: 'pupil' }),
      models: [scriptedModel(() => ({ text: '', finish: 'filtered' }), { name: 'oracle' })],
      baseline: protocolOf(),
      within: 0.05,
    });
    expect(certificate.certified).toBe(false);
    expect(warnings).toContainEqual(expect.stringMatching(/The teacher gave no key for (\d+) of \1 rows/));
  });
});

describe('certify and eval', () => {
  it('say that a protocol agrees, and never that it is right', async () => {
    const rows = messages(120);
    const options = {
      protocol: protocolOf(),
      domain: taught(rows, (index) => index % 2),
      model: oracle(rows, 'pupil'),
      store: false,
    };
    const model = oracle(rows);
    const { certificate } = await certify({ ...options, models: [model], target: 0.8 });
    expect(model.asked.filter(({ text }) => text.split('-').at(-1) % 2)).toEqual([]);
    const evaluation = await evaluate({ ...options, models: [model] });
    expect(describeCertificate(certificate)[0]).toMatch(
      /^Certified: this protocol gives the same answer as oracle on at least 80% of distinct inputs/,
    );
    for (const text of [
      describeCertificate(certificate).join(),
      describeEvaluation(evaluation, 'search', 0.95),
    ])
      expect(text).not.toMatch(/\bis right\b|[Aa]ccura/);
  });

  it('count no new look when what has passed is tested on fresh answers of the teacher', async () => {
    const rows = messages(120);
    const [pupil, truthful] = [oracle(rows, 'pupil'), oracle(rows)];
    const options = {
      protocol: protocolOf(),
      domain: taught(rows),
      model: pupil,
      target: 0.7,
      store: scratch(),
    };
    const drifting = (request, context) =>
      context.instance.id.endsWith('7')
        ? Promise.resolve({ text: 'account', finish: 'stop', usage: null })
        : truthful.call(request, context);
    const first = await certify({ ...options, models: [truthful] });
    const again = await certify({ ...options, models: [{ ...truthful, call: drifting }], fresh: true });
    expect(again.certificate.correct).toBeLessThan(first.certificate.correct);
    expect(again.certificate).toMatchObject({ certified: true, looks: 1 });
  });

  it('report how seldom a noisy teacher agrees with itself', async () => {
    const noisy = scriptedModel((_, { instance, draw }) => pick(seededRandom(instance.key, draw), TOPICS), {
      name: 'oracle',
    });
    const { teacher } = await grow({
      domain: taught(messages(300)),
      models: [noisy],
      target: 0.9,
      store: false,
    });
    expect(teacher.selfAgreement.same).toBeLessThan(25);
  });
});

it.each([
  [{ visible: ['logged'] }, /the answer key `logged` is shown/],
  [{ dataset: { rows: [{ text: 'a' }] } }, /no column `logged`/],
  [
    { verifier: { rules: ['a', 'b'].map((model) => ({ type: 'agrees', field: model, model })) } },
    /one teacher/,
  ],
])('a domain with %j is refused', async (change, problem) => {
  await expect(async () => taught(messages(5), () => true, change).instances(5)).rejects.toThrow(problem);
});

it('certifies a gate to a noisy teacher that truly agrees, though the student alone is just short', async () => {
  const runs = [];
  for (let seed = 0; seed < 8; seed++) runs.push(await growGate({ purity: [0.6, 0.99] }, 0.8, seed, 400));
  expect(runs.filter(({ certified, local }) => certified && local > 0.3).length).toBeGreaterThan(5);
  expect(runs.filter(({ isFalse }) => isFalse).length).toBeLessThan(2);
});
