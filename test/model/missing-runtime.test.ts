import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { resolveModel } from '../../src/model/resolve.ts';
import { inSession } from '../../src/session/session.ts';
import { failure } from './support.ts';

vi.mock('node:module', async (original) => {
  const { createRequire } = await original();
  const resolve = (name) => {
    throw Object.assign(new Error(`Cannot find module '${name}'`), { code: 'MODULE_NOT_FOUND' });
  };
  return { createRequire: (from) => Object.assign(createRequire(from), { resolve }) };
});

test('without the runtime, opening a local model gives the command that installs the pinned version', async () => {
  const { peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await failure(resolveModel('local:acme/tiny'))).toMatchObject({
    name: 'InputError',
    remedy: `Install it with: npm install node-llama-cpp@${peerDependencies['node-llama-cpp']}`,
  });
});

test('without its peers, a local embedder gives the command that installs them', async () => {
  expect(
    await failure(inSession({ store: false }, (session) => session.embedder('local:acme/tiny'))),
  ).toMatchObject({
    name: 'InputError',
    remedy: expect.stringMatching(/npm install onnxruntime-node\S* @huggingface\/tokenizers/),
  });
});
