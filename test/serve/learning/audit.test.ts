import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { writeCertificate } from '../../../src/certify/certificate.ts';
import { InputError, ProviderError } from '../../../src/core/errors.ts';
import { loadDomain } from '../../../src/domain/load.ts';
import { certify } from '../../../src/operations/evaluate.ts';
import { writeReport } from '../../../src/report/write.ts';
import { domainText, LEARN, open, site, TEACHER, tickets, topicOf } from './fixture.ts';

const CHEAP = `--- ACTIONS ---
ask (action):
  task "{{task}}"
  model "openai:cheap"

--- TREE ---
root = action ask
`;

/** A cheap model's single call, certified to agree with the teacher, and a function that serves it. */
async function certified(goal = { target: 0.9 }) {
  const place = site({ 'protocol.bt': CHEAP });
  const pupil = { answer: topicOf, ms: 0 };
  const cheap = {
    name: 'openai:cheap',
    call: async (_, { instance }) => ({
      text: await pupil.answer(instance.fields.text),
      finish: 'stop',
      usage: { inputTokens: 9, outputTokens: 1 },
      ms: pupil.ms,
    }),
  };
  const [protocol, next] = [join(place.folder, 'protocol.bt'), tickets('sealed')];
  const rows = Array.from({ length: 150 }, () => ({ text: next() }));
  const domain = { ...(await loadDomain(place.domain)), instances: async () => rows };
  const { certificate } = await certify({
    protocol,
    domain,
    models: [cheap, place.teacher],
    split: 'all',
    store: false,
    ...goal,
    baseline: goal.within && protocol,
  });
  writeCertificate(join(place.folder, 'certificate.json'), certificate);
  place.teacher.requests.length = 0;
  return {
    ...place,
    pupil,
    serve: (options) => open(place, { protocols: [protocol], models: [cheap], ...options }),
  };
}

it('audits about the share that was asked for, and stays quiet while the claim holds', async () => {
  const { serve, teacher } = await certified();
  const server = await serve({ audit: 0.25, store: undefined });
  await server.send(200);
  const { audits, ...status } = await server.status();
  expect(status).toMatchObject({ state: 'certified', requests: 200, disagreements: 0 });
  expect(Math.abs(audits - 50)).toBeLessThan(20);
  expect([teacher.requests.length, server.warnings]).toEqual([audits, []]);
});

it.each([{}, { tokens: 1e6 }])('answers without waiting for audits, under the budget %j', async (budget) => {
  const { serve, world } = await certified();
  const server = await serve({ audit: 1, budget });
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  world.answer = () => held;
  for (let sent = 0; sent < 4; sent++)
    expect((await server.ask('About my invoice')).choices[0].message.content).toBe('billing');
  release('account');
  await server.settled();
  expect(await server.status()).toMatchObject({ audits: 4, disagreements: 4 });
});

it('sends requests to the teacher after an alarm, even over a restart', async () => {
  const { serve, pupil } = await certified();
  const server = await serve({ audit: 1 });
  pupil.answer = () => 'account';
  await server.until(({ state }) => state === 'alarm', 60);
  expect(server.warnings.join()).toContain(
    `Requests go to ${TEACHER} until you serve a newly certified protocol`,
  );
  await server.close();

  const again = await serve({ audit: 1 });
  expect((await again.ask('About my invoice')).choices[0].message.content).toBe('billing');
  expect(await (await fetch(new URL('/metrics', again.url))).text()).toContain('state="alarm"} 1');
  await again.close();

  const learning = await serve(LEARN);
  expect(await learning.status()).toMatchObject({ state: 'alarm', version: null });
});

it('says in the log and in the report that it does not watch a claim about a baseline', async () => {
  const { serve, store, folder } = await certified({ within: 0.1 });
  const server = await serve({ audit: 1 });
  const admission = /Audits do not check that it is at most 10 points lower/;
  expect(server.warnings).toEqual([expect.stringMatching(admission)]);
  const out = join(folder, 'report.html');
  writeReport({ store, out });
  expect(readFileSync(out, 'utf8')).toMatch(admission);
});

it('says that learning gives up a claim about one class', async () => {
  const { serve } = await certified({ target: 0.9, recall: { billing: 0.85 } });
  expect((await serve(LEARN)).warnings).toEqual([expect.stringMatching(/No later version.*"billing"/)]);
});

it('watches a claim about time, even if the model does not say how long it took', async () => {
  const { serve, pupil } = await certified({ latencyP95: 5 });
  const server = await serve({ audit: 1 });
  Object.assign(pupil, { ms: undefined, answer: (text) => sleep(20, topicOf(text)) });
  await server.until(({ state }) => state === 'alarm', 60);
  expect(server.warnings.join()).toContain('takes at most 5 ms');
});

it('stops auditing once another server has taken over, but not for one that could not start', async () => {
  const { serve, teacher } = await certified();
  const server = await serve({ audit: 1 });
  await expect(serve({ ...LEARN, port: Number(new URL(server.url).port) })).rejects.toThrow('in use');
  await server.send(10);
  expect([teacher.requests.length, server.warnings]).toEqual([10, []]);

  await serve(LEARN);
  await server.settled();
  await server.send(10);
  expect([teacher.requests.length, server.warnings]).toEqual([10, [expect.stringContaining('taken over')]]);
});

it('watches a claim about one class, which the overall agreement would hide', async () => {
  const { serve, pupil } = await certified({ target: 0.5, recall: { billing: 0.85 } });
  const server = await serve({ audit: 1 });
  pupil.answer = (text) => topicOf(text).replace('billing', 'account');
  await server.until(({ state }) => state === 'alarm', 200);
  expect(server.warnings.join()).toMatch(/finds at least 85% of the tasks that are "billing"/);
});

it.each([
  [new ProviderError('private', { retryable: false, status: 400 }), 'A call to the teacher failed.'],
  [new InputError('OPENAI_API_KEY', 'it is wrong', 'Set it.'), 'OPENAI_API_KEY: it is wrong. Set it.'],
])('takes no failure of the teacher for a disagreement, and logs it (%#)', async (error, cause) => {
  const { serve, world } = await certified();
  const server = await serve({ audit: 1 });
  world.answer = () => Promise.reject(error);
  await server.send(30);
  expect(await server.status()).toMatchObject({ state: 'certified', audits: 0, disagreements: 0 });
  expect(server.warnings).toEqual([`tickets: Some audits were left out. ${cause}`]);
});

it('keeps audits within the budget', async () => {
  const { serve } = await certified();
  const server = await serve({ audit: 1, budget: { calls: 3 } });
  for (const text of ['invoice', 'parcel']) {
    expect((await server.ask(text)).choices).toHaveLength(1);
    await server.settled();
  }
  expect(server.warnings.join()).toMatch(/Some audits were left out.*budget/);
  expect((await server.close()).calls).toBe(3);
});

it('notices that a service has changed its model while the server was down', async () => {
  const { serve, world } = await certified();
  const server = await serve({ audit: 1 });
  await server.send(10);
  await server.close();
  world.servedBy = 'teacher-2026';
  const again = await serve({ audit: 1 });
  await again.send(20);
  expect(again.warnings).toEqual([
    expect.stringMatching(/now answers as teacher-2026, and before as teacher-2025/),
  ]);
  expect((await again.status()).servedBy).toEqual({ [TEACHER]: ['teacher-2025', 'teacher-2026'] });
});

it('needs a store for audits that people are to label, and takes no feedback', async () => {
  const { serve, domain } = await certified();
  writeFileSync(domain, domainText('{ type: equals, fieldRef: topic }'));
  await expect(serve({ audit: 0.5, store: undefined })).rejects.toThrow(/no teacher.*--store/);
  const server = await serve({ audit: 0.5 });
  const [{ id }] = await server.send(10);
  expect((await (await server.post('feedback', { id, answer: 'billing' })).json()).error.message).toContain(
    '--learn',
  );
});
