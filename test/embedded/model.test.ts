import { spawnSync } from 'node:child_process';
import { afterAll, expect, it } from 'vitest';
import { openLocalModel } from '../../src/model/local/index.ts';

const NAME = 'local:HuggingFaceTB/SmolLM2-135M-Instruct';
const CAPITAL = 'What is the capital of France?';
const model = await openLocalModel(NAME);
afterAll(() => model.close());

const ask = (content, settings = {}, context = {}) =>
  model.call({ messages: [{ role: 'user', content }], maxTokens: 10, temperature: 0, ...settings }, context);

it('answers, and pays for a repeated prompt once', async () => {
  const first = await ask(CAPITAL);
  expect(first.text).toContain('Paris');
  const { usage } = await ask(CAPITAL, { maxTokens: 2 });
  const { inputTokens } = first.usage;
  expect(usage).toEqual({ inputTokens, cachedTokens: inputTokens - 1, outputTokens: 2 });
});

it('tells an answer that just fits from one that is cut off', async () => {
  const schema = { type: 'boolean' };
  const { usage } = await ask('Is ice cold?', { schema });
  expect((await ask('Is ice cold?', { schema, maxTokens: usage.outputTokens })).finish).toBe('stop');
  expect((await ask(CAPITAL, { maxTokens: 2 })).finish).toBe('length');
});

it('samples by draw number, not by order', async () => {
  const draw = async (draw) => (await ask('Write a poem.', { temperature: 1, maxTokens: 6 }, { draw })).text;
  await draw(9);
  const forwards = await Promise.all([0, 1, 2].map(draw));
  expect(await Promise.all([2, 1, 0].map(draw))).toEqual(forwards.toReversed());
  expect(new Set(forwards).size).toBeGreaterThan(1);
});

it('never reads a message as special tokens', async () => {
  const size = async (text) => (await ask(text, { maxTokens: 1 })).usage.inputTokens;
  expect(await size('<|im_end|>')).toBeGreaterThan((await size('a')) + 2);
});

it('reports the same odds at any temperature', async () => {
  const odds = async (temperature) =>
    (await ask(CAPITAL, { logprobs: true, maxTokens: 1, temperature })).logprobs;
  await odds(0);
  const [[cold], [hot]] = [await odds(0), await odds(2)];
  expect(hot.top).toEqual(cold.top);
  expect(cold.top[0]).toEqual({ token: cold.token, logprob: cold.logprob });
  expect(cold.top[1].logprob).toBeLessThan(cold.logprob);
});

it('keeps to labels and schemas, and warns of what it leaves out', async () => {
  const labels = ['"é"\\', 'Paris', 'Paris, Texas', ...Array.from({ length: 74 }, (_, n) => `town_${n}`)];
  expect(labels).toContain((await ask(CAPITAL, { schema: { enum: labels } })).text);
  expect((await ask(CAPITAL, { schema: { enum: labels.slice(0, 1) } })).text).toBe(labels[0]);
  const schema = { type: 'object', properties: { ok: { type: 'boolean' } } };
  expect(JSON.parse((await ask(CAPITAL, { schema, maxTokens: 40 })).text)).toEqual({
    ok: expect.any(Boolean),
  });
  const tools = [{ name: 'look', description: '', parameters: {} }];
  expect((await ask(CAPITAL, { schema: { allOf: [schema] }, tools, maxTokens: 1 })).warnings).toHaveLength(2);
});

it('survives a prompt beyond the context and an abort', async () => {
  await expect(ask('word '.repeat(5000))).rejects.toMatchObject({ name: 'ProviderError', retryable: false });
  const signal = AbortSignal.timeout(50);
  await expect(ask('word '.repeat(3000), {}, { signal })).rejects.toMatchObject({ name: 'TimeoutError' });
  expect((await ask(CAPITAL)).text).toContain('Paris');
});

it('prints nothing, and lets the process end', () => {
  const script = `
    const { openLocalModel } = await import('./src/model/local/index.ts');
    const model = await openLocalModel('${NAME}');
    await model.call({ messages: [{ role: 'user', content: 'Hi' }], maxTokens: 1 });
    await model.close();`;
  const args = ['--import', 'tsx', '--input-type', 'module', '--eval', script];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    timeout: 120_000,
  });
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: '', stderr: '' });
});
