// Usage: npm run bench -- workers
// The throughput of `run --queue` with one worker and with four, on a slow loopback model. Needs redis-server.
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { startRedis } from '../test/support/redis.ts';
import { buildForBench } from './support/build.ts';
import { loopbackModel, oneCallProtocol, startNode, TICKETS } from './support/services.ts';

const MODEL_MS = 500;
const ROWS = 640;

const cli = join(buildForBench(), 'cli/espalier.js');
const protocol = oneCallProtocol();
const input = join(dirname(protocol), 'rows.jsonl');
writeFileSync(input, Array.from({ length: ROWS }, (_, n) => `{"text": "Refund order ${n}."}\n`).join(''));
const env = { OPENAI_BASE_URL: await loopbackModel(MODEL_MS), OPENAI_API_KEY: '' };
const redis = await startRedis();
const shared = ['--queue', redis.url, '--domain', TICKETS];

/** Rows a second: from the start of the command, and from its first call. */
async function throughput(): Promise<{ whole: number; busy: number }> {
  const started = performance.now();
  const args = [cli, 'run', protocol, ...shared, '--input', input, '--no-store'];
  const { stdout } = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const times: number[] = [];
  for await (const line of createInterface(stdout)) {
    if (JSON.parse(line).outcome === 'answered') times.push(performance.now());
  }
  if (times.length !== ROWS) throw new Error(`Only ${times.length} of ${ROWS} rows were answered.`);
  const rateSince = (time: number) => (1000 * ROWS) / (Math.max(...times) - time);
  return { whole: rateSince(started), busy: rateSince(Math.min(...times) - MODEL_MS) };
}

const addWorker = () => startNode([cli, 'worker', ...shared, '--model', 'openai:bench'], /Ready/, env);

await addWorker();
const one = await throughput();
await Promise.all([addWorker(), addWorker(), addWorker()]);
const four = await throughput();
console.log(`${ROWS} rows on a ${MODEL_MS} ms model, with default settings:`);
for (const [key, from] of [
  ['whole', 'the start of the command'],
  ['busy', 'the first call'],
] as const) {
  const [slow, fast] = [one[key], four[key]];
  console.log(
    `From ${from}: ${slow.toFixed(1)} rows a second with 1 worker, ${fast.toFixed(1)} with 4, so ${(fast / slow).toFixed(2)}×.`,
  );
}
await redis.stop();
process.exit(0);
