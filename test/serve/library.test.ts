import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/cli.ts';
import { serving } from './fixture.ts';

const library = () => join(scratch({ 'l.yaml': 'format: 1\nlessons:\n  - text: Rain is sad\n' }), 'l.yaml');

test('a library goes to the served protocols that ask for lessons', async () => {
  const { ask, upstream } = await serving(() => 'sad', {
    protocols: ['once.bt', 'taught.bt'],
    library: library(),
  });
  await ask('rain');
  await ask('rain', { model: 'mood:taught' });
  expect(upstream.requests.map((body) => JSON.stringify(body).includes('Rain is sad'))).toEqual([
    false,
    true,
  ]);
});

test('a library that no served protocol asks for is refused', async () => {
  await expect(serving(() => 'sad', { library: library() })).rejects.toThrow(/asks for no lessons/);
});
