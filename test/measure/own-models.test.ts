import { expect, it } from 'vitest';
import { describeCertificate } from '../../src/certify/certificate.ts';
import { certify, evaluate, grow } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import {
  answering,
  depotOf,
  domainOf,
  parcels,
  protocolOf,
  SPEC,
  service,
  tempStore,
} from '../support/parcels.ts';

const domain = domainOf(parcels(60));
const measured = (options) => evaluate({ protocol: protocolOf(), domain, store: false, ...options });
const usage = { inputTokens: 1, outputTokens: 1 };

it('keeps `this` for a model that is written as a class', async () => {
  class Depots {
    name = 'depots';
    #price = 2;
    async call(_, { instance }) {
      return { text: this.route(instance.fields.text), finish: 'stop', usage };
    }
    route = depotOf;
    priceOf() {
      return this.#price;
    }
  }
  expect(await measured({ model: new Depots() })).toMatchObject({ accuracy: 1, perTask: { usd: 2 } });
});

it.each([
  ['north', /is no object/],
  [{ text: null, finish: 'stop', usage }, /has no `text`/],
  [{ text: 'north', usage }, /has no `finish`/],
  [{ text: 'north', finish: 'stop', usage: { prompt_tokens: 9 } }, /`usage`.*prompt_tokens/],
])('refuses the reply %j, and stores nothing of it', async (reply, message) => {
  const store = tempStore();
  await expect(measured({ store, model: { name: 'scripted', call: async () => reply } })).rejects.toThrow(
    message,
  );
  expect((await measured({ store, model: answering() })).accuracy).toBe(1);
});

it('refuses a price that would lift a budget in dollars', async () => {
  const budget = { usd: 1 };
  expect(() => scriptedModel([], { price: { in: 1, out: 2 } })).toThrow('lacks an `input`');
  await expect(measured({ budget, model: { ...answering(), priceOf: () => Number.NaN } })).rejects.toThrow(
    'gave NaN',
  );
  const { open, server } = await service(() => 'north');
  const prices = { 'gpt-4.1': { input: 50, output: 100 } };
  await expect(measured({ budget, prices, model: await open('openai:gpt-4.1') })).rejects.toThrow(
    'Write openai:gpt-4.1',
  );
  expect(server.requests).toEqual([]);
});

it('refuses two models of one name', async () => {
  const models = [answering(), answering()];
  await expect(grow({ domain, models, target: 0.5, store: false })).rejects.toThrow(
    'two model objects have this name',
  );
});

it('keeps a judge out of the search, and says so when one grades itself', async () => {
  const judge = scriptedModel(() => 'YES', { name: 'judge', price: { input: 0, output: 0 } });
  const worker = answering(depotOf, { price: { input: 1, output: 1 } });
  const verifier = { rules: [{ type: 'judge', model: 'judge', criterion: 'Right.' }] };
  const options = { domain: domainOf(parcels(60), { verifier }), target: 0.5, store: false };
  const apart = await grow({ ...options, models: [worker], extraModels: [judge] });
  expect(apart.certificate).toMatchObject({ models: ['scripted'], gradedBy: ['judge'] });
  const together = await grow({ ...options, models: [worker, judge] });
  expect(
    [apart, together].map(({ certificate }) => /also grades/.test(describeCertificate(certificate).join())),
  ).toEqual([false, true]);
});

it('counts a look when a verifier has captured another value, which its hash cannot see', async () => {
  const options = { protocol: protocolOf(), model: answering(), target: 0.5, store: tempStore() };
  const looksWith = async (passes) => {
    const lenient = domainOf(parcels(60), { ...SPEC, verifier: () => passes });
    return (await certify({ ...options, domain: lenient })).certificate.looks;
  };
  expect([await looksWith(false), await looksWith(true), await looksWith(true)]).toEqual([1, 2, 2]);
});
