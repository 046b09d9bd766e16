import { describe, expect, it } from 'vitest';
import { defineDomain, grow, parseProtocol, run } from '../../src/entry/index.ts';
import { served } from '../model/support.ts';
import { cachingService, RATES } from '../support/caching-service.ts';
import { collect, tempStore } from '../support/parcels.ts';
import { reasoningService, SUMS, sums } from '../support/reasoning-service.ts';

const NEW_ROWS = sums(40, 10_000);

async function growOn(handler, name, spec = {}) {
  const { model, requests } = await served(handler, name);
  const domain = defineDomain({ ...SUMS, ...spec, dataset: { rows: sums(120) } });
  const shared = { domain, models: [model], prices: { [name]: RATES }, store: tempStore() };
  const grown = await grow({ ...shared, target: 0.8, student: false });
  const runNew = () => collect(run({ ...shared, protocol: parseProtocol(grown.text), input: NEW_ROWS }));
  return { grown, requests, runNew };
}

describe('reasoning', () => {
  it('is turned off where it adds nothing, after one batch of the usual call', async () => {
    const { grown, requests } = await growOn(reasoningService(0).handler, 'ollama:m');
    expect([grown.certificate.certified, grown.perTask.calls]).toEqual([true, 1]);
    expect(grown.text).toContain('reasoning none');
    expect(requests.filter((body) => body.reasoning_effort === 'low').length).toBeLessThan(40);
  });

  it('is kept for the rows that need it', async () => {
    const { handler, isHard, reasonedOn } = reasoningService(0.4);
    const { grown, runNew } = await growOn(handler, 'ollama:m');
    await runNew();
    const [hard, easy] = [true, false].map((kind) =>
      NEW_ROWS.map(({ n }) => Number(n)).filter((n) => isHard(n) === kind),
    );
    expect(grown.certificate.certified).toBe(true);
    expect(hard.filter((n) => reasonedOn.has(n)).length).toBeGreaterThan(0.7 * hard.length);
    expect(easy.filter((n) => reasonedOn.has(n))).toEqual([]);
  });

  it('is turned on for a model that reasons only when asked', async () => {
    const { handler } = reasoningService(1);
    const asked = (body) =>
      handler({ ...body, reasoning_effort: body.reasoning_effort === 'low' ? 'medium' : 'none' });
    const { grown } = await growOn(asked, 'ollama:m');
    expect([grown.certificate.certified, grown.text]).toEqual([
      true,
      expect.stringContaining('reasoning low'),
    ]);
  });
});

describe('with a prompt cache', () => {
  const RULES = 'Do as it says in the rules.\n'.repeat(120);
  const doubling = (prompt) => String(2 * Number(/(\d+)\s*$/.exec(prompt.replace(RULES, ''))[1]));

  it('adds examples to rules that are just too short to be cached, and states what new rows cost', async () => {
    const { handler, bill } = cachingService('anthropic', doubling);
    const { grown, runNew } = await growOn(handler, 'anthropic:m', {
      taskTemplate: RULES + SUMS.taskTemplate,
    });
    bill.usd = 0;
    await runNew();
    expect(grown.text).toMatch(/examples \d+ fixed/);
    expect(grown.perTask.usd).toBeLessThan(300 / 1e6);
    expect(grown.perTask.usd / (bill.usd / NEW_ROWS.length)).toBeCloseTo(1, 1);
  });

  it('says when the rules come after the row', async () => {
    const { handler } = cachingService('automatic', doubling);
    const { grown } = await growOn(handler, 'openai:m', { taskTemplate: `${SUMS.taskTemplate}\n${RULES}` });
    expect(grown.warnings).toContainEqual(expect.stringContaining("come after the row's fields"));
  });
});
