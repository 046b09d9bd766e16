import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { cluster } from '../support/queue.ts';

/** After some seconds without a reply, BullMQ takes over the reconnecting, and a close does not stop it. */
const LONG_OUTAGE_MS = 14_000;

test('SIGTERM ends an idle worker after Redis has come and gone', async () => {
  const { redis, worker } = await cluster();
  const idle = await worker();
  await redis.stop();
  await idle.said(/Lost Redis/);
  await redis.start();
  await sleep(2000);
  await redis.stop();
  await sleep(LONG_OUTAGE_MS);
  idle.kill('SIGTERM');
  expect(await idle.ended).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining('Unhandled') });
}, 90_000);
