import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { chat, FILES, TARGET, upstreamFor } from '../serve/fixture.ts';
import { eventually, inBackground } from '../support/background.ts';
import { espalier, scratch } from '../support/cli.ts';

const bytesIn = (folder) =>
  readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join();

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

test('prune erases from the files what run and a running serve stored, and nothing newer', async () => {
  const cwd = scratch(FILES);
  const store = join(cwd, '.espalier');
  const upstream = await upstreamFor(() => '<think>private-reply</think>happy');
  // Reading the files here would drop the SQLite locks of a server in this process.
  const server = inBackground(['serve', ...TARGET, '--port', '0', '--store', store, '--json'], {
    cwd,
    env: upstream.env,
  });
  const [line] = await server.said(/^\{.*\n/m);
  const client = new OpenAI({ baseURL: JSON.parse(line).url, apiKey: 'unused' });
  const ask = (text) => client.chat.completions.create(chat(text));
  const prune = async (age) =>
    JSON.parse((await espalier(['prune', '--older-than', age, '--json'], { cwd })).stdout);
  await ask(`private-request ${'long '.repeat(5000)} private-tail`);
  writeFileSync(join(cwd, 'rows.jsonl'), '{"text": "private-row"}\n');
  await espalier(['run', ...TARGET, '--input', 'rows.jsonl'], { cwd, env: upstream.env });
  for (const text of ['request', 'tail', 'row', 'reply']) expect(bytesIn(store)).toContain(`private-${text}`);

  const database = openStore(store);
  for (const table of ['runs', 'traces', 'draws'])
    database.run(`UPDATE ${table} SET at = at - ?`, 31 * 86_400_000);
  database.close();
  expect(await prune('32d')).toEqual({ runs: 0, traces: 0, draws: 0, embeddings: 0, chains: 0 });
  expect(await prune('30d')).toEqual({ runs: 2, traces: 2, draws: 1, embeddings: 0, chains: 0 });
  expect(bytesIn(store)).not.toContain('private-');

  await ask('private-later');
  expect(await prune('0s')).toMatchObject({ traces: 1 });
  expect(bytesIn(store)).not.toContain('private-');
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
