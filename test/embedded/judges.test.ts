import { afterAll, beforeAll, expect, it } from 'vitest';
import { z } from 'zod';
import {
  adapterFromModel,
  callTool,
  comparePair,
  createConfidenceProbePattern,
  probeConfidence,
  rankItems,
} from '../../src/entry/patterns.ts';
import { createLlmRole } from '../../src/entry/roles.ts';
import { resolveModel } from '../../src/model/resolve.ts';
import { judgeAnswer } from '../../src/patterns/grade.ts';

// These check that a real model's replies can be read, not that it judges well.
const question = 'What is the capital of France?';
let model;

beforeAll(async () => {
  model = await resolveModel('local:HuggingFaceTB/SmolLM2-360M-Instruct');
});
afterAll(() => model.close());

it.each(['ptrue', 'psufficient'])('reads %s from logprobs, through frames', async (mode) => {
  const probe = createConfidenceProbePattern(adapterFromModel(model));
  const { confidence } = await callTool(probe, { question, answer: 'Paris', mode });
  // From text alone it would be exactly 0 or 1.
  expect(confidence).toBeGreaterThan(0);
  expect(confidence).toBeLessThan(1);
});

it('reads a stated confidence', async () => {
  const { confidence } = await probeConfidence(model.call, { question, answer: 'Paris', mode: 'verbal' });
  expect(confidence).toBeTypeOf('number');
});

it('reads a ranking, a comparison and a grade', async () => {
  const items = ['Banana', 'Paris', 'Lyon'].map((text) => ({ text }));
  const { orderedIds } = await rankItems(model.call, { items, criterion: question });
  expect(orderedIds.toSorted()).toEqual(['1', '2', '3']);
  const pair = { left: 'Banana', right: 'Paris', criterion: question };
  const { winner } = await comparePair(model.call, pair, { verdictOnly: true, bothOrders: true });
  expect(['left', 'right', 'tie']).toContain(winner);
  const input = { task: question, answer: 'Paris', criterion: 'The answer is correct.' };
  expect((await judgeAnswer(model.call, input, { maxTokens: 8 })).passed).toBe(true);
});

it('runs the LLM role, and extracts with no tool calls', async () => {
  const role = createLlmRole({
    provider: model,
    prompt: async () => [{ role: 'user', content: question }],
    extract: { provider: model, schema: z.object({ city: z.string() }) },
  });
  expect(await role({ threadId: 't' })).toEqual({
    content: expect.stringContaining('Paris'),
    meta: { city: 'Paris' },
  });
});
