import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { defineDomain } from '../../src/domain/define.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { untilAborted } from '../../src/model/waiting.ts';
import { openProtocol } from '../../src/operations/open.ts';
import { domainWith, protocolOf } from '../engine/support.ts';
import { scratch } from '../support/cli.ts';

async function open(script, more) {
  const model = scriptedModel(script);
  const protocol = protocolOf('sequence { action a  check sound }');
  const opened = await openProtocol({ protocol, domain: domainWith(), model, ...more });
  onTestFinished(opened.close);
  return opened;
}

test('it answers text or a row with new calls, and counts what it spends', async () => {
  const opened = await open(['yes', 'bad']);
  expect(await opened.answer('why')).toMatchObject({ outcome: 'answered', output: 'yes', by: 'scripted' });
  expect(await opened.answer({ text: 'why' })).toMatchObject({
    outcome: 'abstained',
    output: null,
    reason: 'Not that one.',
    usage: { calls: 1 },
  });
  expect(opened).toMatchObject({ certified: false, spent: { calls: 2 } });
});

test('it keeps traces only in a store that is named', async () => {
  const [home, folder] = [process.cwd(), scratch()];
  process.chdir(folder);
  onTestFinished(() => process.chdir(home));
  await (await open(['yes'])).answer('why');
  expect(readdirSync(folder)).toEqual([]);
  await (await open(['yes'], { store: 'kept' })).answer('why');
  expect(existsSync(join(folder, 'kept'))).toBe(true);
});

test('an answer that does not fit the schema is malformed', async () => {
  const { answer } = await open(['{"age": 3}', '{"age": "old"}'], { schema: z.object({ age: z.number() }) });
  expect(await answer('a')).toMatchObject({ outcome: 'answered', output: { age: 3 } });
  expect(await answer('b')).toMatchObject({ outcome: 'malformed', reason: expect.stringContaining('age: ') });
});

test('bad options and inputs are refused', async () => {
  await expect(open([], { schema: { type: 'object' } })).rejects.toThrow('no Standard Schema');
  await expect(open([], { budgets: 1 })).rejects.toThrow('no such option');
  await expect(openProtocol()).rejects.toThrow('protocol: it is missing');
  const { answer } = await open([], { domain: defineDomain({ taskTemplate: '{{left}} or {{right}}' }) });
  await expect(answer('text')).rejects.toThrow('the fields left, right');
  await expect(answer({ left: 1 })).rejects.toThrow('`right`');
});

test('a signal ends one answer, and closing waits for the others', async () => {
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  const { answer, close } = await open((_, { signal }) => untilAborted(signal, () => gate));
  const stop = new AbortController();
  const [stopped, slow] = [answer('a', { signal: stop.signal }), answer('b')];
  const order = [];
  const closing = close().then(() => order.push('closed'));
  stop.abort();
  await expect(stopped).rejects.toMatchObject({ name: 'AbortError' });
  await expect(answer('c')).rejects.toThrow('closed');
  order.push('released');
  release('yes');
  expect((await slow).output).toBe('yes');
  await closing;
  expect(order).toEqual(['released', 'closed']);
});

test('the result narrows on its outcome, to the type of the schema', () => {
  const source = `import { z } from '${resolve('node_modules/zod/index.js')}';
import { openProtocol } from '${resolve('src/operations/open.js')}';
const opened = await openProtocol({ protocol: 'p.bt', domain: 'd.yaml', schema: z.object({ age: z.number() }) });
const result = await opened.answer('text');
export const told: number | string = result.outcome === 'answered' ? result.output.age : result.reason;
// @ts-expect-error It may have no answer.
result.output.age;
// @ts-expect-error The schema has no such field.
if (result.outcome === 'answered') result.output.name;
`;
  const compilerOptions = { noEmit: true, rootDir: '/', typeRoots: [resolve('node_modules/@types')] };
  const config = { extends: resolve('tsconfig.json'), compilerOptions, include: ['use.mts'] };
  const folder = scratch({ 'use.mts': source, 'tsconfig.json': JSON.stringify(config) });
  const tsc = ['node_modules/typescript/bin/tsc', '--project', folder];
  expect(spawnSync(process.execPath, tsc, { encoding: 'utf8' })).toMatchObject({ stdout: '', status: 0 });
});
