import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { runChain } from '../../src/operations/chain.ts';
import { openStore } from '../../src/store/store.ts';
import { espalier, scratch } from '../support/cli.ts';
import { domainWith, protocolOf } from './support.ts';

/** Counts up to `to`. `want` is the hidden key. */
const counting = defineDomain({
  type: 'chain',
  taskTemplate: 'After {{n}}?',
  verifier: { rules: [{ type: 'equals', fieldRef: 'want' }] },
  chain: {
    start: ({ to }) => ({ n: 0, want: 1, to }),
    next(state, output) {
      const n = Number(output);
      if (Number.isNaN(n)) throw new Error('no number');
      return n >= state.to ? null : { ...state, n, want: n + 1 };
    },
  },
});

const rightly = (_, { instance }) => String(instance.fields.n + 1);
const chain = (script, to, options = {}) =>
  runChain({
    protocol: protocolOf('vote(max: 3) { action a }'),
    domain: counting,
    model: scriptedModel(script),
    start: { to },
    store: false,
    ...options,
  });

function drawsIn(folder) {
  const store = openStore(folder);
  const counts = store.get('SELECT (SELECT count(*) FROM journal), (SELECT count(*) FROM draws)');
  store.close();
  return counts;
}

test('a wrong step is counted and followed, and the key is never shown', async () => {
  const seen = [];
  const result = await chain((_, { instance }) => {
    seen.push(instance.fields);
    return String(instance.fields.n === 1 ? 3 : instance.fields.n + 1);
  }, 4);
  expect(result).toMatchObject({ complete: true, steps: 3, errors: 1, evidence: 'simulated' });
  expect(seen).toEqual([0, 0, 1, 1, 3, 3].map((n) => ({ n })));
});

test('a state that comes round again gets new draws', async () => {
  expect(await chain(['0', '0', '1', '1'], 1)).toMatchObject({
    complete: true,
    steps: 2,
    spent: { calls: 4 },
  });
});

test.each([
  [['1', '1', '2', '3'], 'abstained'],
  [['1', '1', 'two', 'two'], 'verifier_error'],
])('%j leaves the chain stuck as %s', async (replies, outcome) => {
  expect(await chain(replies, 9)).toMatchObject({ outcome, complete: false, steps: 1, state: { n: 1 } });
});

test('after a stop only the draws since the checkpoint are kept, and none is paid twice', async () => {
  const store = scratch();
  await expect(chain(rightly, 1020, { store, budget: { calls: 2011 } })).rejects.toMatchObject({
    reason: 'budget',
  });
  expect(drawsIn(store)).toEqual([11, 0]);
  expect(await chain(rightly, 1020, { store, steps: 1010 })).toMatchObject({
    complete: false,
    spent: { calls: 9 },
  });
  expect(await chain(rightly, 1020, { store })).toMatchObject({
    complete: true,
    usage: { calls: 2040 },
    spent: { calls: 20 },
  });
  expect(drawsIn(store)).toEqual([0, 0]);
  expect(await chain(rightly, 1020, { store })).toMatchObject({ complete: true, spent: { calls: 0 } });
  expect(await chain(rightly, 3, { store })).toMatchObject({ steps: 3, spent: { calls: 6 } });
});

test('bad options are refused', async () => {
  await expect(chain(rightly, 3, { steps: -1 })).rejects.toThrow(/^steps: /);
  await expect(chain(rightly, 3, { domain: domainWith() })).rejects.toThrow('is no chain');
});

test('the documented chain runs, and after kill -9 pays again only for the calls in flight', async () => {
  const page = readFileSync('docs/chains.md', 'utf8');
  const cwd = scratch({
    'collatz.mjs': /```js\n(.*?)```/s.exec(page)[1],
    'step.bt': /```bt\n(.*?)```/s.exec(page)[1],
    'model.mjs': `let calls = 0;
      export const model = { name: 'exact', source: 'simulated', async call(_, { instance: { fields: { n } } }) {
        await new Promise((resolve) => setTimeout(resolve, 1));
        if (++calls === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL');
        return { text: String(n % 2 ? 3 * n + 1 : n / 2), finish: 'stop', usage: null };
      } };`,
  });
  const args = 'run step.bt --domain collatz.mjs --start n=27 --model exact --models-from model.mjs'.split(
    ' ',
  );
  const killed = await espalier(args, { cwd, env: { KILL_AT: String(3 * 40 + 1) } });
  expect(killed.signal ?? killed.stderr).toBe('SIGKILL');
  expect(drawsIn(join(cwd, '.espalier'))).toEqual([3 * 40, 0]);
  const { exitCode, stdout } = await espalier([...args, '--json'], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({
    complete: true,
    steps: 111,
    errors: 0,
    usage: { calls: 333 },
    spent: { calls: 213 },
  });
  expect(exitCode).toBe(0);
});
