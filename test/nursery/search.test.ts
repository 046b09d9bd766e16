// What the grow tool gets from the one search: students and claims.
import { expect, test } from 'vitest';
import { evaluate, parseProtocol } from '../../src/entry/index.ts';
import { createNurseryGrowTool } from '../../src/entry/nursery.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { colourSpec, RULE, solver, textOf } from '../grow/proposer-support.ts';
import { messageDomain, messages, oracle } from '../support/messages.ts';
import { protocolWith, resultOf } from './support.ts';

async function grown(vague, options) {
  const rows = messages(400, { vague });
  const [domain, model] = [messageDomain(rows), oracle(rows)];
  const tool = createNurseryGrowTool({ domain, model, target: 0.9, maxIterations: 2, ...options });
  const result = await resultOf(tool);
  const protocol = parseProtocol(result.bestSpec);
  const sealed = await evaluate({ protocol, domain, model, store: false, split: 'sealed' });
  return { tool, result, sealed };
}

test('a student that is as good as the model wins, and makes no call', async () => {
  const { result, sealed, tool } = await grown(0);
  expect(result.best.economics).toMatchObject({ predictedP1: 1, tokens: 0, validRate: 1 });
  expect([sealed.perTask.calls, sealed.accuracy]).toEqual([0, 1]);
  await resultOf(tool.tools.nrs_propose, { spec: protocolWith('Think. {{task}}') });
  expect(await resultOf(tool.tools.nrs_score)).toMatchObject({ scored: true, improved: true });
  expect(parseProtocol(tool.getBestSpec()).student).toBeDefined();
  await tool.close();
});

test('a student hands over what it cannot know, and may lose accuracy only `within` a limit', async () => {
  const { result, sealed } = await grown(0.3, { initialSpec: protocolWith('{{task}}'), within: 0.1 });
  expect(result.claims).toMatchObject([{ name: 'within', met: true }]);
  expect(sealed.perTask.calls).toBeGreaterThan(0.1);
  expect(sealed.perTask.calls).toBeLessThan(0.6);
  expect(sealed.accuracy).toBeGreaterThan(0.95);
  expect(Math.abs(result.best.economics.predictedP1 - sealed.accuracy)).toBeLessThan(0.05);
  expect((await grown(0.3)).result.best.economics.predictedP1).toBe(1);
});

test('`student: false` leaves every answer to the model', async () => {
  expect((await grown(0, { student: false })).sealed.perTask.calls).toBeGreaterThanOrEqual(1);
});

test('a protocol that meets a claim beats a more accurate one that does not', async () => {
  const domain = colourSpec({ rows: 400, period: 4 });
  const model = scriptedModel((request, { instance }) =>
    textOf(request).includes('Be wary') && instance.fields.n % 4 !== 1 ? 'blue' : 'red',
  );
  const options = {
    domain,
    model,
    student: false,
    maxIterations: 1,
    seeds: [protocolWith('Be wary. {{task}}')],
  };
  expect(await resultOf(createNurseryGrowTool(options))).toMatchObject({
    bestSpec: expect.not.stringContaining('Be wary'),
    claims: [],
  });
  expect(await resultOf(createNurseryGrowTool({ ...options, recall: { blue: 0.8 } }))).toMatchObject({
    bestSpec: expect.stringContaining('Be wary'),
    claims: [{ statement: expect.stringContaining('blue'), met: true }],
  });
});

test('a claim that no protocol meets is reported, and a wrong one is refused', async () => {
  const options = { domain: colourSpec({ rows: 200 }), model: solver(), maxIterations: 1 };
  const { claims, bestSpec } = await resultOf(createNurseryGrowTool({ ...options, recall: { blue: 0.8 } }));
  expect([claims, bestSpec.includes(RULE)]).toMatchObject([
    [{ met: false, finding: expect.stringMatching(/^0 of/) }],
    false,
  ]);
  for (const wrong of [{ recall: 0.8 }, { precision: { blue: 80 } }, { student: 'no' }, { within: 0.1 }]) {
    expect(await resultOf(createNurseryGrowTool({ ...options, ...wrong }))).toEqual({
      success: false,
      error: expect.stringContaining(Object.keys(wrong)[0]),
    });
  }
});
