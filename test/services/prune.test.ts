import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { chat, FILES, TARGET, upstreamFor } from '../serve/fixture.ts';
import { inBackground } from '../support/background.ts';
import { espalier, scratch } from '../support/cli.ts';

const bytesIn = (folder) =>
  readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'latin1'))
    .join();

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
  expect(await prune('32d')).toEqual({ runs: 0, traces: 0, draws: 0, chains: 0 });
  expect(await prune('30d')).toEqual({ runs: 2, traces: 2, draws: 1, chains: 0 });
  expect(bytesIn(store)).not.toContain('private-');

  await ask('private-later');
  expect(await prune('0s')).toMatchObject({ traces: 1 });
  expect(bytesIn(store)).not.toContain('private-');
});
