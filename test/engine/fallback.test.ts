import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError, ProviderError, StoppedError } from '../../src/core/errors.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { certify, evaluate } from '../../src/operations/evaluate.ts';
import { openProtocol } from '../../src/operations/open.ts';
import { run } from '../../src/operations/run.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { printProtocol } from '../../src/protocol/print.ts';
import { scratch } from '../support/cli.ts';
import { asks, domainWith, protocolOf } from './support.ts';

const BUSY = new ProviderError('busy: private', { retryable: true, status: 503 });
const REFUSED = new ProviderError('refused', { retryable: false, status: 400 });
const hangs = () => new Promise(() => {});
const says = (text) => () => ({ text, usage: { inputTokens: 3, outputTokens: 1 } });
const throws = (error) => () => Promise.reject(error);

/** A protocol whose actions `a`, `b` and `c` ask the models of those names. */
function setUp(root, scripts, settingsOfA = []) {
  const models = Object.entries(scripts).map(([name, script]) => scriptedModel(script, { name }));
  const actions = models.map(({ name }) =>
    asks(name, `model "${name}"`, ...(name === 'a' ? settingsOfA : [])),
  );
  const warnings = [];
  const options = {
    protocol: protocolOf(root, actions),
    domain: domainWith(),
    models,
    concurrency: 20,
    store: false,
    onWarning: (warning) => warnings.push(warning),
  };
  async function rows(more) {
    const all = [];
    for await (const row of run({ ...options, input: [{ text: 'why' }], ...more })) all.push(row);
    return all;
  }
  return { options, rows, warnings, calls: () => models.map(({ requests }) => requests.length) };
}

test.each([
  ['failed with HTTP 503', '', throws(BUSY), []],
  ['is out of credit or quota', '', throws(new StoppedError('quota', 'private')), []],
  ['timed out', '', hangs, ['timeout 20ms']],
  ['missed the deadline of 20ms', '(deadline: 20ms)', hangs, []],
])('a model that %s is asked once, and the next answer is marked', async (lapse, options, a, settings) => {
  const root = `fallback${options} { action a  action b }`;
  const { rows, calls, warnings } = setUp(root, { a, b: says('yes') }, settings);
  expect(await rows()).toMatchObject([
    { outcome: 'answered', output: 'yes', by: 'b', fallback: `a ${lapse}.`, usage: { calls: 2 } },
  ]);
  expect(calls()).toEqual([1, 1]);
  expect(warnings).toEqual([expect.stringContaining(`a ${lapse}.`)]);
});

test.each([{}, { tokens: 100_000 }])(
  'a lost call costs its row what it costs the budget %o',
  async (budget) => {
    const { options } = setUp('fallback(deadline: 20ms) { action a  action b }', {
      a: hangs,
      b: says('yes'),
    });
    const rows = run({ ...options, budget, input: [{ text: 'why' }] });
    const [{ value: row }, { value: spent }] = [await rows.next(), await rows.next()];
    expect(row.usage).toEqual(spent);
    expect(spent).toMatchObject({ calls: 2, estimated: true });
  },
);

test('an answer or a failure of the first child is final, and not marked', async () => {
  const root = 'fallback(deadline: 1m) { sequence { action a  check sound }  action b }';
  const { rows, calls } = setUp(root, { a: ['yes', 'bad'], b: says('no') });
  const both = [...(await rows()), ...(await rows())];
  expect(both).toMatchObject([{ output: 'yes' }, { outcome: 'abstained', reason: 'Not that one.' }]);
  expect(both.filter((row) => 'fallback' in row)).toEqual([]);
  expect(calls()).toEqual([2, 0]);
});

test('what a child assigned before its fault is dropped, and the last child is retried', async () => {
  const root = 'fallback { sequence { action a  vote(max: 2) { action b } }  action c }';
  const scripts = { a: says('draft'), b: throws(BUSY), c: [BUSY, 'yes'] };
  const { rows } = setUp(root, scripts, ['on success: @answer = result']);
  expect(await rows()).toMatchObject([{ output: 'yes', by: 'c', usage: { calls: 5 } }]);
});

test('an outer deadline ends an inner fallback, and the last resort may be to abstain', async () => {
  const root = 'fallback(deadline: 20ms) { fallback { action a  action b }  action c  abstain }';
  const { rows, calls } = setUp(root, { a: hangs, b: says('no'), c: throws(BUSY) });
  expect(await rows()).toMatchObject([
    { outcome: 'abstained', fallback: expect.stringContaining('deadline') },
  ]);
  expect(calls()).toEqual([1, 0, 1]);
});

test('a spent budget, a wrong key and an abort are no reasons to fall back', async () => {
  const stop = new AbortController();
  for (const [a, more, error] of [
    [says('yes'), { budget: { calls: 0 } }, { reason: 'budget' }],
    [throws(new InputError('a', 'wrong key', 'Set it.')), {}, { name: 'InputError' }],
    [() => hangs(stop.abort()), { signal: stop.signal }, { name: 'AbortError' }],
  ]) {
    const { rows, warnings } = setUp('fallback { action a  abstain }', { a });
    await expect(rows(more)).rejects.toMatchObject(error);
    expect(warnings).toEqual([]);
  }
});

test('a service stops waiting for a model that is down, and one answer at intervals tries it', async () => {
  vi.useFakeTimers({ toFake: ['performance', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  let reply = hangs;
  const root = 'fallback(deadline: 1s) { vote(ahead: 2, max: 2) { action a }  action b }';
  const a = (_, { instance }) => (instance.fields.text === 'easy' ? says('yes') : reply)();
  const { options, calls } = setUp(root, { a, b: says('no') });
  const { answer, close } = await openProtocol(options);
  onTestFinished(close);
  async function lapsesOf(...texts) {
    const answering = Promise.all(texts.map((text) => answer(text)));
    await vi.advanceTimersByTimeAsync(1000);
    return (await answering).map(({ fallback }) => fallback);
  }
  const [missed, down] = ['a missed the deadline of 1s.', 'a is down.'];
  const five = Array(5).fill('hard');
  await lapsesOf('easy', ...five);
  expect(await lapsesOf(...five)).toEqual(Array(5).fill(missed));

  const [asked] = calls();
  expect([await lapsesOf('hard'), calls()[0]]).toEqual([[down], asked]);
  await vi.advanceTimersByTimeAsync(5000);
  expect(await lapsesOf('hard', 'hard')).toEqual([missed, down]);

  reply = says('yes');
  await vi.advanceTimersByTimeAsync(5000);
  expect([await lapsesOf('hard'), await lapsesOf('hard')]).toEqual([[undefined], [undefined]]);
});

test('a file of answers marks them in a column', async () => {
  const out = join(scratch(), 'out.csv');
  await setUp('fallback { action a  action b }', { a: throws(BUSY), b: says('yes') }).rows({ out });
  expect(readFileSync(out, 'utf8').trim().split(/\r?\n/)).toEqual([
    'text,output,outcome,confidence,by,reason,fallback',
    'why,yes,answered,,b,,a failed with HTTP 503.',
  ]);
});

test('where answers are scored, a fault stays a fault and no deadline applies', async () => {
  const rows = Array.from({ length: 40 }, (_, n) => ({ text: `row ${n}`, key: 'yes' }));
  const a = (_, { instance }) =>
    /[05]$/.test(instance.fields.text) ? Promise.reject(REFUSED) : sleep(5, 'no');
  const { options, calls, warnings } = setUp('fallback(deadline: 1ms) { action a  action b }', {
    a,
    b: says('yes'),
  });
  const scored = { ...options, domain: domainWith({ dataset: { rows } }), split: 'all' };
  const { outcomes, correct } = await evaluate({ ...scored, split: 'search' });
  expect(correct).toBe(0);
  expect(outcomes.provider_error).toBeGreaterThan(0);
  await expect(certify({ ...scored, target: 0.5 })).rejects.toMatchObject({ reason: 'outage' });
  expect(calls()[1]).toBe(0);
  expect(warnings).toContainEqual(expect.stringContaining('Only the first child'));
});

test('it prints as it is written, and needs a second child and a unit', () => {
  const protocol = protocolOf('fallback(deadline: 1500ms) { action a  fallback { action a  abstain } }');
  expect(printProtocol(protocol)).toContain('fallback(deadline: 1500ms) {\n  action a\n  fallback {');
  expect(parseProtocol(printProtocol(protocol))).toEqual(protocol);
  expect(() => protocolOf('fallback { action a }')).toThrow('nothing to fall back on');
  expect(() => protocolOf('fallback(deadline: 200) { action a  abstain }')).toThrow(/unit/);
});
