import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { chatServer } from '../support/chat-server.ts';
import { blocksIn, onLoopback, readersFolder, SERVED_AT } from './pages.ts';

/** The tutorial's test runs the clients of `espalier serve`. */
const examples = blocksIn('js', 'ts').filter(({ code }) => !code.includes(SERVED_AT));

const promisedBy = (code) => [...code.matchAll(/console\.log\(.*; \/\/ (.+)$/gm)].map(([, line]) => line);

it('every example runs as JavaScript, and logs what its comments say', async () => {
  const outward = examples.filter(({ code }) => /\w:\/\/|['"`]local:/.test(code));
  expect(
    outward.map(({ place }) => place),
    'an example with an address or a download must be marked `fragment`',
  ).toEqual([]);

  const server = await chatServer(() => 'billing');
  onTestFinished(server.close);
  const files = Object.fromEntries(examples.map(({ path, code }, index) => [`${path}/${index}.mjs`, code]));
  const cwd = readersFolder({ ...files, 'run.mjs': readFileSync('test/docs/run-examples.ts') });
  const paths = Object.keys(files).map((file) => join(cwd, file));
  const { stdout } = await execa(process.execPath, ['run.mjs', ...paths], { cwd, ...onLoopback(server.url) });

  const results = JSON.parse(stdout);
  expect(results.length).toBeGreaterThan(10);
  for (const [index, { place, code }] of examples.entries()) {
    expect
      .soft(results[index], place)
      .toEqual({ error: null, logged: expect.arrayContaining(promisedBy(code)) });
  }
});
