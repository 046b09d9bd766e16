import { inspect } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createBudget, withBudget } from '../../src/model/budget.ts';
import { withRetry, withTimeout } from '../../src/model/retry.ts';
import { completion } from '../support/chat-server.ts';
import { ask, failure, KEY, served } from './support.ts';

const passing = { name: 'ProviderError', retryable: true };
const lasting = { name: 'ProviderError', retryable: false };
const tooLong = { ...lasting, message: expect.stringContaining('lower the output cap') };
const quota = { name: 'StoppedError', reason: 'quota' };
const error = (status, fields) => ({ status, json: { error: { message: 'no', ...fields } } });

test.each([
  ...[408, 409, 429, 500, 503, 529].map((status) => [{ status }, { ...passing, status }]),
  [{ status: 400 }, lasting],
  [{ status: 500, headers: { 'x-should-retry': 'false' } }, lasting],
  [{ status: 400, headers: { 'x-should-retry': 'true' } }, passing],
  [{ status: 429, headers: { 'retry-after': '1.5' } }, { retryAfterMs: 1500 }],
  [{ status: 429, headers: { 'retry-after': '9', 'retry-after-ms': '20' } }, { retryAfterMs: 20 }],
  [{ status: 429, headers: { 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' } }, { retryAfterMs: 0 }],
  [{ status: 429, headers: { 'retry-after': 'soon' } }, { retryAfterMs: undefined }],
  [{ status: 402 }, quota],
  [error(429, { type: 'insufficient_quota' }), quota],
  [error(429, { code: 'credit_balance_exhausted' }), quota],
  [error(429, { code: 'project_spend_limit_exceeded' }), quota],
  [error(429, { code: 'organization_usage_limit_exceeded' }), quota],
  [{ status: 401 }, { name: 'InputError', place: 'OPENAI_API_KEY' }],
  [{ status: 403 }, { name: 'InputError', place: 'OPENAI_API_KEY' }],
  [{ status: 403, text: 'Key limit exceeded (total limit)' }, quota],
  [{ status: 429, text: 'Rate limit exceeded: free-models-per-day' }, quota],
  [{ status: 429, text: 'Request too large for gpt-4o on tokens per min' }, tooLong],
  [{ status: 400, text: "This model's maximum context length is 4096 tokens." }, tooLong],
  [{ status: 400, text: 'request (2031 tokens) exceeds the available context size (512 tokens)' }, tooLong],
  [{ status: 400, text: 'prompt is too long: 215400 tokens > 200000 maximum' }, tooLong],
  [{ status: 404 }, { name: 'InputError', place: 'openai:test' }],
  [
    { status: 400, text: 'Model Not Exist' },
    { name: 'InputError', place: 'openai:test' },
  ],
  [error(200, { code: 502 }), { ...passing, status: 200 }],
  [error(200, { code: 429 }), { ...passing, status: 429 }],
  [error(200, { code: 400 }), lasting],
  [error(200, { code: 402 }), quota],
  [{ json: { error: 'overloaded' } }, passing],
  [{ json: { choices: [] } }, passing],
  [{ text: 'half', choice: { error: { code: 502, message: 'upstream' } } }, passing],
  [{ text: 'half', finish: 'error' }, passing],
  [{ text: 'half', finish: 'insufficient_system_resource' }, passing],
  [{ message: { content: null } }, passing],
])('%j becomes %j', async (answer, expected) => {
  const { model, requests } = await served(() => answer);
  expect(await failure(model.call(ask()))).toMatchObject(expected);
  expect(requests).toHaveLength(1);
});

test.each([
  [error(529, { type: 'overloaded_error' }), passing],
  [error(200, { type: 'overloaded_error' }), passing],
  [error(402, { type: 'billing_error' }), quota],
  [error(400, { message: 'You have reached your specified API usage limits.' }), quota],
  [error(429, { details: { error_code: 'enforced_spend_limit_reached' } }), quota],
  [error(401, { type: 'authentication_error' }), { place: 'ANTHROPIC_API_KEY' }],
])("Anthropic's %j becomes %j", async (answer, expected) => {
  const { model } = await served(() => answer, 'anthropic:x');
  expect(await failure(model.call(ask()))).toMatchObject(expected);
});

test.each([
  ['openai:x', { error: { code: 'billing_hard_limit_reached', message: 'Hard limit reached' } }, quota],
  [
    'bedrock:x',
    { message: 'Invocation of model ID x with on-demand throughput isn’t supported.' },
    { name: 'InputError', problem: expect.stringContaining('does not offer this model') },
  ],
])('a 400 from %s that every row would get stops the run', async (name, json, expected) => {
  const { model } = await served(() => ({ status: 400, json }), name);
  expect(await failure(model.call(ask()))).toMatchObject(expected);
});

test('a date far ahead in Retry-After stops the run', async () => {
  const headers = { 'retry-after': new Date(Date.now() + 86_400_000).toUTCString() };
  const { model } = await served(() => ({ status: 429, headers }));
  expect(await failure(withRetry(model.call)(ask()))).toMatchObject(quota);
});

test.each([200, 400, 401, 402, 404, 500])('a key echoed with status %i is in no error', async (status) => {
  for (const body of [JSON.stringify({ error: { message: `bad ${KEY}` } }), `${KEY} <html>`]) {
    const { model } = await served((_, { response }) => void response.writeHead(status).end(body));
    const shown = inspect(await failure(model.call(ask())), { depth: 9 });
    expect(shown).toContain('[key]');
    expect(shown).not.toContain(KEY.slice(0, 8));
  }
});

test('keep-alive lines before the body are skipped', async () => {
  const { model } = await served((body, { response }) => {
    response.write('\n\n');
    setTimeout(() => response.end(JSON.stringify(completion(body, { text: 'late' }))), 5);
  });
  expect((await model.call(ask())).text).toBe('late');
});

test('a cut body is a passing fault', async () => {
  const { model } = await served(
    (_, { response }) => void response.write('{"choi', () => response.destroy()),
  );
  expect(await failure(model.call(ask()))).toMatchObject(passing);
});

test('a stalled body times out, and its connection is closed', async () => {
  const { model } = await served((_, { response }) => void response.write('\n'));
  let inner;
  const watched = (request, context) => {
    inner = model.call(request, context);
    return inner;
  };
  expect(await failure(withTimeout(watched, 50)(ask()))).toMatchObject(passing);
  expect((await failure(inner)).message).toContain('0.05 s');
});

test("an abort rejects with the signal's reason", async () => {
  const controller = new AbortController();
  const { model } = await served(() => void controller.abort('enough'));
  expect(await failure(model.call(ask(), { signal: controller.signal }))).toBe('enough');
});

test('a server that has gone is an outage, and costs nothing', async () => {
  const { model, server } = await served(() => 'a');
  await server.close();
  const budget = createBudget({ calls: 1 });
  const call = withRetry(withBudget(model, budget), { name: model.name, sleep: async () => {} });
  expect(await failure(call(ask()))).toMatchObject({
    reason: 'outage',
    message: expect.stringContaining('OPENAI_BASE_URL'),
  });
  expect(budget.spent()).toEqual({ calls: 0, tokens: 0, usd: 0 });
});

test("Node's own limit on the wait for a reply is named", async () => {
  const { model } = await served(() => 'a');
  const cause = Object.assign(new Error('Headers Timeout Error'), { code: 'UND_ERR_HEADERS_TIMEOUT' });
  onTestFinished(() => void vi.unstubAllGlobals());
  vi.stubGlobal('fetch', () => Promise.reject(new TypeError('fetch failed', { cause })));
  expect(await failure(model.call(ask()))).toMatchObject({
    ...passing,
    message: expect.stringContaining('five minutes'),
  });
});

test('a reply that never ends is refused at 32 MB, and not asked for again', async () => {
  const piece = 'a'.repeat(2 ** 20);
  const { model } = await served((_, { response }) => {
    response.writeHead(200).on('drain', () => response.write(piece));
    response.write(piece);
  });
  expect(await failure(model.call(ask()))).toMatchObject({
    ...lasting,
    message: expect.stringContaining('32 MB'),
  });
});
