import { readdirSync } from 'node:fs';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { eventually, inBackground } from '../support/background.ts';
import { espalier, scratch } from '../support/cli.ts';
import { chat, FILES, serving, TARGET, upstreamFor } from './fixture.ts';

test('serve warns of drift, finishes its requests on SIGTERM, and stores nothing', async () => {
  const hashes = { protocol: 'old', domain: 'old', experience: 'old' };
  const goal = { target: 0.9, minCoverage: 1, confidence: 0.95 };
  const score = {
    certified: true,
    looks: 1,
    n: 50,
    answered: 50,
    correct: 50,
    lowerBound: 0.9,
    evidence: 'measured',
  };
  const certificate = { format: 1, ...goal, ...score, models: ['openai:other'], gradedBy: [], hashes };
  const cwd = scratch({ ...FILES, 'once.certificate.json': JSON.stringify(certificate) });
  const before = readdirSync(cwd);
  let answer;
  const upstream = await upstreamFor(
    () =>
      new Promise((resolve) => {
        answer = resolve;
      }),
  );
  const env = { ...upstream.env, ESPALIER_API_KEY: 'key' };
  const server = inBackground(['serve', ...TARGET, '--port', '0'], { cwd, env });
  const [, baseURL] = await server.said(/Serving mood at (\S+)\n/);
  const client = (apiKey) => new OpenAI({ baseURL, apiKey, maxRetries: 0 });
  await expect(client('other').models.list()).rejects.toMatchObject({ status: 401 });

  const reply = Promise.resolve(client('key').chat.completions.create(chat('sun')));
  await eventually(() => expect(upstream.requests).toHaveLength(1));
  server.kill('SIGTERM');
  await server.said(/Finishing/);
  await expect(client('key').chat.completions.create(chat('late'))).rejects.toThrow();
  answer('happy');
  expect((await reply).choices[0].message.content).toBe('Happy');

  const { exitCode, stderr } = await server.ended;
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(/domain no longer matches.*for openai:other, not openai:inner.*spent 1 call/s);
  expect(readdirSync(cwd)).toEqual(before);
});

test('a port in use, or out of range, is bad input', async () => {
  const { url } = await serving(() => 'happy');
  await expect(serving(() => '', { port: Number(new URL(url).port) })).rejects.toThrow(
    /--port \d+: it is in use/,
  );
  await expect(serving(() => '', { port: 70_000 })).rejects.toMatchObject({ name: 'InputError' });
});

test('prune refuses an age with no unit, and a folder with no store', async () => {
  const cwd = scratch();
  const [unitless, absent] = await Promise.all(
    ['30', '30d'].map((age) => espalier(['prune', '--older-than', age], { cwd })),
  );
  expect(unitless).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('such as 30d') });
  expect(absent).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no store here') });
  expect(readdirSync(cwd)).toEqual([]);
});
