import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { openMemory } from '../../src/serve/learning/memory.ts';
import { inProcess, isCertified, LEARN, open, site } from '../serve/learning/fixture.ts';
import { eventually } from '../support/background.ts';
import { startRedis } from '../support/redis.ts';

async function redisFor() {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  return redis;
}

it('pools the keys, feedback, promotions and alarms of servers that share only a Redis', async () => {
  const redis = await redisFor();
  const place = site();
  let jobs = 0;
  const train = (...job) => {
    jobs++;
    return inProcess(...job);
  };
  const options = { ...LEARN, queue: redis.url, train, audit: 1 };
  const otherStore = join(place.folder, 'other');
  const [one, other] = [await open(place, options), await open({ ...place, store: otherStore }, options)];
  await Promise.all([one.send(100), other.send(100)]);
  // Either server may hold the job, and each waits only for its own.
  for (let sent = 0; !isCertified(await one.status()); sent += 10) {
    expect(sent).toBeLessThan(200);
    await other.settled();
    await one.send(10);
  }
  await other.settled();
  expect([await other.status(), jobs]).toMatchObject([{ state: 'certified', version: 1 }, 2]);
  expect(existsSync(join(otherStore, 'versions/tickets'))).toBe(true);

  const { id } = await one.ask('About my invoice 1');
  await one.settled();
  expect((await other.post('feedback', { id, answer: 'billing' })).status).toBe(200);

  place.world.answer = () => 'account';
  await other.until(({ state }) => state === 'alarm', 100);
  await one.settled();
  expect((await one.status()).state).toBe('alarm');

  await redis.stop();
  expect((await one.ask('About my invoice 1')).choices[0].message.content).toBe('account');
  await eventually(() => expect(one.warnings.join()).toContain('out of reach'));
  await redis.start();
  await one.settled();
  expect((await one.status()).state).toBe('alarm');
  await redis.stop();
  await Promise.all([one.close(), other.close()]);
});

it('fills a new Redis with what a server had learned alone, for others to share', async () => {
  const place = site();
  const alone = await open(place, LEARN);
  await alone.until(isCertified);
  const { id } = await alone.ask('About my invoice 1');
  await alone.close();

  const options = { ...LEARN, queue: (await redisFor()).url };
  await (await open(place, options)).settled();
  const other = await open({ ...place, store: join(place.folder, 'other') }, options);
  expect(await other.status()).toMatchObject({ state: 'certified', version: 1 });
  expect((await other.post('feedback', { id, answer: 'billing' })).status).toBe(200);
});

it('bounds the requests in Redis by rows and by age', async () => {
  const memory = await openMemory({ name: 'tickets', store: false, queue: (await redisFor()).url });
  onTestFinished(() => memory.close());
  const aged = (minutes) => ({
    id: `${minutes}`,
    kind: 'random',
    at: Date.now() - minutes * 60_000,
    fields: {},
    output: null,
  });
  const ids = async () => (await memory.requests('random')).map(({ id }) => id);
  await memory.keep([1, 40, 20, 30].map(aged), { maxRows: 3, maxAgeMs: 3_600_000 });
  expect(await ids()).toEqual(['30', '20', '1']);
  await memory.keep([], { maxRows: 3, maxAgeMs: 600_000 });
  expect([await ids(), await memory.request('20')]).toEqual([['1'], undefined]);
});
