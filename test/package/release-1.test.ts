// These hold users' stored files to their meaning. They run no search, so a better one changes nothing here.

import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { fingerprint } from '../../src/core/json.ts';
import { createDocumentStore, createFlexTool, createTextStore } from '../../src/entry/flex.ts';
import {
  certify,
  evaluate,
  learn,
  loadDomain,
  parseProtocol,
  resolveModel,
  run,
  runChain,
} from '../../src/entry/index.ts';
import { createExecutionGraph } from '../../src/entry/nursery.ts';
import { readLibrary } from '../../src/experience/library-file.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { protocolHash } from '../../src/protocol/print.ts';
import { writeReport } from '../../src/report/write.ts';
import { withStoredDraws } from '../../src/session/stored-draws.ts';
import { scratch } from '../support/cli.ts';
import { collect, service } from '../support/parcels.ts';

const FIXTURE = join(import.meta.dirname, '../fixtures/release-1');
const WRITTEN_AT = 1_798_198_250_000;
/** The one thing to say of its certificates: they match, but its labels are now found in more replies. */
const RENEW = expect.stringContaining(
  'should be renewed, because a grader that it used has changed (normalize text, rule equals)',
);
const read = (file) => readFileSync(join(FIXTURE, file), 'utf8');

/** A copy of the fixture, and a service that is not expected to be called unless it is given replies. */
async function opened(handler = () => ({ status: 401 })) {
  const folder = scratch();
  cpSync(FIXTURE, folder, { recursive: true });
  const at = (file) => join(folder, file);
  // A verdict about a live model is replayed only within the hour.
  vi.useFakeTimers({ toFake: ['Date'], now: WRITTEN_AT });
  onTestFinished(() => vi.useRealTimers());
  const { server, open } = await service(handler);
  const warnings = [];
  const options = {
    protocol: at('taught.bt'),
    domain: at('domain.yaml'),
    store: at('store'),
    models: [await open()],
    onWarning: (warning) => warnings.push(warning),
  };
  return { at, options, warnings, calls: server.requests };
}

it.each([
  ['grown/protocol.bt', 'sealed', 33],
  ['taught.bt', 'all', 60],
])('replays every draw of %s, whose certificate still matches', async (protocol, split, n) => {
  const { at, options, warnings, calls } = await opened();
  expect(await evaluate({ ...options, protocol: at(protocol), split })).toMatchObject({ n, correct: n });
  expect([calls, warnings.filter((warning) => warning.includes('certificate.json'))]).toEqual([[], [RENEW]]);
});

it('remembers both looks: the same test is none, and another is the third', async () => {
  const { options, calls } = await opened();
  const again = await certify({ ...options, target: 0.8 });
  expect(again.certificate).toMatchObject(JSON.parse(read('taught.certificate.json')));
  expect((await certify({ ...options, target: 0.7 })).certificate.looks).toBe(3);
  expect(calls).toEqual([]);
});

it('replays a run', async () => {
  const { at, options, warnings, calls } = await opened();
  const answers = read('answers.jsonl').trim().split('\n');
  expect(await collect(run({ ...options, input: at('new.jsonl') }))).toMatchObject(
    answers.map((line) => JSON.parse(line)),
  );
  expect([calls, warnings]).toEqual([[], [RENEW]]);
});

it('resumes a chain from its checkpoint, five steps into eight', async () => {
  const { at, options, calls } = await opened((_, { index }) => String(2 - index));
  const chain = { ...options, protocol: at('step.bt'), domain: at('countdown.mjs'), start: { n: 8 } };
  expect(await runChain(chain)).toMatchObject({ complete: true, steps: 8, errors: 0, usage: { calls: 8 } });
  expect(calls).toHaveLength(3);
});

it('rebuilds the report of the search', async () => {
  const { at, options } = await opened();
  expect(writeReport({ store: options.store, out: at('report.html') })).toBe(
    '2135306388fa70a95e3686b496968a69',
  );
  const page = readFileSync(at('report.html'), 'utf8');
  expect(page).toContain('33 of 33');
  expect(page).not.toMatch(/undefined|NaN/);
});

it('loads the library whole, and knows the rows that taught it', async () => {
  const { at, options, calls } = await opened();
  const { fieldsOf } = await loadDomain(options.domain);
  const library = at('lessons.yaml');
  expect(readLibrary(library, fieldsOf).lessons).toMatchObject(parseYaml(read('lessons.yaml')).lessons);
  const { rows } = await learn({ ...options, model: options.models[0], library });
  expect([rows, calls]).toEqual([{ learned: 0, earlier: 7, left: 0 }, []]);
});

it('opens a FLEX store, and a graph that a program recorded', async () => {
  const { at, options } = await opened();
  const path = at('flex.db');
  const [docStore, textStore] = [createDocumentStore({ path }), createTextStore({ path })];
  expect(textStore.search('tüte')).toMatchObject([{ text: 'A tüte never goes east.' }]);
  const tool = createFlexTool({ state: { docStore } });
  expect(tool.getLibrary()).toMatchObject({ golden: [{ text: 'A crate goes north.' }], warning: [{}] });
  const graph = createExecutionGraph({ store: options.store });
  const { runs, commits } = graph.toJSON();
  expect(runs.map(({ kind }) => kind)).toEqual(['grow', 'certify', 'eval', 'run', 'nursery']);
  expect(commits.at(-1)).toEqual({ runId: 'by-hand', spec: 'x' });
  for (const each of [tool, textStore, graph]) each.close();
});

it("keeps the key of a draw from a service's own address, which the fixture cannot hold", async () => {
  const keys = [];
  const model = await resolveModel('openai:m', { env: { OPENAI_API_KEY: 'unused' } });
  const log = { get: (key) => keys.push(key) && { text: '', finish: 'stop', usage: null } };
  const request = { messages: [{ role: 'user', content: 'Hi' }], maxTokens: 8, temperature: 0 };
  await withStoredDraws(model, log)(request, { instance: { key: 'row' }, draw: 2 });
  expect(keys).toEqual([`${fingerprint(['openai:m', request, 'row'])}:2`]);
});

it('keeps the fingerprint, the split and the hash of a protocol', async () => {
  expect(fingerprint({ b: [1.5, null, { d: true, c: 'é\n' }], a: '', unset: undefined })).toBe(
    '1cab2df908b658d517078baf61ded302',
  );
  expect(protocolHash(parseProtocol(read('taught.bt')))).toBe(
    'e502ae458403f7d5edae6e6073e37bcb57a0936b3fafb108029580d010ba7f80',
  );
  const { sealed, training } = await splitDomain(await loadDomain(join(FIXTURE, 'domain.yaml')), {});
  const numbersOf = (rows) => rows.map(({ task }) => Number(task.id.slice(1))).sort((a, b) => a - b);
  expect(numbersOf(sealed).join(' ')).toBe(
    '0 1 2 4 5 10 11 13 14 15 17 18 19 20 21 25 26 27 30 32 38 40 42 44 45 46 47 49 51 53 55 57 58',
  );
  expect(numbersOf(training).join(' ')).toBe('3 16 22 23 24 33 50');
});
