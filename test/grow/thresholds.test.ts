import { expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { defineDomain, evaluate, grow, parseProtocol } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { payments, screener, truthOf } from '../support/payments.ts';

test('a model that misses fraud where it is unsure is made to answer fraud there', async () => {
  const models = [screener('m', { finds: 0.7, doubts: 1 })];
  const goal = { recall: { fraud: 0.8 }, precision: { fraud: 0.55 } };
  const result = await grow({ domain: payments(1400), models, ...goal, student: false, store: false });
  expect(result.status).toBe('certified');
  expect(result.ancestry.at(-1).name).toMatch(/^answer fraud when it has a confidence under 0\.\d+$/);
  const truth = await truthOf(result.text, models, [0.7]);
  expect(truth.recall).toBeGreaterThan(0.8);
  expect(truth.precision).toBeGreaterThan(0.55);
});

test('a model that raises false alarms where it is unsure is made to withhold them', async () => {
  const models = [screener('m', { clears: 0.8, doubts: 1 })];
  const goal = { recall: { fraud: 0.6 }, precision: { fraud: 0.85 } };
  const result = await grow({ domain: payments(800), models, ...goal, student: false, store: false });
  expect(result.status).toBe('certified');
  expect(result.ancestry.at(-1).name).toMatch(/^answer ok when an answer of fraud has a confidence under/);
});

/** A fifth are fraud. A third of those are worded like a fifth of the honest ones, so a student calls them all honest. */
function notes(count) {
  return Array.from({ length: count }, (_, index) => {
    const random = seededRandom('note', index);
    const isFraud = random() < 0.2;
    const word =
      random() < (isFraud ? 1 / 3 : 0.2) ? 'urgent wire' : isFraud ? 'lottery prize' : 'monthly rent';
    return {
      text: `${word} ${index}`,
      label: isFraud ? 'fraud' : 'ok',
      tags: isFraud ? 'money, fraud' : 'money',
    };
  });
}

const rows = notes(900);
const domainOf = (fieldRef, more = {}) =>
  defineDomain({
    name: 'notes',
    dataset: { rows },
    taskTemplate: '{{text}}',
    verifier: { type: 'composite', rules: [{ type: 'equals', fieldRef }] },
    ...more,
  });
const oracle = (column) => ({
  ...scriptedModel((_, { instance }) => rows[Number(instance.fields.text.split(' ').at(-1))][column]),
  ignoresPrompt: true,
});

test.each([
  ['label', {}],
  ['tags', { normalize: 'set' }],
])('a student meets a recall with no model call, by a threshold on its %s', async (column, more) => {
  const options = {
    domain: domainOf(column, more),
    recall: { fraud: 0.85 },
    precision: { fraud: 0.35 },
    store: false,
  };
  const result = await grow({ ...options, models: [oracle(column)] });
  expect(result).toMatchObject({ status: 'certified', perTask: { calls: 0 } });
  expect(result.ancestry.at(-1).name).toMatch(/^answer fraud when/);
  const { claims } = await evaluate({ ...options, protocol: parseProtocol(result.text), split: 'sealed' });
  expect(claims).toEqual(result.certificate.claims);
});

test('where a threshold would cost too much precision, only the doubtful rows go to a model', async () => {
  const goal = { recall: { fraud: 0.85 }, precision: { fraud: 0.85 } };
  const result = await grow({ domain: domainOf('label'), models: [oracle('label')], ...goal, store: false });
  expect(result.status).toBe('certified');
  expect(result.perTask.calls).toBeLessThan(0.3);
  expect(result.front.map(({ name }) => name).join()).toContain('when the chance of fraud is over');
});
