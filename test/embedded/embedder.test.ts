import { afterAll, expect, it } from 'vitest';
import { Session } from '../../src/session/session.ts';

const EXPORTED = 'local:Xenova/all-MiniLM-L6-v2';
const TEXTS = ['I lost my card', 'My bank card has gone missing', 'What is the capital of Peru?'];
const session = new Session({ store: false });
afterAll(() => session.close());

const cosine = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);

async function vectorsOf(name, texts) {
  const { embed } = await session.liveEmbedder(name);
  return Promise.all(texts.map(async (text) => (await embed(text)).vector));
}

it('puts texts of one meaning together, whatever else is embedded with them', async () => {
  const [lost, missing, peru] = await vectorsOf(EXPORTED, TEXTS);
  expect(lost).toHaveLength(384);
  expect(cosine(lost, missing)).toBeGreaterThan(0.6);
  expect(cosine(lost, peru)).toBeLessThan(0.2);
  expect(await vectorsOf(EXPORTED, [TEXTS[0]])).toEqual([lost]);
});

it("gives the original repository the vectors of another maker's export, and cuts at its own limit", async () => {
  const name = 'local:sentence-transformers/all-MiniLM-L6-v2';
  const [original, exported] = [await vectorsOf(name, TEXTS), await vectorsOf(`${EXPORTED}:fp32`, TEXTS)];
  for (const [at, vector] of original.entries()) expect(cosine(vector, exported[at])).toBeCloseTo(1, 5);
  await vectorsOf(name, ['card '.repeat(100_000)]);
  expect([...session.warnings]).toEqual([expect.stringMatching(/first 256 tokens/)]);
});
