import { describe, expect, test } from 'vitest';
import { nextCommand } from '../../src/cli/grow-next.ts';
import { ProviderError } from '../../src/core/errors.ts';
import { plainAction } from '../../src/engine/plain-call.ts';
import { grow, parseProtocol } from '../../src/entry/index.ts';
import { simulatedModel } from '../../src/entry/testing.ts';
import { singleCall } from '../../src/grow/build.ts';
import { playRound } from '../../src/grow/explore.ts';
import { makePlan } from '../../src/grow/plan.ts';
import { Study } from '../../src/grow/study.ts';
import { inSession } from '../../src/session/session.ts';
import { answerTo, hardness, quiz, solver } from '../support/worlds.ts';

const grown = (options) => grow({ store: false, domain: quiz(120), target: 0.8, ...options });
const knows = (share) => (fields) => Number(hardness(fields) < share);
const promptable = (name, accuracy, input, options = {}) =>
  simulatedModel({ name, answer: answerTo, accuracy, price: { input, output: input }, ...options });
const failing = (model, share) => ({
  ...model,
  call: (request, context) =>
    hardness(context.instance.fields) < share
      ? Promise.reject(new ProviderError('refused', { retryable: false }))
      : model.call(request, context),
});
const handWritten = (root) =>
  `--- ACTIONS ---\nask (action):\n  task "{{task}}"\n--- TREE ---\nroot = ${root}\n`;

/** Races one call to each model, and names those that finish. */
function finishersOf(models, target, rows) {
  const options = { domain: quiz(rows), models, target, store: false, certify: false };
  return inSession(options, async (session) => {
    const study = new Study({ ...(await makePlan(session, options)), sealedCount: rows / 2 });
    const proposals = study.models.map((model) => ({
      protocol: singleCall(study.learned, plainAction(model, study.view)),
      edit: model.name,
    }));
    await playRound(study, { proposals, activity: '', trial: 'race' });
    return study.finishers.map(({ edit }) => edit);
  });
}

describe('races', () => {
  test('a far more accurate rival does not put out a cheap entrant that meets the target', async () => {
    const models = [solver('cheap', knows(0.5), 1), solver('dear', 1, 9)];
    expect(await finishersOf(models, 0.35, 200)).toContain('cheap');
  });

  test('entrants that beat each other do not all drop out', async () => {
    const models = [solver('cheap', knows(0.7), 1), solver('better', 1, 1.02)];
    expect(await finishersOf(models, 0.2, 200)).not.toEqual([]);
  });

  test('a point of accuracy is worth paying for when the target needs it', async () => {
    const models = [solver('cheap', knows(0.99), 1), solver('dear', 1, 9)];
    expect(await finishersOf(models, 0.99, 1200)).toContain('dear');
  });
});

describe('votes', () => {
  test('a model that loses as a single call can still win a vote', async () => {
    const stubborn = promptable('stubborn', knows(0.75), 1, { wrong: () => 'no' });
    const result = await grown({ models: [stubborn, promptable('erratic', 0.55, 3)], maxCallsPerTask: 7 });
    expect(result.status).toBe('certified');
    expect(result.certificate.models).toContain('erratic');
  });

  test('a vote goes deeper than the pilot where the target needs it', async () => {
    const result = await grown({ models: [solver('weak', 0.35, 1)], target: 0.85 });
    expect(result.status).toBe('certified');
    expect(result.text).toMatch(/vote\(ahead: \d, max: \d\d/);
    expect(result.explanation).toEqual([]);
  });
});

describe('what the search pays a dear model', () => {
  const counted = (model) => {
    const calls = [];
    const call = (request, context) => {
      calls.push(context.instance.key);
      return model.call(request, context);
    };
    return { ...model, call, calls };
  };

  test.each([
    ['once on each row, when votes of a cheap one are safe', 0.75, (perRow) => perRow === 1],
    ['several times, when only its own votes can reach the target', 0.1, (perRow) => perRow > 2],
  ])('it is drawn %s', async (_, accuracy, holds) => {
    const dear = counted(solver('dear', 0.75, 50));
    const models = [solver('cheap', accuracy, 1), dear];
    const { front } = await grown({ domain: quiz(300), models, target: 0.85, certify: false });
    expect(front[0].accuracy).toBeGreaterThan(0.9);
    expect(dear.calls.length / front[0].n).toSatisfy(holds);
  });

  test('it is compared on a sample of many sealed rows', async () => {
    const models = [promptable('cheap', 1, 1), promptable('dear', 1, 50)];
    const { certificate, comparison } = await grown({ domain: quiz(1000), models });
    expect(certificate.n + certificate.unread).toBeGreaterThan(450);
    const [chosen, cheap, dear] = comparison.map(({ n }) => n);
    expect([chosen, cheap]).toEqual([certificate.n, certificate.n]);
    expect(dear).toBeGreaterThanOrEqual(10);
    expect(dear).toBeLessThan(30);
  });
});

describe('prices', () => {
  test('replies without usage are compared at an estimate, not by tokens', async () => {
    const small = solver('small', 0.7, 1);
    const silent = { ...small, call: async (...call) => ({ ...(await small.call(...call)), usage: null }) };
    const result = await grown({ models: [silent, solver('big', 1, 500)], maxCallsPerTask: 5 });
    expect(result.certificate.models).toEqual(['small']);
  });

  test('one missing price is named, since it changes what is cheapest', async () => {
    const models = [solver('small', 1, 1, { price: undefined }), solver('big', 1, 50)];
    expect((await grown({ models, maxCallsPerTask: 1 })).warnings.join()).toMatch(
      /`prices` .* small, .*tokens/,
    );
  });
});

describe('faults', () => {
  test('a second model that never answers stops the run, and is not scored', async () => {
    const result = await grown({ models: [solver('small', 0.5, 1), failing(solver('big', 1, 50), 1)] });
    expect(result.status).toBe('stopped');
  });
});

describe('advice', () => {
  test('after a failed test it rests on the sealed rows', async () => {
    const { sealed } = await inSession({ store: false }, (session) =>
      makePlan(session, { domain: quiz(120), models: [solver('m', 1, 1)], target: 0.8 }),
    );
    const isSealed = new Set(sealed.map(({ task }) => task.fields.q));
    const lucky = solver('m', (fields) => (isSealed.has(fields.q) ? knows(0.6)(fields) : 1), 1);
    const result = await grown({ models: [lucky], maxCallsPerTask: 1 });
    expect(result.certificate.certified).toBe(false);
    expect(result.explanation.at(-1)).toMatch(/^Lower the target \([3-5]\d% is within reach/);
  });

  test('a baseline over the call limit is said to be out of the running', async () => {
    const baseline = parseProtocol(handWritten('vote(ahead: 2, max: 3) { action ask }'));
    const { warnings } = await grown({ models: [solver('m', 1, 1)], baseline, maxCallsPerTask: 1 });
    expect(warnings.join()).toMatch(/baseline may take 3 calls.*cannot win/);
  });

  test('the next command binds an unnamed model, and carries only the prices that it needs', () => {
    const price = { input: 1, output: 2 };
    const given = {
      domain: 'd',
      models: ['a', 'b'],
      prices: { a: price, b: price, judge: price },
      minCoverage: 0.8,
    };
    const next = (status) =>
      nextCommand({ protocol: 'p.bt', text: handWritten('action ask'), status }, given);
    expect(next('certified')).toBe(
      'espalier run p.bt --domain d --input YOUR-ROWS.csv --model a --price a=1,2',
    );
    expect(next('not_certified')).toBe(
      'espalier eval p.bt --domain d --min-coverage 0.8 --model a --price a=1,2 --price judge=1,2',
    );
  });
});
