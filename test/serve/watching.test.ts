import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import parseMetrics from 'parse-prometheus-text-format';
import { expect, test } from 'vitest';
import { writeCertificate } from '../../src/certify/certificate.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { certify } from '../../src/operations/evaluate.ts';
import { scratch } from '../support/cli.ts';
import { FILES, serving } from './fixture.ts';

const happy = () => ({ text: 'happy', usage: { prompt_tokens: 10, completion_tokens: 2 } });
const statusOf = async ({ url }) => (await fetch(`${url}/status`)).json();

async function metricsOf({ url }) {
  const response = await fetch(new URL('/metrics', url));
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/);
  return Object.fromEntries(parseMetrics(await response.text()).map(({ name, metrics }) => [name, metrics]));
}

const LOCAL = `--- SYMBOLS ---
@answer : any = null

--- ACTIONS ---
guess (action):
  on success: @answer = "happy"

--- TREE ---
root = action guess
`;

test('the status and the metrics count requests, local answers and what was spent', async () => {
  const folder = scratch({ ...FILES, 'local.bt': LOCAL });
  const server = await serving(happy, {
    protocols: ['vote.bt', 'local.bt'].map((name) => join(folder, name)),
    prices: { 'openai:inner': { input: 1e6, output: 2e6 } },
    budget: { calls: 2 },
  });
  await server.ask('sun');
  await server.ask('sun', { model: 'mood:local' });
  await expect(server.ask('sun')).rejects.toMatchObject({ code: 'budget_spent' });
  await expect(server.ask('sun', { n: 2 })).rejects.toMatchObject({ status: 400 });

  const unaudited = { state: 'uncertified', audits: 0, disagreements: 0 };
  expect(await statusOf(server)).toEqual({
    mood: { ...unaudited, requests: 2, answeredLocally: 0 },
    'mood:local': { ...unaudited, requests: 1, answeredLocally: 1 },
  });
  await metricsOf(server);
  expect(await metricsOf(server)).toMatchObject({
    espalier_requests_total: [
      { labels: { protocol: 'mood', outcome: 'answered' }, value: '1' },
      { labels: { protocol: 'mood:local', outcome: 'answered' }, value: '1' },
      { labels: { protocol: 'mood', outcome: 'stopped' }, value: '1' },
    ],
    espalier_request_duration_seconds: expect.arrayContaining([
      expect.objectContaining({ buckets: expect.objectContaining({ '+Inf': expect.any(String) }) }),
    ]),
    espalier_answered_locally_total: [{ value: '0' }, { labels: { protocol: 'mood:local' }, value: '1' }],
    espalier_errors_total: [{ labels: { code: 'budget_spent' } }, { labels: { code: 'invalid_request' } }],
    espalier_model_calls_total: [{ value: '2' }],
    espalier_spent_usd_total: [{ value: '28' }],
  });
});

test('dollars of an unknown price are not reported as zero', async () => {
  const server = await serving(happy);
  await server.ask('sun');
  expect(await metricsOf(server)).not.toHaveProperty('espalier_spent_usd_total');
});

test('a protocol is certified only while its certificate passed and is about what runs', async () => {
  const rows = Array.from({ length: 60 }, (_, at) => JSON.stringify({ text: `day ${at}`, mood: 'Happy' }));
  const folder = scratch({ ...FILES, 'rows.jsonl': rows.join('\n') });
  const [protocol, domain] = ['once.bt', 'mood.yaml'].map((name) => join(folder, name));
  appendFileSync(domain, '\ndataset: { path: rows.jsonl }\n');
  const model = scriptedModel(() => 'happy');
  const { certificate } = await certify({ protocol, domain, model, target: 0.5, store: join(folder, 's') });
  const stateWith = async (changes) => {
    writeCertificate(join(folder, 'once.certificate.json'), { ...certificate, ...changes });
    const server = await serving(happy, { protocols: [protocol], domains: [domain], model });
    return (await statusOf(server)).mood.state;
  };
  expect(await stateWith({})).toBe('certified');
  expect(await stateWith({ certified: false })).toBe('uncertified');
  expect(await stateWith({ models: ['other'] })).toBe('uncertified');
  writeFileSync(protocol, FILES['vote.bt']);
  expect(await stateWith({})).toBe('uncertified');
});

test.each(['/v1/status', '/metrics'])('%s needs the key', async (route) => {
  const { url } = await serving(happy, { apiKey: 'secret' });
  const statusWith = async (headers) => (await fetch(new URL(route, url), { headers })).status;
  expect([await statusWith({}), await statusWith({ authorization: 'Bearer secret' })]).toEqual([401, 200]);
});

test('an answer from a fallback is marked in both APIs, counted, and logged once', async () => {
  const text = LOCAL.replace('guess (action)', 'ask (action):\n  task "{{task}}"\n\nguess (action)');
  const folder = scratch({
    'safe.bt': text.replace('action guess', 'fallback { action ask  action guess }'),
  });
  const server = await serving(() => ({ status: 503, text: 'private' }), {
    protocols: [join(folder, 'safe.bt')],
  });
  const espalier = {
    outcome: 'answered',
    fallback: 'openai:inner failed with HTTP 503.',
    cost: { calls: 1 },
  };
  expect(await server.ask('sun')).toMatchObject({ espalier });
  expect(await server.client.responses.create({ model: 'mood', input: 'sun' })).toMatchObject({ espalier });
  expect(server.upstream.requests).toHaveLength(2);
  expect(server.warnings).toEqual([expect.stringContaining(espalier.fallback)]);
  expect((await metricsOf(server)).espalier_fallbacks_total).toMatchObject([{ value: '2' }]);
});
