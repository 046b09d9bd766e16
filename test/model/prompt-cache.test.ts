import { describe, expect, it } from 'vitest';
import { evaluate, parseProtocol, run } from '../../src/entry/index.ts';
import { steadyUsage } from '../../src/model/prompt-cache.ts';
import { cachingService, RATES } from '../support/caching-service.ts';
import {
  collect,
  depotOf,
  domainOf,
  parcels,
  protocolOf,
  protocolText,
  tempStore,
} from '../support/parcels.ts';
import { ask, served } from './support.ts';

const RULES = 'Send each one to its own depot.\n'.repeat(200);
const NAMES = {
  automatic: 'openai:gpt-5.5',
  breakpoints: 'openai:gpt-5.6',
  anthropic: 'anthropic:claude-sonnet-4-5',
};
const long = (rows, words) => rows.map((row) => ({ ...row, text: `${row.text}${' heavy'.repeat(words)}` }));

async function world(kind, { rules = RULES, words = 200 } = {}) {
  const { handler, bill } = cachingService(kind, depotOf);
  const { model, requests } = await served(handler, NAMES[kind]);
  const domain = domainOf(long(parcels(40), words), { taskTemplate: `${rules}Which depot takes {{text}}` });
  const options = { domain, model, prices: { [model.name]: RATES }, store: tempStore() };
  return {
    bill,
    requests,
    stated: async (protocol, more = {}) => (await evaluate({ ...options, protocol, ...more })).perTask.usd,
    async billedForNewRows(protocol) {
      const before = bill.usd;
      await collect(run({ ...options, protocol, input: long(parcels(10, 1000), words) }));
      return (bill.usd - before) / 10;
    },
  };
}

describe.each(['automatic', 'breakpoints', 'anthropic'])('with a cache that is %s', (kind) => {
  it.each([
    ['shared rules', {}],
    ['long rows that share nothing', { rules: '', words: 1500 }],
    ['rules too short to cache, and long rows', { rules: RULES.slice(0, 3200), words: 600 }],
  ])('states what a new row costs, and no discount from its own repeats: %s', async (_, shape) => {
    const { stated, billedForNewRows } = await world(kind, shape);
    await stated(protocolOf('action ask', 'temperature 0'));
    const again = protocolOf('action ask', 'temperature 1');
    expect((await stated(again)) / (await billedForNewRows(again))).toBeCloseTo(1, 2);
  });

  it.each([
    ['shared rules', {}],
    ['long rows that share nothing', { rules: '', words: 1500 }],
  ])("does so for a judge's calls too: %s", async (_, shape) => {
    const { stated, billedForNewRows, bill } = await world(kind, shape);
    const probing = protocolOf('action ask', 'confidence ptrue');
    await stated(probing);
    const again = await stated(probing, { fresh: true });
    expect(again / (await billedForNewRows(probing))).toBeCloseTo(1, 2);
    expect(bill.writes).toBeLessThanOrEqual(2);
  });
});

it.each(['breakpoints', 'anthropic'])('writes shared rules to a %s cache once, and no row', async (kind) => {
  const { stated, bill } = await world(kind);
  expect(await stated(protocolOf())).toBeCloseTo((1400 * 0.1 + 204 + 4) / 1e6, 9);
  expect(bill.writes).toBe(1);
});

it('prices the first row as if it had found an automatic cache warm', async () => {
  const { stated, billedForNewRows } = await world('automatic');
  expect(await stated(protocolOf())).toBeCloseTo(await billedForNewRows(protocolOf()), 9);
});

it("counts the discount on an answer's own later draws, which production has too", async () => {
  const { stated, billedForNewRows } = await world('automatic', { rules: '', words: 1500 });
  const twice = protocolOf('sequence { action ask action ask }');
  const cost = await stated(twice);
  expect(cost / (await billedForNewRows(twice))).toBeCloseTo(1, 2);
  expect(cost).toBeLessThan(1800 / 1e6);
});

it.each([
  ['fixed', 'user assistant user assistant+ user'],
  ['nearest', 'user+ assistant user assistant user'],
])('marks the end of what rows share, with %s examples', async (pick, expected) => {
  const { stated, requests } = await world('anthropic');
  const examples = parcels(2, 500).map(({ text, depot }) =>
    JSON.stringify({ input: { text }, answer: depot }),
  );
  const text = `${protocolText('action ask', `examples 2 ${pick}`)}--- EXAMPLES ---\n${examples.join('\n')}\n`;
  await stated(parseProtocol(text), { instances: 4 });
  const marks = requests[0].messages.map(({ role, content }) => role + (content[0].cache_control ? '+' : ''));
  expect(marks.join(' ')).toBe(expected);
});

it('sends a short prompt as it always has, and goes on without marks that are refused', async () => {
  const { model, requests } = await served(
    (body) =>
      body.prompt_cache_options
        ? { status: 400, text: "Unknown parameter: 'prompt_cache_options'." }
        : 'north',
    NAMES.breakpoints,
  );
  for (const rules of ['', RULES]) {
    const domain = domainOf(parcels(1), { taskTemplate: `${rules}{{text}}` });
    expect(
      await collect(run({ domain, model, protocol: protocolOf(), input: parcels(1), store: false })),
    ).toMatchObject([{ output: 'north' }]);
  }
  expect(requests.map(({ messages }) => typeof messages[0].content)).toEqual(['string', 'object', 'string']);
});

it.each([
  [NAMES.anthropic, 'anthropic'],
  ['openrouter:anthropic/claude-sonnet-4.5', 'automatic'],
])('sends %s no block of spaces alone, which it would refuse', async (name, kind) => {
  const { model, requests } = await served(cachingService(kind, () => 'north').handler, name);
  for (const taskTemplate of ['\n{{text}}', '{{text}}']) {
    const domain = domainOf(parcels(1), { system: RULES, taskTemplate });
    await collect(run({ domain, model, protocol: protocolOf(), input: parcels(1), store: false }));
  }
  await model.call(ask({ messages: [{ role: 'user', content: `${RULES} ` }] }), { shared: RULES.length });
  for (const { system = [], messages } of requests) {
    const blocks = [system, ...messages.map(({ content }) => content)].flat();
    expect(blocks.filter((block) => !(block.text ?? block).trim())).toEqual([]);
    expect(blocks.filter((block) => block.cache_control)).toHaveLength(1);
  }
  expect(requests).toHaveLength(3);
});

it.each([
  [2000, 1920, 1536],
  [1000, 960, 768],
])(
  'estimates, and says so, where only a repeat of %i tokens was seen',
  (inputTokens, repeated, cachedTokens) => {
    const request = ask({ messages: [{ role: 'user', content: 'x'.repeat(4 * inputTokens) }] });
    const usage = { inputTokens, outputTokens: 1, cachedTokens: repeated };
    expect(steadyUsage(request, 0.8 * 4 * inputTokens, usage)).toMatchObject({
      cachedTokens,
      estimated: true,
    });
  },
);

it("counts the discount on a judge's later comparisons of one row", async () => {
  let turn = 0;
  const answer = (prompt) => (prompt.includes('Criterion') ? '<winner>left</winner>' : `depot ${turn++ % 3}`);
  const { handler, bill } = cachingService('automatic', answer);
  const { model, requests } = await served(handler, NAMES.automatic);
  const input = long(parcels(1), 1500);
  const protocol = protocolOf('best(of: 3, by: tournament) { action ask }');
  const options = { domain: domainOf(input), model, prices: { [model.name]: RATES }, store: false };
  const [{ usage }] = await collect(run({ ...options, protocol, input }));
  // Three answers and the first comparison in both orders start together. Only the second comparison follows a reply.
  expect([requests.length, Math.round((usage.usd * 1e6) / 1500)]).toEqual([7, 5]);
  expect(bill.usd).toBeLessThan(usage.usd);
});
