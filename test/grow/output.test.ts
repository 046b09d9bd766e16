import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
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

test('a file of the front that was edited is kept', async () => {
  const [out, models] = [scratch(), [solver('small', () => 1, 1)]];
  const again = () => grow({ domain: quiz(100), models, target: 0.6, out, store: false });
  await again();
  writeFileSync(join(out, 'front', '01.bt'), '# mine');
  const { warnings } = await again();
  const copy = /01\.bt may have been edited, so it was moved to (.*)\.$/m.exec(warnings.join('\n'))[1];
  expect(readFileSync(copy, 'utf8')).toBe('# mine');
});

test.each(['report.html/x', 'front'])('an output that %s blocks is refused before any call', async (file) => {
  const model = { name: 'unused', call: () => expect.unreachable() };
  const options = {
    domain: quiz(100),
    models: [model],
    target: 0.6,
    out: scratch({ [file]: '' }),
    store: false,
  };
  await expect(grow(options)).rejects.toThrow(/this is a folder|is a file, not a folder/);
});
