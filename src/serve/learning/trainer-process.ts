// The process in which `serve --learn` runs one search or test. The server ends it once it has the result.
import { constants, getPriority, setPriority } from 'node:os';
import { messageOf } from '../../core/errors.ts';
import type { EmbeddingSource } from '../../model/embed/types.ts';
import { unpackError } from '../../session/queue/packed-errors.ts';
import type { FromTrainer, Job, Order, ToTrainer } from './trainer.ts';

const waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
let orders = 0;

const send = (message: FromTrainer) => process.send?.(message);

function buy<Value>(order: Order): Promise<Value> {
  const id = orders++;
  send({ id, order });
  return new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
}

/** A local embedder runs here. A hosted one is paid for, so the server calls it. */
async function findEmbedder(name: string): Promise<EmbeddingSource | undefined> {
  if (name.startsWith('local:')) return undefined;
  const { openEmbedder } = await import('../../model/embed/open.ts');
  const source = await openEmbedder(
    { name, signal: new AbortController().signal, report() {} },
    (model) => model,
  );
  return { ...source, embed: (text) => buy({ embed: text }) };
}

async function run(job: Job): Promise<void> {
  try {
    const { runJob } = await import('./jobs.ts');
    send({ result: await runJob(job, { call: (...call) => buy({ call }), findEmbedder }) });
  } catch (error) {
    send({ failure: messageOf(error) });
  }
}

setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
// A signal to the whole group is the server's to act on. Ending here first would look like a failed job.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.on('disconnect', () => process.exit());
process.on('message', (message: ToTrainer) => {
  if ('job' in message) return void run(message.job);
  const order = waiting.get(message.id);
  waiting.delete(message.id);
  if ('error' in message) order?.reject(unpackError(message.error));
  else order?.resolve(message.value);
});
