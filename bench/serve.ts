// Usage: npm run bench -- serve [SECONDS]
// What `serve` adds to a call, and whether it holds 256 clients with flat memory. All traffic is on loopback.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildForBench } from './support/build.ts';
import { loopbackModel, oneCallProtocol, startNode, TICKETS } from './support/services.ts';

const SECONDS = Number(process.argv[2] ?? 60);
const CLIENTS = 256;
const LOADED_MODEL_MS = 50;
const WARM_UP = 1000;
const PAIRS = 3000;
const MEMORY_SAMPLES = 12;

const cli = join(buildForBench(), 'cli/espalier.js');
const agent = new Agent({ keepAlive: true });
let asked = 0;

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? Number.NaN;

/** The milliseconds that a right answer took. Every request has a text of its own. */
async function timeOneRequest(url: string): Promise<number> {
  const messages = [{ role: 'user', content: `I was charged twice for order ${asked++}.` }];
  const started = performance.now();
  const outgoing = request(`${url}/chat/completions`, { method: 'POST', agent });
  const [response] = await once(outgoing.end(JSON.stringify({ model: 'tickets', messages })), 'response');
  const body = await text(response);
  if (JSON.parse(body).choices?.[0].message.content !== 'billing') throw new Error(body);
  return performance.now() - started;
}

async function serveOver(modelMs: number) {
  const model = await loopbackModel(modelMs);
  const args = [cli, 'serve', oneCallProtocol(), '--domain', TICKETS, '--port', '0'];
  const { child, match } = await startNode(args, /http\S+v1/, { OPENAI_BASE_URL: model, OPENAI_API_KEY: '' });
  return { model, url: match, pid: child.pid };
}

async function measureOverhead(): Promise<void> {
  const { model, url } = await serveOver(0);
  const direct: number[] = [];
  const served: number[] = [];
  for (let pair = 0; pair < WARM_UP + PAIRS; pair++) {
    direct.push(await timeOneRequest(model));
    served.push(await timeOneRequest(url));
  }
  const [alone = 0, through = 0] = [direct, served].map((times) => quantile(times.slice(WARM_UP), 0.5));
  console.log(
    `One client, median of ${PAIRS}: ${alone.toFixed(2)} ms direct, ${through.toFixed(2)} ms served, so serve adds ${(through - alone).toFixed(2)} ms.`,
  );
}

async function measureLoad(): Promise<number> {
  const { url, pid } = await serveOver(LOADED_MODEL_MS);
  const times: number[] = [];
  const errors: unknown[] = [];
  const end = performance.now() + SECONDS * 1000;
  const clients = Array.from({ length: CLIENTS }, async () => {
    while (performance.now() < end) {
      await timeOneRequest(url).then(
        (ms) => times.push(ms),
        (error) => errors.push(error),
      );
    }
  });
  const megabytes: number[] = [];
  while (megabytes.length < MEMORY_SAMPLES) {
    await sleep((SECONDS * 1000) / MEMORY_SAMPLES);
    megabytes.push(Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', `${pid}`])) / 1024));
  }
  await Promise.all(clients);
  console.log(
    `${CLIENTS} clients for ${SECONDS} s on a ${LOADED_MODEL_MS} ms model: ${times.length} answers (${Math.round(times.length / SECONDS)} a second), ${errors.length} errors.`,
  );
  console.log(
    `Latency: median ${quantile(times, 0.5).toFixed(0)} ms, 99th percentile ${quantile(times, 0.99).toFixed(0)} ms.`,
  );
  console.log(`Resident MB, every ${SECONDS / MEMORY_SAMPLES} s: ${megabytes.join(' ')}`);
  if (errors.length > 0) console.log('The first error:', errors[0]);
  return errors.length;
}

await measureOverhead();
process.exit((await measureLoad()) > 0 ? 1 : 0);
