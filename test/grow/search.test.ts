import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { defineDomain, grow, loadDomain, parseProtocol } from '../../src/entry/index.ts';
import { scriptedModel, simulatedModel } from '../../src/entry/testing.ts';
import { worstCaseCalls } from '../../src/protocol/bounds.ts';
import { answerTo, hardness, quiz, solver } from '../support/worlds.ts';

const grown = (options) => grow({ store: false, ...options });
const edits = (result) => result.ancestry.map(({ name }) => name).join(' / ');
const lastTurn = ({ messages }) => messages.at(-1).content;

describe('structure', () => {
  test('a single call wins when it is enough', async () => {
    const result = await grown({
      domain: quiz(300),
      models: [solver('small', 0.97, 1), solver('big', 1, 20)],
      target: 0.85,
    });
    expect(result.status).toBe('certified');
    expect(result.certificate.models).toEqual(['small']);
    expect(result.perTask.calls).toBe(1);
  });

  test('scattered errors are voted away, for less than the big model costs', async () => {
    const result = await grown({
      domain: quiz(400),
      models: [solver('small', 0.7, 1), solver('big', 0.99, 40)],
      target: 0.92,
    });
    expect(result.status).toBe('certified');
    expect(result.perTask.usd).toBeLessThan(10e-6);
    expect(result.economics.c).toBeGreaterThan(0.7);
    expect(result.economics.gamma).toBeLessThan(0.05);
  });

  test('the hard fifth is escalated, and the rest is not', async () => {
    const small = solver('small', (fields) => Number(hardness(fields) < 0.8), 1);
    const result = await grown({ domain: quiz(400), models: [small, solver('big', 1, 50)], target: 0.95 });
    expect(result.certificate).toMatchObject({ certified: true, models: ['big', 'small'], lowerBound: 0.95 });
    expect(result.perTask.usd).toBeLessThan(18e-6);
  });

  test('a cheap model whose long replies are wrong is cut off early', async () => {
    const rambler = scriptedModel(
      (request, { instance: { fields } }) => {
        const length = hardness(fields) < 0.7 ? 100 + Math.round(100 * hardness(fields)) : 3000;
        const usage = { inputTokens: 0, outputTokens: Math.min(length, request.maxTokens) };
        if (length > request.maxTokens) return { text: '', finish: 'length', usage };
        return { text: length < 3000 ? answerTo(fields) : 'no idea', usage };
      },
      { name: 'rambler', price: { input: 0, output: 1 } },
    );
    const models = [{ ...rambler, ignoresPrompt: true, defaultMaxTokens: 4000 }, solver('big', 1, 2000)];
    const result = await grown({ domain: quiz(400), models, target: 0.9 });
    expect(result.status).toBe('certified');
    expect(edits(result)).toMatch(/cap of \d{3} tokens/);
    expect(result.perTask.usd).toBeLessThan(1200e-6);
  });

  test('the pilot stays shallow when no depth could reach the target', async () => {
    const model = solver('small', (fields) => Number(hardness(fields) < 0.5), 1);
    const { spent, front, certificate } = await grown({ domain: quiz(200), models: [model], target: 0.9 });
    expect(certificate).toBeNull();
    expect(spent.calls).toBe(2 * front[0].n);
  });

  test('--max-calls-per-task bounds every protocol on the front', async () => {
    const { front } = await grown({
      domain: quiz(200),
      models: [solver('small', 0.6, 1)],
      target: 0.9,
      maxCallsPerTask: 3,
    });
    expect(Math.max(...front.map(({ outline }) => worstCaseCalls(parseProtocol(outline))))).toBe(3);
  });

  test('with --min-coverage it abstains where the model is unsure', async () => {
    const model = solver('small', (fields) => (hardness(fields) < 0.75 ? 1 : 0.1), 1);
    const strict = await grown({ domain: quiz(500), models: [model], target: 0.95 });
    const lenient = await grown({ domain: quiz(500), models: [model], target: 0.95, minCoverage: 0.6 });
    expect(strict).toMatchObject({ status: 'not_certified', certificate: null });
    expect(lenient.status).toBe('certified');
    expect(lenient.certificate.answered).toBeLessThan(0.85 * lenient.certificate.n);
  });

  test('a vote is held only on the slice where it pays', async () => {
    const isLong = ({ q }) => q.endsWith('0') || q.endsWith('1');
    const domain = quiz(800, { slices: { long: 'q.endsWith("0") || q.endsWith("1")', short: 'true' } });
    const result = await grown({
      domain,
      models: [solver('small', (fields) => (isLong(fields) ? 0.6 : 1), 1)],
      target: 0.94,
    });
    expect(result.status).toBe('certified');
    expect(result.text).toContain('slice == "long"');
    expect(result.perTask.calls).toBeLessThan(1.8);
    expect(result.economics.slices.long.p1).toBeGreaterThan(result.economics.slices.long.p0);
  });

  test('fields are voted on one by one', async () => {
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const keyOf = (q) => Object.fromEntries(names.map((name) => [name, `${name}${q}`]));
    const rows = Array.from({ length: 300 }, (_, q) => ({ q: `${q}`, key: keyOf(q) }));
    const domain = defineDomain({
      dataset: { rows },
      taskTemplate: '{{q}}',
      verifier: { type: 'composite', rules: [{ type: 'fields', fieldRef: 'key', fields: names }] },
    });
    const model = scriptedModel((_, { instance, draw }) => {
      const random = seededRandom(instance.key, draw);
      return JSON.stringify(
        Object.fromEntries(
          Object.entries(keyOf(instance.fields.q)).map(([name, value]) => [
            name,
            random() < 0.85 ? value : `${random()}`,
          ]),
        ),
      );
    });
    const result = await grown({ domain, models: [{ ...model, ignoresPrompt: true }], target: 0.9 });
    expect(result.status).toBe('certified');
    expect(result.text).toContain('by: field');
  });
});

describe('prompts', () => {
  test('examples are kept where they pay, and come from rows that score nothing', async () => {
    const asked = new Set();
    const shown = new Set();
    const accuracy = ({ q }, { messages }) => {
      asked.add(q);
      for (const { role, content } of messages) if (role === 'assistant') shown.add(content.slice(2));
      return messages.length > 1 ? 1 : 0.3;
    };
    const result = await grown({
      domain: quiz(300),
      models: [simulatedModel({ answer: answerTo, accuracy })],
      target: 0.9,
    });
    expect(result.status).toBe('certified');
    expect(parseProtocol(result.text).examples.length).toBeGreaterThan(0);
    expect([...shown].filter((q) => asked.has(q))).toEqual([]);
  });

  test('a losing edit is dropped before it has seen every row', async () => {
    let repeated = 0;
    const accuracy = (_, request) => {
      const isRepeated = lastTurn(request).includes('\n\n');
      repeated += Number(isRepeated);
      return request.messages.length > 1 ? 1 : isRepeated ? 0 : 0.5;
    };
    await grown({ domain: quiz(600), models: [simulatedModel({ answer: answerTo, accuracy })], target: 0.9 });
    expect(repeated).toBe(16);
  });

  test('an answer that fails a run-time rule is repaired from the critique', async () => {
    const rules = [
      { type: 'regex', pattern: '^a-', message: 'Begin with a-' },
      { type: 'equals', fieldRef: 'a' },
    ];
    const accuracy = (fields, request) =>
      Number(hardness(fields) < 0.6 || lastTurn(request).includes('Begin with a-'));
    const domain = quiz(300, { verifier: { type: 'composite', rules } });
    const result = await grown({
      domain,
      models: [simulatedModel({ answer: answerTo, accuracy })],
      target: 0.9,
    });
    expect(result.status).toBe('certified');
    expect(edits(result)).toContain('verify and repair');
  });

  test('a confidence that tells right from wrong gates the escalation', async () => {
    const knows = (fields) => hardness(fields) < 0.7;
    const small = scriptedModel(
      ({ logprobs }, { instance: { fields } }) => ({
        text: knows(fields) ? answerTo(fields) : 'wrong',
        usage: { inputTokens: 0, outputTokens: 1 },
        logprobs: logprobs ? [{ token: 'a', logprob: -hardness(fields), top: [] }] : undefined,
      }),
      { name: 'small', price: { input: 0, output: 1 } },
    );
    const result = await grown({ domain: quiz(500), models: [small, solver('big', 1, 50)], target: 0.9 });
    expect(result.status).toBe('certified');
    expect(result.text).toMatch(/flag confidence < 0\.\d+/);
    expect(result.perTask.usd).toBeLessThan(30e-6);
  });

  test('a confidence that nothing uses cannot win, however lucky its draws', async () => {
    const accuracy = (_, { logprobs }) => (logprobs ? 1 : 0.6);
    const models = [simulatedModel({ answer: answerTo, accuracy })];
    const { front } = await grown({ domain: quiz(120), models, target: 0.9, minCoverage: 0.5 });
    expect(front.filter(({ outline }) => outline.includes('confidence logprob'))).toEqual([]);
  });

  test('a judge that knows the answer picks it from several draws', async () => {
    const model = scriptedModel((request, { instance: { key, fields }, draw }) => {
      const place = new RegExp(`ID (\\d+): ${answerTo(fields)}\\b`).exec(lastTurn(request));
      if (place) return place[1];
      return request.temperature > 0 && seededRandom(key, draw)() < 0.8 ? answerTo(fields) : 'wrong';
    });
    const result = await grown({ domain: quiz(400), models: [model], target: 0.88, maxCallsPerTask: 4 });
    expect(result.status).toBe('certified');
    expect(result.text).toContain('by: ranking');
  });
});

describe('chains', () => {
  const hanoi = async (accuracy) => {
    const domain = await loadDomain('preset:hanoi');
    const solutions = new Map(
      (await domain.instances(600)).map((step) => [
        JSON.stringify(domain.fieldsOf(step)),
        domain.solutionOf(step),
      ]),
    );
    const model = simulatedModel({ answer: (fields) => solutions.get(JSON.stringify(fields)), accuracy });
    return { domain, models: [{ ...model, ignoresPrompt: true }] };
  };
  const chain = (steps) => ({ steps, target: 0.95 });

  test('a longer chain gets a wider margin, and its figure stays out of the certificate', async () => {
    const options = { domain: quiz(600), models: [solver('small', 0.9, 1)], target: 0.9 };
    const [short, long] = [
      await grown({ ...options, chain: chain(100) }),
      await grown({ ...options, chain: chain(1e6) }),
    ];
    expect(long.projection.margin).toBeGreaterThan(short.projection.margin);
    expect(long.projection).toMatchObject({ steps: 1e6, independent: true });
    expect(long.projection.projected).toBeGreaterThanOrEqual(0.95);
    expect(long.text).toContain(`vote(ahead: ${long.projection.margin},`);
    expect(long.certificate.target).toBe(0.9);
  });

  test('errors that cluster on some steps show as collisions', async () => {
    const model = solver('small', (fields) => (hardness(fields) < 0.9 ? 1 : 0.1), 1);
    const { projection } = await grown({
      domain: quiz(600),
      models: [model],
      target: 0.8,
      chain: chain(1000),
    });
    expect(projection.independent).toBe(false);
    expect(projection.collisions.observed).toBeGreaterThan(3 * projection.collisions.expected);
  });

  test('the Hanoi preset grows a vote that discards malformed moves', async () => {
    const result = await grown({ ...(await hanoi(0.9)), target: 0.95, instances: 600, chain: chain(1023) });
    expect(result.status).toBe('certified');
    expect(result.text).toContain('flag check');
  });
});
