import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { grow } from '../../src/entry/index.ts';
import { scratch } from '../support/cli.ts';
import { hardness, quiz, solver } from '../support/worlds.ts';

test('a certified protocol that a later search replaces is kept, and a rerun keeps nothing twice', async () => {
  const out = scratch();
  const models = [solver('small', (fields) => Number(hardness(fields) < 0.8), 1)];
  const growTo = (target) => grow({ domain: quiz(200), models, target, out, store: false });
  const { text, certificate } = await growTo(0.6);
  await growTo(0.6);
  expect(existsSync(join(out, 'earlier'))).toBe(false);

  expect((await growTo(0.95)).certificate).toBeNull();
  expect(existsSync(join(out, 'certificate.json'))).toBe(false);
  const [kept] = readdirSync(join(out, 'earlier'));
  const read = (file) => readFileSync(join(out, 'earlier', kept, file), 'utf8');
  expect(read('protocol.bt')).toBe(text);
  expect(JSON.parse(read('certificate.json'))).toEqual({ ...certificate, certified: true });
});
