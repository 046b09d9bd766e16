import { expect, test } from 'vitest';
import { ProviderError } from '../../src/core/errors.ts';
import { createNurseryGrowTool } from '../../src/entry/nursery.ts';
import { adapterFromModel } from '../../src/entry/patterns.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { colourSpec, RULE, solver } from '../grow/proposer-support.ts';
import { fenced, protocolWith, resultOf } from './support.ts';

const spec = protocolWith(`${RULE}\n{{task}}`);
const calling = (...calls) => ({
  toolCalls: calls.map(([name, args = {}], id) => ({ id: `c${id}`, name, arguments: JSON.stringify(args) })),
});
const propose = ['nrs_propose', { spec }];
const run = (agentAdapter, options) =>
  resultOf(
    createNurseryGrowTool({
      domain: colourSpec({ rows: 70 }),
      model: solver(),
      agentAdapter,
      maxIterations: 1,
      ...options,
    }),
  );

test('the agent is offered the five tools, and may take a whole round itself', async () => {
  const steps = [['nrs_read'], propose, ['nrs_validate'], ['nrs_benchmark'], ['nrs_score']];
  const agent = scriptedModel([...steps.map((step) => calling(step)), 'No more ideas.']);
  const result = await run(adapterFromModel(agent), { maxIterations: 5, patience: 1 });
  expect(agent.requests[0].tools.map(({ name }) => name)).toEqual(steps.map(([name]) => name));
  const answers = agent.requests[4].messages.filter(({ role }) => role === 'tool');
  expect(answers.map(({ content }) => JSON.parse(content))).toMatchObject([
    { iteration: 0, bestSpec: expect.stringContaining('root =') },
    { stored: true },
    { valid: true },
    { results: [{ metrics: { p1: 1 } }] },
  ]);
  expect(result).toMatchObject({
    bestSpec: expect.stringContaining(RULE),
    stopReason: 'patience',
    warnings: [],
  });
  expect(result.history.map(({ improved }) => improved)).toEqual([true, false]);
});

test.each([
  ['then talks', [calling(propose), 'Done.']],
  ['then says nothing', [calling(propose), '']],
  ['for ever', () => calling(propose)],
  ['and scores twice', [calling(propose, ['nrs_score'], ['nrs_score'])]],
  ['in text, beside another call', [{ text: fenced(spec), ...calling(['nrs_read']) }, '']],
])('a proposal is scored once if the agent makes it %s', async (_, script) => {
  expect(await run(scriptedModel(script))).toMatchObject({
    bestSpec: expect.stringContaining(RULE),
    history: [{ improved: true, candidates: [{ valid: true }] }],
    warnings: [],
  });
});

test('the agent and the caller are told of a wrong call, and turns are bounded', async () => {
  let turn = 0;
  const agent = scriptedModel(() => calling(['nrs_prpose', { turn: turn++ }]));
  const { warnings, history } = await run(agent);
  expect(agent.requests[1].messages.at(-1).content).toContain('Did you mean `nrs_propose`');
  expect([agent.requests.length, history.length]).toEqual([9, 1]);
  expect(warnings[0]).toContain('call to nrs_prpose was not used');
});

test('a service that refuses tools is asked in text', async () => {
  const agent = scriptedModel(({ tools }) => {
    if (tools) throw new ProviderError('no tools here', { status: 400, retryable: false });
    return fenced(spec);
  });
  expect((await run(agent)).bestSpec).toContain(RULE);
});
