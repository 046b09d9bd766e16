import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { locateWeights } from '../../src/model/local/weights.ts';
import { llamaServer } from '../peers/installed.ts';

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Serves a `local:` model's weights with llama-server until this process ends, and returns its address. */
export async function startLlamaServer(name: string, logPath: string): Promise<string> {
  const job = { name, signal: new AbortController().signal, report: console.error };
  const weights = await locateWeights(name).obtain(job);
  const port = await freePort();
  const threads = process.env.ESPALIER_THREADS ?? '1';
  const flags = `--port ${port} --threads ${threads} --parallel 1 --ctx-size 8192 --flash-attn on --cache-ram 512 --poll 0 --offline --no-ui`;
  const log = openSync(logPath, 'w');
  const server = spawn(llamaServer(), ['--model', weights, ...flags.split(' ')], {
    stdio: ['ignore', log, log],
    env: { ...process.env, MKL_NUM_THREADS: threads, OMP_NUM_THREADS: threads },
  });
  server.unref();
  process.on('exit', () => server.kill());
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode !== null)
      throw new Error(`llama-server ended. See ${logPath}.`);
    await sleep(200);
  }
  return url;
}
