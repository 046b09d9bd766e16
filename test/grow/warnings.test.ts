import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { evaluate, grow, StoppedError } from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { planGrow } from '../../src/grow/grow.ts';
import { readInstruction } from '../../src/grow/moves/proposer/instruction.ts';
import { scratch } from '../support/cli.ts';
import {
  answering,
  depotOf,
  domainOf,
  parcels,
  project,
  protocolOf,
  SPEC,
  tempStore,
} from '../support/parcels.ts';
import { hardness, quiz, solver } from '../support/worlds.ts';

const domain = domainOf(parcels(60));
const grown = (options) => grow({ domain, models: [answering()], target: 0.5, store: false, ...options });

it('names a model whose replies are cut off, though another one wins', async () => {
  const thinker = answering(() => ({ text: '<think>', finish: 'length' }), { name: 'thinker' });
  const { warnings } = await grown({ models: [answering(), thinker] });
  expect(warnings.filter((each) => /cut off.*maxTokens/.test(each))).toEqual([
    expect.stringContaining('thinker'),
  ]);
});

it('says where a certified protocol went when an uncertified one replaces it', async () => {
  const out = scratch();
  expect((await grown({ out })).warnings).toEqual([]);
  const [warning] = (await grown({ out, certify: false })).warnings;
  expect(existsSync(join(/is now in (.*)\.$/.exec(warning)[1], 'certificate.json'))).toBe(true);
});

it('warns when a new store has forgotten the looks that a certificate shows', async () => {
  const [out, store] = [scratch(), tempStore()];
  for (const target of [0.5, 0.6]) await grown({ out, store, target });
  expect((await grown({ out })).warnings.join()).toContain('counted 2 looks, and this store knows of 1');

  const { cli } = await project();
  const certify = (flags) => cli(`certify ask.bt --domain domain.json --model openai:m ${flags}`);
  for (const target of [0.5, 0.6])
    expect((await certify(`--target ${target}`)).stderr).not.toContain('warning');
  expect((await certify('--target 0.6 --store fresh')).stderr).toContain('counted 2 looks');
});

it('tells eval that a certificate allowed abstaining', async () => {
  const models = [solver('m', (fields) => Number(hardness(fields) < 0.8), 1)];
  const options = { domain: quiz(200), models, store: false };
  const { protocol } = await grow({ ...options, target: 0.9, minCoverage: 0.5, out: scratch() });
  expect((await evaluate({ ...options, protocol })).warnings.join()).toContain('`minCoverage` 0.5');
  expect((await evaluate({ ...options, protocol, minCoverage: 0.5 })).warnings).toEqual([]);
});

it('certifies though a rival runs out of quota on the sealed rows, and gives the reason for a stop', async () => {
  const searched = answering(depotOf, { name: 'rival', price: { input: 9, output: 9 } });
  const cheap = answering(depotOf, { price: { input: 1, output: 1 } });
  const store = tempStore();
  await grown({ models: [cheap, searched], store, certify: false });
  const spent = { ...searched, call: () => Promise.reject(new StoppedError('quota', 'No credit.')) };
  expect(await grown({ models: [cheap, spent], store })).toMatchObject({
    status: 'certified',
    warnings: ['The comparison leaves out one call to rival. No credit.'],
  });
  expect((await grown({ models: [spent] })).stop).toEqual({ reason: 'quota', message: 'No credit.' });
});

it("counts the baseline's and the judge's calls in one pass", async () => {
  const verifier = {
    rules: [...SPEC.verifier.rules, { type: 'judge', model: 'judge', criterion: 'Right.' }],
  };
  const { onePass, rows } = await planGrow({
    domain: domainOf(parcels(60), { verifier }),
    models: [answering()],
    extraModels: [scriptedModel([], { name: 'judge' })],
    baseline: protocolOf('vote(ahead: 2, max: 3) { action ask }'),
    target: 0.5,
  });
  expect(onePass.calls).toBe((1 + 3 + 2) * (rows.search + rows.sealed));
});

it.each([
  'Here is an improved instruction:\n\n```\nName the depot.\n```\nI hope that helps.',
  "Sure! Here's the new instruction: Name the depot.",
])('takes a proposed instruction out of its chatter: %j', (reply) => {
  expect(readInstruction(reply)).toBe('Name the depot.');
});
