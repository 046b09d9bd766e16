import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import { certify, evaluate, grow, learn, run, runChain } from '../../src/entry/index.ts';
import {
  answering,
  collect,
  domainOf,
  parcels,
  project,
  protocolOf,
  protocolText,
  SPEC,
  tempStore,
} from '../support/parcels.ts';

const domain = domainOf(parcels(60));
const FUNCTIONS = { certify, evaluate, grow, learn, runChain, run: (options) => collect(run(options)) };

function usual() {
  const model = answering();
  const input = parcels(1);
  return { domain, protocol: protocolOf(), model, models: [model], target: 0.5, input, store: tempStore() };
}

it.each(Object.keys(FUNCTIONS))('%s refuses a misspelt budget before it spends or stores', async (name) => {
  const options = usual();
  await expect(FUNCTIONS[name]({ ...options, budgetUsd: 1 })).rejects.toThrow(
    /^budgetUsd: there is no such option\..*\{ usd: 2 \}/,
  );
  expect([options.model.requests, existsSync(options.store)]).toEqual([[], false]);
});

it.each([
  [{ budget: 2 }, /^budget: it cannot be 2\./],
  [{ budget: { dollars: 2 } }, /^budget: .*`usd`/],
  [{ split: 'test' }, /^split: it cannot be "test"\. Give search, sealed or all/],
  [{ concurency: 2 }, /Did you mean `concurrency`/],
  [{ protocol: protocolText() }, /^protocol: .*parseProtocol/],
  [{ domain: SPEC }, /^domain: .*defineDomain/],
  [{ domain: Promise.resolve(domain) }, /^domain: it cannot be a promise/],
  [{ domain: undefined }, /^domain: it is missing/],
  [{ models: 'openai:m' }, /^models: .*Give a list/],
  [{ model: async () => ({}) }, /^model: it cannot be a function\..*`name` and a `call`/],
  [{ prices: { m: 3 } }, /^prices: .*input: 0\.1/],
])('says what is wrong with %j', async (change, message) => {
  await expect(evaluate({ ...usual(), ...change })).rejects.toThrow(message);
});

it('does not certify on search rows', async () => {
  await expect(certify({ ...usual(), split: 'search' })).rejects.toThrow('search rows cannot certify');
});

it('names an option to a program, and its flag on the command line', async () => {
  const { cli } = await project();
  const line = 'eval ask.bt --domain domain.json --model openai:m';
  await expect(evaluate({ ...usual(), minCoverage: 80 })).rejects.toMatchObject({ place: 'minCoverage' });
  expect((await cli(`${line} --min-coverage 80`)).stderr).toContain('--min-coverage: 80 is out of range');
  await expect(evaluate({ ...usual(), budget: { calls: 1 } })).rejects.toThrow('budget.calls 1 is reached');
  expect((await cli(`${line} --budget-calls 1`)).stderr).toContain('--budget-calls 1 is reached');
});

it.each([
  ['evaluate', 'rows'],
  ['certify', 'maxCallsPerTask'],
  ['grow', 'steps'],
  ['learn', 'maxCallsPerTask'],
  ['run', 'instances'],
  ['runChain', 'rows'],
])('%s warns that it ignores the limit `%s`, and of no other stray option', async (name, limit) => {
  const warnings = [];
  const stray = { [limit]: 3, start: {}, maxLessons: 5, onWarning: (warning) => warnings.push(warning) };
  // Without a domain file, each function ends right after its options are checked.
  await expect(FUNCTIONS[name]({ ...usual(), ...stray, domain: 'absent.yaml' })).rejects.toThrow(
    'absent.yaml',
  );
  expect(warnings).toEqual([expect.stringContaining(`\`${limit}\` does not limit \`${name}\``)]);
});

it('keeps that warning in the result, and gives none for a limit that holds', async () => {
  const { n, warnings } = await evaluate({ ...usual(), rows: 2, instances: 20 });
  expect(n).toBeGreaterThan(2);
  expect(warnings).toEqual([expect.stringMatching(/^`rows` does not limit `evaluate`.*`budget`/)]);
});
