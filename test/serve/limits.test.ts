import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { accessCheckFor } from '../../src/serve/access.ts';
import { eventually } from '../support/background.ts';
import { chat, serving } from './fixture.ts';

/** Posts in chunks, with headers that `fetch` would not send. */
async function statusOf(url, headers, content = 'sun') {
  const outgoing = request(`${url}/chat/completions`, { method: 'POST', headers, agent: false });
  outgoing.write(JSON.stringify(chat(content)));
  const [response] = await once(outgoing.end(), 'response');
  return response.resume().statusCode;
}

/** A model that answers nothing until it is released. */
function held() {
  let release;
  const gate = new Promise((resolve) => {
    release = () => resolve('happy');
  });
  return { handler: () => gate, release };
}

test('with a key, every route but health needs it', async () => {
  const { url, ask, upstream } = await serving(() => 'happy', { apiKey: 'right-key' });
  for (const authorization of ['', 'Bearer', 'Bearer right-ke', 'Bearer right-key2', 'right-key']) {
    expect(await statusOf(url, { authorization })).toBe(401);
  }
  expect((await fetch(`${url}/models`)).status).toBe(401);
  expect(upstream.requests).toEqual([]);
  expect(await (await fetch(new URL('/health', url))).json()).toEqual({ status: 'ok' });
  expect((await ask('sun')).espalier.outcome).toBe('answered');
  expect(await statusOf(url, { authorization: 'bearer right-key', host: 'espalier.test' })).toBe(200);
});

test('without a key, only loopback may be bound', () => {
  for (const host of ['0.0.0.0', '::', '', '127.0.0.1.test']) {
    expect(() => accessCheckFor(host, ' ')).toThrow(/ESPALIER_API_KEY/);
    expect(accessCheckFor(host, 'key')).toBeTypeOf('function');
  }
  for (const host of ['127.0.0.1', 'localhost', '::1'])
    expect(accessCheckFor(host, '')).toBeTypeOf('function');
});

test('without a key, requests from web pages are refused', async () => {
  const { url, upstream } = await serving(() => 'happy');
  expect(await statusOf(url, { origin: 'https://page.test' })).toBe(403);
  expect(await statusOf(url, { host: 'page.test:8787' })).toBe(403);
  expect(upstream.requests).toEqual([]);
  expect(await statusOf(url, { host: 'localhost:8787' })).toBe(200);
});

test('a body over the limit is refused, whether or not it declares its length', async () => {
  const { url, ask } = await serving(() => 'happy', { maxBodyBytes: 500 });
  await expect(ask('x'.repeat(200_000))).rejects.toMatchObject({ status: 413, code: 'body_too_large' });
  expect(await statusOf(url, {}, 'x'.repeat(500))).toBe(413);
  expect(await statusOf(url, {}, 'x'.repeat(400))).toBe(200);
});

test('all admitted requests reach the model at once, and one more is turned away', async () => {
  const { handler, release } = held();
  const { ask, upstream } = await serving(handler, { maxRequests: 20 });
  const admitted = Array.from({ length: 20 }, () => ask('sun'));
  await eventually(() => expect(upstream.requests).toHaveLength(20));
  const { status, code, headers } = await ask('sun').catch((error) => error);
  expect([status, code, headers.get('retry-after')]).toEqual([429, 'too_many_requests', '1']);
  release();
  await Promise.all(admitted);
  expect((await ask('sun')).espalier.outcome).toBe('answered');
});

test('a budget is a ceiling across requests, and the client is told not to retry', async () => {
  const { ask, upstream } = await serving(() => 'happy', { budget: { calls: 3 } });
  const results = await Promise.allSettled(Array.from({ length: 8 }, () => ask('sun')));
  const refusals = results.flatMap(({ reason }) => reason ?? []);
  expect(upstream.requests).toHaveLength(3);
  expect(refusals).toHaveLength(5);
  expect(refusals[0]).toMatchObject({ status: 429, type: 'insufficient_quota', code: 'budget_spent' });
  expect(refusals[0].headers.get('x-should-retry')).toBe('false');
});

test('a client that hangs up stops its model calls, and gives its place back', async () => {
  let cut = 0;
  const handler = ({ messages }, { response }) =>
    messages[0].content.includes('slow') ? void response.on('close', () => cut++) : 'happy';
  const { url, ask, upstream, warnings } = await serving(handler, { maxRequests: 1, protocols: ['vote.bt'] });
  const hangUp = new AbortController();
  const slow = ask('slow', {}, { signal: hangUp.signal });
  await eventually(() => expect(upstream.requests).toHaveLength(1));
  hangUp.abort();
  await expect(slow).rejects.toThrow(/abort/);
  await eventually(() => expect(cut).toBe(1));

  // The server says to continue as it admits the request, so the next one cannot overtake it.
  const headers = { expect: '100-continue' };
  const upload = request(`${url}/chat/completions`, { method: 'POST', headers }).on('error', () => {});
  await once(upload, 'continue');
  upload.write('{');
  expect(await statusOf(url, {})).toBe(429);
  upload.destroy();
  await eventually(() => ask('sun'));
  expect(upstream.requests.filter(({ messages }) => messages[0].content.includes('slow'))).toHaveLength(1);
  expect(warnings).toEqual([]);
});

test('a port in use, or out of range, is bad input', async () => {
  const { url } = await serving(() => 'happy');
  await expect(serving(() => '', { port: Number(new URL(url).port) })).rejects.toThrow(
    /--port \d+: it is in use/,
  );
  await expect(serving(() => '', { port: 70_000 })).rejects.toMatchObject({ name: 'InputError' });
});

test('closing cuts off a stalled upload, and still waits for a slow model', async () => {
  const { handler, release } = held();
  const { url, ask, upstream, close } = await serving(handler);
  const slow = ask('sun');
  await eventually(() => expect(upstream.requests).toHaveLength(1));
  const upload = request(`${url}/responses`, { method: 'POST', headers: { expect: '100-continue' } });
  await once(upload, 'continue');
  upload.write('{');
  const closing = close();
  expect(await once(upload, 'error')).toMatchObject([{ code: 'ECONNRESET' }]);
  release();
  expect((await slow).espalier.outcome).toBe('answered');
  expect(await closing).toMatchObject({ calls: 1 });
});
