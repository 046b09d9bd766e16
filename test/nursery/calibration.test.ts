import { expect, test, vi } from 'vitest';
import { defineDomain } from '../../src/entry/index.ts';
import { createDomainFromSpec, createNurseryTool, growProtocol } from '../../src/entry/nursery.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { protocolWith, resultOf, SOLVE } from './support.ts';

const domain = {
  taskTemplate: 'Double {{n}}',
  instanceGenerator: (seed) => ({ n: seed, twice: 2 * seed }),
  verifier: { rules: [{ type: 'number', fieldRef: 'twice' }] },
};
const instances = createDomainFromSpec(domain).generateInstances(50, 42);
const rightOn = (from, to) =>
  instances.map(({ twice }, index) => `${index >= from && index < to ? twice : -1}`);

test('outputs are graded, and outrank what a candidate claims', () => {
  const result = growProtocol({
    domain,
    initialSpec: SOLVE,
    initialOutputs: rightOn(0, 30),
    candidates: [
      { id: 'boastful', spec: SOLVE, metrics: { p0: 0, p1: 1, c: 1 }, outputs: rightOn(0, 10) },
      { id: 'modest', spec: SOLVE, outputs: rightOn(2, 47) },
    ],
  });
  expect(result).toMatchObject({ evidence: 'measured', best: { id: 'modest', evidence: 'measured' } });
  expect(result.best.economics).toMatchObject({ p0: 0.6, predictedP1: 0.9, c: 17.5 / 21, gamma: 2.5 / 31 });
  expect(result.candidates.at(-1)).toMatchObject({ id: 'boastful', economics: { predictedP1: 0.2 } });
  expect(result.warnings).toEqual([expect.stringMatching(/would seal \d+ instances/)]);
});

test('a solver sees no key, no sealed row and no invalid candidate', async () => {
  const solver = vi.fn((_, { candidate, fields }) => (candidate.id === 'good' ? 2 * fields.n : 'unsure'));
  const candidates = [
    { id: 'bad', spec: SOLVE },
    { id: 'good', spec: SOLVE },
    { id: 'peeking', spec: protocolWith('{{twice}}') },
  ];
  const result = await resultOf(createNurseryTool({ domain, solver, instances: 20 }), { candidates });
  expect(result.candidates).toMatchObject([
    { id: 'good', evidence: 'measured', economics: { p0: 0.5, predictedP1: 1, validRate: 1 } },
    { id: 'bad', evidence: 'measured', economics: { predictedP1: 0, gamma: 1, validRate: 0 } },
    { id: 'peeking', valid: false },
  ]);
  expect(result.warnings).toEqual([expect.stringContaining('assumed accuracy of 0.5')]);
  const sealed = (await splitDomain(defineDomain(domain), {})).sealed.map(({ instance }) => instance.n);
  expect(solver).toHaveBeenCalledTimes(40);
  for (const [prompt, { fields }] of solver.mock.calls) {
    expect([prompt, Object.keys(fields)]).toEqual([`Double ${fields.n}`, ['n']]);
    expect(sealed).not.toContain(fields.n);
  }
});

test.each([domain, createDomainFromSpec(domain), defineDomain(domain)])(
  'given instances are graded by any kind of domain (%#), and a candidate with no outputs stays declared',
  (given) => {
    const candidates = [
      { spec: SOLVE, outputs: ['84', 86, null, '0'] },
      { id: 'plain', spec: SOLVE },
    ];
    const result = growProtocol({ domain: given, instances: instances.slice(0, 4), candidates });
    expect(result.candidates.find(({ evidence }) => evidence === 'measured').economics.predictedP1).toBe(0.5);
    expect([result.evidence, result.warnings.at(-1)]).toEqual([
      'declared',
      expect.stringMatching(/declared: plain/),
    ]);
  },
);

test('a domain that went unused is reported, with what to call instead', () => {
  expect(growProtocol({ domain, initialSpec: SOLVE })).toMatchObject({
    evidence: 'declared',
    warnings: [expect.stringMatching(/verifier was not run.*`outputs`.*`solver`.*createNurseryGrowTool/)],
  });
});

test.each([
  [{ instances, initialOutputs: ['84'] }, /^initial: outputs: .*each of the 50/],
  [{ solver: async () => 1 }, /^solver: it returned a promise/],
  [{ solver: () => 1, domain: undefined }, /^domain: there is none/],
  [{ solver: () => 1, domain: { ...domain, verifier: undefined } }, /no rule/],
  [{ solver: () => 1, domain: defineDomain(domain) }, /^instances: there are none/],
])('refuses mistake %#', (options, message) => {
  expect(() => growProtocol({ domain, initialSpec: SOLVE, ...options })).toThrow(message);
});
