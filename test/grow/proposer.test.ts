import { beforeAll, describe, expect, test, vi } from 'vitest';
import { ProviderError, StoppedError } from '../../src/core/errors.ts';
import { grow, planGrow } from '../../src/grow/grow.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { scratch } from '../support/cli.ts';
import { asksForTree, colours, hintIn, proposerOf, RULE, solver, textOf, tree } from './proposer-support.ts';

const domain = colours({ rows: 200 });
const settings = { domain, target: 0.9, maxCallsPerTask: 3, store: false };
const run = (options) => grow({ ...settings, models: [solver()], ...options });
const outcomeOf = ({ status, text, certificate, front }) => ({
  status,
  text,
  correct: certificate?.correct,
  front: front.map(({ outline, accuracy }) => [outline, accuracy]),
});
let alone;
beforeAll(async () => {
  alone = await run({});
});

describe('a proposer that reads only its prompt', () => {
  test('leads the search to a target that is out of reach without it, and a rerun is free', async () => {
    const options = { proposer: proposerOf(hintIn), store: scratch() };
    const result = await run(options);
    expect(alone.status).toBe('not_certified');
    expect(result.status).toBe('certified');
    expect(result.text).toContain(RULE);
    expect(result.proposals).toMatchObject([{ kind: 'instruction', fate: 'kept', rowsCopied: 0 }]);
    expect(result.explanation[0]).toMatch(/1 kept\. Stopped because a safe protocol exists/);

    const again = await run(options);
    expect(again.spent.calls).toBe(0);
    expect([outcomeOf(again), again.proposals]).toEqual([outcomeOf(result), result.proposals]);
  });

  test('still learns when the parent is 95% right', async () => {
    const result = await run({
      domain: colours({ rows: 500, period: 20 }),
      models: [solver({ period: 20 })],
      target: 0.97,
      proposer: proposerOf(hintIn),
    });
    expect(result.comparison[1].accuracy).toBeGreaterThan(0.93);
    expect(result.status).toBe('certified');
  });

  test('can decompose the task, after one repair from the checker', async () => {
    const steps = `think (action):\n task "Think: {{task}}"\n on success: @notes = result
      a (action):\n task "Given {{@notes}}, decide: {{task}}"\n on success: @answer = result`;
    const root = 'sequence { action think  action a }';
    const proposer = proposerOf((prompt) => {
      if (!asksForTree(prompt)) return 'Be careful.';
      const symbols = prompt.includes('there is no symbol `@notes`') ? '@notes : any = null' : '';
      return `Here it is:\n\`\`\`\n${tree(steps, root, symbols)}\`\`\`\nGood luck.`;
    });
    const result = await run({ proposer, models: [solver({ knows: (prompt) => /Given red/.test(prompt) })] });
    expect(result.status).toBe('certified');
    expect(result.perTask.calls).toBe(2);
    expect(result.proposals).toContainEqual(
      expect.objectContaining({ kind: 'tree', fate: 'kept', repaired: true }),
    );
  });

  test('is not asked when the plain call is already safe', async () => {
    const proposer = proposerOf(hintIn);
    const { explanation } = await run({ proposer, models: [solver({ knows: () => true })], target: 0.8 });
    expect(explanation[0]).toContain('a safe protocol exists');
    expect(proposer.requests).toEqual([]);
  });
});

describe('no progress guard', () => {
  const plain = tree(
    'same (action):\n task "{{task}}"\n temperature 0\n on success: @answer = result',
    'action same',
  );
  const fail = () => {
    throw new ProviderError('too long', { retryable: false });
  };
  test.each([
    ['junk', () => '}{ %%% ???', 'it says nothing'],
    ['idle words', () => 'Lorem ipsum dolor.', 'expected a heading'],
    ['duplicates', (prompt) => (asksForTree(prompt) ? plain : 'Be careful.'), 'It was tried before'],
    ['cut-off reasoning', () => ({ text: '<think>Let me', finish: 'length' }), 'cut off'],
    ['a cut-off text that would have helped', () => ({ text: RULE, finish: 'length' }), 'cut off'],
    ['a hint that stays in its reasoning', () => `<think>${RULE}</think>`, 'it says nothing'],
    ['errors', fail, 'The call failed'],
  ])('%s: it ends with the reason, and the result is as with no proposer', async (_, reply, reason) => {
    const proposer = proposerOf(reply);
    const result = await run({ proposer });
    expect(proposer.requests.length).toBeLessThanOrEqual(10);
    expect(result.explanation.filter((line) => line.includes('no progress'))).toHaveLength(2);
    expect(result.explanation.join(' ')).toContain(reason);
    expect(outcomeOf(result)).toEqual(outcomeOf(alone));
  });
});

describe('memorising', () => {
  test('only training rows reach the proposer, and a prompt that quotes them is flagged', async () => {
    const proposer = proposerOf((prompt) => `These are blue: ${prompt.match(/mark\w+/g).join(', ')}`);
    const result = await run({ proposer });
    const { training } = await splitDomain(domain, {});
    const seen = new Set(proposer.requests.flatMap((request) => textOf(request).match(/mark\d\w+/g) ?? []));
    expect(seen.size).toBeGreaterThan(4);
    expect(training.map(({ task }) => task.fields.text)).toEqual(expect.arrayContaining([...seen]));
    expect(result.warnings.join(' ')).toMatch(/copies text from \d training rows/);
    expect(result.proposals[0].rowsCopied).toBeGreaterThan(0);
  });
});

describe('spending', () => {
  test("the proposer's calls are billed, even when cut off, and stay under the estimate", async () => {
    const model = solver();
    const counted = { ...model, call: vi.fn(model.call) };
    const proposer = proposerOf(() => ({ text: 'Let me', finish: 'length' }));
    const { spent } = await run({ proposer, models: [counted] });
    expect(spent.calls).toBe(counted.call.mock.calls.length + proposer.requests.length);

    const plan = (options) => planGrow({ ...settings, models: [model], ...options });
    const [without, { most }] = [await plan({}), await plan({ proposer })];
    expect(most.calls).toBeGreaterThan(without.most.calls);
    expect(most.tokens).toBeGreaterThan(spent.tokens);
  });

  test('a stopped search lists the proposals that it had judged', async () => {
    const proposer = proposerOf(() => {
      if (proposer.requests.length > 2) throw new StoppedError('outage', 'The service is down.');
      return '???';
    });
    expect(await run({ proposer })).toMatchObject({ status: 'stopped', proposals: [{ fate: 'refused' }] });
  });

  test('a dollar budget refuses a proposer of unknown price', async () => {
    const models = [solver({ price: { input: 1, output: 1 } })];
    await expect(run({ models, proposer: proposerOf(hintIn), budget: { usd: 1 } })).rejects.toThrow(
      /proposer/,
    );
  });
});
