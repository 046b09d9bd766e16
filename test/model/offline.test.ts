import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseProtocol, run } from '../../src/entry/index.ts';
import { scriptedModel, simulatedModel } from '../../src/entry/testing.ts';
import { costOfReply, withPrice } from '../../src/model/prices.ts';
import { resolveModel } from '../../src/model/resolve.ts';
import { quiz } from '../support/worlds.ts';
import { ask, failure } from './support.ts';

const folder = mkdtempSync(join(tmpdir(), 'recorded-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;

function recorded(content, seed = 0) {
  const path = join(folder, `${files++}.jsonl`);
  writeFileSync(path, content);
  return resolveModel(`recorded:${path}`, { seed });
}

const row = (id, draw = 0) => ({ instance: { key: `key ${id}`, id, fields: { n: 2 } }, draw });
const draws = (model, count, request = ask()) =>
  Promise.all(
    Array.from({ length: count }, async (_, draw) => (await model.call(request, row('7', draw))).text),
  );

describe('recorded', () => {
  const letters = JSON.stringify({ id: 7, samples: [...'abcdefgh'].map((text) => ({ text })) });

  test('gives each sample once, in an order and under an identity that the seed fixes', async () => {
    const [first, same, other] = await Promise.all(
      [1, 1, 2].map((seed) => recorded(`\uFEFF${letters}\r\n\n`, seed)),
    );
    const order = await draws(first, 8);
    expect(order.toSorted().join('')).toBe('abcdefgh');
    expect(await draws(same, 8)).toEqual(order);
    expect(await draws(other, 8)).not.toEqual(order);
    expect(same.identity).toBe(first.identity);
    expect(other.identity).not.toBe(first.identity);
    expect((await recorded(letters.replace('"h"', '"i"'), 1)).identity).not.toBe(first.identity);
    expect((await failure(first.call(ask(), row('7', 8)))).name).toBe('OutOfSamples');
  });

  test.each([
    ['', { tokens: 3, usd: 3, estimated: true }],
    [',"outputTokens":5', { tokens: 7, usd: 7, estimated: true }],
    [',"inputTokens":4,"outputTokens":5', { tokens: 9, usd: 9 }],
  ])('with the counts {%s} costs %j', async (counts, cost) => {
    const model = withPrice(await recorded(`{"id":7,"samples":[{"text":"a"${counts}}]}`), {
      input: 1e6,
      output: 1e6,
    });
    expect(costOfReply(model, ask(), await model.call(ask(), row('7')))).toEqual({ calls: 1, ...cost });
  });

  test('gives `confidence logprob` the confidence of its samples, and refuses to be probed', async () => {
    const samples = [{ text: 'a', confidence: 0.75, inputTokens: 9, cachedInputTokens: 4 }];
    const [sure, plain] = [await recorded(JSON.stringify({ id: 7, samples })), await recorded(letters)];
    expect([sure.hasConfidences, plain.hasConfidences]).toEqual([true, false]);
    expect((await sure.call(ask(), row('7'))).usage).toMatchObject({ inputTokens: 9, cachedTokens: 4 });
    const answerOf = async (model, mode, least) => {
      const protocol = parseProtocol(
        `--- ACTIONS ---\nask (action):\n task "{{q}}"\n confidence ${mode}\n flag confidence < ${least}\n--- TREE ---\nroot = action ask`,
      );
      const domain = quiz(1);
      for await (const { output } of run({
        protocol,
        domain,
        model,
        input: [{ id: 7, q: 'q' }],
        store: false,
      }))
        return output;
    };
    expect([await answerOf(sure, 'logprob', 0.7), await answerOf(sure, 'logprob', 0.8)]).toEqual(['a', null]);
    expect((await failure(answerOf(sure, 'verbal', 0))).remedy).toMatch(/confidence logprob/);
    expect((await failure(answerOf(plain, 'logprob', 0))).remedy).toBe('Remove `confidence`.');
  });

  test('cuts a sample that is longer than the cap', async () => {
    const model = await recorded('{"id":"7","samples":[{"text":"a","inputTokens":900,"outputTokens":300}]}');
    const usage = { inputTokens: 900, outputTokens: 100 };
    expect(await model.call(ask(), row('7'))).toEqual({ text: '', finish: 'length', usage });
    expect(model.worstCase(ask(), row('7'))).toEqual(usage);
    expect(await draws(model, 1, ask({ maxTokens: model.defaultMaxTokens }))).toEqual(['a']);
  });

  test.each([
    '{',
    '{"samples":[]}',
    '{"id":1}',
    '{"id":1,"samples":["a"]}',
    '{"id":1,"samples":[{"text":"a","outputTokens":-1}]}',
    '{"id":1,"samples":[{"text":"a","confidence":90}]}',
    '{"id":1,"samples":[{"text":"a","inputTokens":4,"cachedInputTokens":5}]}',
    '{"id":"7","samples":[]}',
  ])('names the line of %s', async (line) => {
    expect((await failure(recorded(`${letters}\n\n${line}`))).place).toMatch(/\.jsonl:3$/);
  });

  test('refuses a missing or empty file, and instances that it cannot match', async () => {
    const model = await recorded(letters);
    expect((await failure(resolveModel(`recorded:${folder}/none`))).message).toContain('no such file');
    expect((await failure(recorded(''))).message).toContain('no samples');
    expect((await failure(model.call(ask(), row(undefined)))).message).toContain('has none');
    expect((await failure(model.call(ask(), row('8')))).message).toContain('id `8`');
  });
});

test('a scripted model follows its list, keeps requests and says when the list ends', async () => {
  const model = scriptedModel(['a', { finish: 'length', usage: null }, new Error('boom')]);
  expect(await model.call(ask())).toEqual({
    text: 'a',
    finish: 'stop',
    usage: { inputTokens: 2, outputTokens: 1 },
  });
  expect(await model.call(ask())).toEqual({ text: '', finish: 'length', usage: null });
  await expect(model.call(ask())).rejects.toThrow('boom');
  await expect(model.call(ask())).rejects.toThrow('ends after 3');
  expect(model.requests).toHaveLength(4);
});

test('a simulated model has its accuracy, and is fixed by name, seed and prompt', async () => {
  const options = { answer: ({ n }) => String(n * 2), accuracy: 0.7 };
  const texts = await draws(simulatedModel(options), 4000);
  expect(texts.filter((text) => text === '4').length / 4000).toBeCloseTo(0.7, 1.5);
  const start = texts.slice(0, 50);
  expect(await draws(simulatedModel(options), 50)).toEqual(start);
  expect(await draws(simulatedModel({ ...options, seed: 1 }), 50)).not.toEqual(start);
  expect(await draws(simulatedModel({ ...options, name: 'b' }), 50)).not.toEqual(start);
  expect(await draws(simulatedModel(options), 50, ask({ messages: [] }))).not.toEqual(start);
  expect(() => simulatedModel({ ...options, accuracy: 70 })).toThrow('0 to 1');
});
