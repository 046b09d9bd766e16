import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pick, randomInteger, seededRandom } from '../../src/core/random.ts';
import { compileProtocol } from '../../src/engine/program.ts';
import { withConcurrency } from '../../src/model/limit.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { worstCaseCalls } from '../../src/protocol/bounds.ts';
import { checkProtocol } from '../../src/protocol/check.ts';
import { RUNS, tree } from '../protocol/support.ts';
import { action, asks, domainWith, protocolOf } from './support.ts';

const domain = domainWith();
const base = protocolOf('action a', [
  asks('a'),
  action('alias', 'task "{{ task }}"', 'flag check', 'on success: @answer = result'),
  asks('warm', 'temperature 0 then 1', 'weight 2'),
  asks('probed', 'confidence verbal', 'weight confidence'),
  asks('other', 'model "other"', 'flag spike 2'),
  action('review', 'task "Review {{result}} {{@answer}}"'),
  'ready (condition):\n when result != "y"',
]);
const protocols = tree(['a', 'alias', 'warm', 'probed', 'other', 'review'], 3, {
  until: fc.constant('result == "x"'),
  judge: fc.constant('other'),
}).map((root) => ({ ...base, root }));

/** Replies depend on the request and the draw number alone; `timing` seeds how long each one takes. */
async function play(protocol, { timing, concurrency = 99, trace = true }) {
  const delays = seededRandom(timing ?? 0);
  const draws = [];
  const modelOf = (name) => {
    const model = scriptedModel(
      async (request, { draw }) => {
        const id = JSON.stringify([name, request, draw]);
        draws.push(id);
        for (let ticks = timing === undefined ? 0 : randomInteger(delays, 0, 60); ticks > 0; ticks--)
          await null;
        const isJudging = /Proposed answer|Criterion/.test(id);
        return pick(
          seededRandom(id),
          isJudging
            ? ['0.3', '0.9', '2, 1', 'LEFT', 'RIGHT']
            : ['x', 'x', 'y', 'bad', '{"k": "long enough"}'],
        );
      },
      { name, price: { input: 0.1, output: 0.7 } },
    );
    return { ...model, call: withConcurrency(model.call, concurrency) };
  };
  const [main, other] = [modelOf('main'), modelOf('other')];
  const program = compileProtocol(protocol, { domain, trace, model: (name) => (name ? other : main) });
  return { result: await program({ key: 'k', fields: { text: 'why' } }), draws: draws.sort() };
}

test('timing and concurrency change nothing, no draw is used twice, and calls stay within their bound', async () => {
  await fc.assert(
    fc.asyncProperty(
      protocols,
      fc.nat(),
      fc.integer({ min: 1, max: 8 }),
      async (protocol, timing, concurrency) => {
        checkProtocol(protocol);
        const { result, draws } = await play(protocol, {});
        expect(await play(protocol, { timing, concurrency })).toEqual({ result, draws });
        expect(await play(protocol, { timing, trace: false })).toEqual({
          result: { ...result, steps: [] },
          draws,
        });
        expect(new Set(draws).size).toBe(draws.length);
        expect(result.cost.calls).toBe(draws.length);
        expect(draws.length).toBeLessThanOrEqual(worstCaseCalls(protocol));
      },
    ),
    RUNS,
  );
});

test('draws are numbered as if the branches ran in order', async () => {
  const same = tree(['a', 'alias', 'probed'], 3, {
    until: fc.constant('result == "x"'),
    judge: fc.constant('other'),
  });
  // With no critiques, these actions all make one request, so the trace must count 0, 1, 2, …
  const plain = (node) => ({
    ...node,
    critique: false,
    ...(node.children && { children: node.children.map(plain) }),
  });
  await fc.assert(
    fc.asyncProperty(same, fc.nat(), async (root, timing) => {
      const { result } = await play({ ...base, root: plain(root) }, { timing });
      const numbers = result.steps.flatMap(({ draw }) => draw ?? []);
      expect(numbers).toEqual([...numbers.keys()]);
    }),
    RUNS,
  );
});

test('a thousand branches that each make several calls all finish', async () => {
  const protocol = protocolOf(
    'vote(ahead: 1000, max: 1000, else: leader) { retry(max: 2) { action a check sound } }',
  );
  const { result, draws } = await play(protocol, { trace: false });
  expect(result.outcome).toBe('answered');
  expect(draws.length).toBeGreaterThan(500);
});
