import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { eventually } from '../support/background.ts';
import { cluster } from '../support/queue.ts';

/** Six seconds into a wait for a job, BullMQ takes over the reconnecting, and a close does not stop that. */
const LONG_OUTAGE_MS = 8000;

async function untilWaitingForJobs({ url }) {
  const client = new Redis(url);
  await eventually(async () => expect(await client.info('clients')).toMatch(/blocked_clients:[1-9]/));
  client.disconnect();
}

test('SIGTERM ends an idle worker after Redis has come and gone', async () => {
  const { redis, worker } = await cluster();
  const idle = await worker();
  await untilWaitingForJobs(redis);
  await redis.stop();
  await redis.start();
  await untilWaitingForJobs(redis);
  await redis.stop();
  await sleep(LONG_OUTAGE_MS);
  idle.kill('SIGTERM');
  expect(await idle.ended).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining('Unhandled') });
}, 120_000);
