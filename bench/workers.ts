// Usage: npx tsx bench/workers.ts
// The throughput of `run --queue` with one worker and with four, on a slow loopback model. Needs redis-server.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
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

/** Rows a second over the whole command, its start included. */
async function throughput(): Promise<number> {
  const started = performance.now();
  const args = [cli, 'run', protocol, ...shared, '--input', input, '--no-store'];
  const { stdout } = await promisify(execFile)(process.execPath, args);
  const answered = stdout.split('"outcome":"answered"').length - 1;
  if (answered !== ROWS) throw new Error(`Only ${answered} of ${ROWS} rows were answered.`);
  return ROWS / ((performance.now() - started) / 1000);
}

const addWorker = () => startNode([cli, 'worker', ...shared, '--model', 'openai:bench'], /Ready/, env);

await addWorker();
const one = await throughput();
await Promise.all([addWorker(), addWorker(), addWorker()]);
const four = await throughput();
console.log(`${ROWS} rows on a ${MODEL_MS} ms model, with default settings:`);
console.log(
  `1 worker: ${one.toFixed(1)} rows a second. 4 workers: ${four.toFixed(1)}, which is ${(four / one).toFixed(2)}×.`,
);
await redis.stop();
process.exit(0);
