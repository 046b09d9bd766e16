import { hostname } from 'node:os';
import type { Worker } from 'bullmq';
import { domainFrom } from '../../domain/load.ts';
import type { Domain } from '../../domain/types.ts';
import { resolveModel } from '../../model/resolve.ts';
import { withTimeLimit } from '../../model/retry.ts';
import type { NamedModel } from '../../model/types.ts';
import { requireCount, type SharedOptions } from '../options.ts';
import { HeldTickets, type Perform } from './held-tickets.ts';
import { Link, TICK_MS } from './link.ts';
import { offerOf, queueName, type Ticket, type ToCoordinator, type ToWorker, termsFor } from './messages.ts';

const DEFAULT_CONCURRENCY = 8;

/** A ticket is granted once however often it is drawn, so BullMQ may hand a stalled one on early and often. */
const BULL_OPTIONS = {
  lockDuration: 5 * TICK_MS,
  stalledInterval: 2 * TICK_MS,
  maxStalledCount: Number.MAX_SAFE_INTEGER,
  runRetryDelay: TICK_MS,
};

/** What BullMQ says when a ticket has been handed on or Redis has restarted. The bid is unharmed. */
const LOST_TICKET = /lock|Missing key|not in the active state/i;

interface WorkerOptions
  extends Pick<SharedOptions, 'concurrency' | 'findModel' | 'onProgress' | 'onWarning'> {
  /** The address of Redis. */
  queue: string;
  domain: string;
  /** The only models that it will call. */
  models: readonly string[];
}

interface RunningWorker {
  /** The address of Redis, without its password. */
  address: string;
  /** Takes no more jobs, and finishes those in hand. */
  close(): Promise<void>;
}

function caller(model: NamedModel): Perform {
  const call = withTimeLimit(model);
  return async (work, signal) => {
    if (work.kind !== 'call') throw new Error(`The queue of ${model.name} gave a job for the verifier.`);
    return call(work.request, { ...work.context, signal });
  };
}

function verifier(domain: Domain): Perform {
  return async (work) => {
    if (work.kind === 'call') throw new Error("The verifier's queue gave a job for a model.");
    return (work.kind === 'check' ? domain.check : domain.grade)(work.answer, work.instance);
  };
}

async function openModels({ models: names, findModel, onProgress }: WorkerOptions): Promise<NamedModel[]> {
  const models: NamedModel[] = [];
  for (const name of new Set(names)) {
    models.push((await findModel?.(name)) ?? (await resolveModel(name, { onProgress })));
  }
  return models;
}

/** Makes model calls and runs the verifier for every coordinator that has the same domain and version. */
export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  const concurrency = requireCount('--concurrency', options.concurrency ?? DEFAULT_CONCURRENCY);
  const domain = await domainFrom(options.domain);
  const models = await openModels(options);
  const terms = termsFor(domain.hash);
  const link = await Link.open<ToWorker, ToCoordinator>(options.queue, options.onWarning);
  const tickets = new HeldTickets(link);

  const profile = {
    worker: link.id,
    label: `${hostname()}/${process.pid}`,
    terms,
    models: models.map(offerOf),
  };
  const beat = () => link.send('coordinators', { type: 'heartbeat', ...profile, claims: tickets.ids });
  await link.listen('workers', {
    receive(message) {
      if (message.type === 'grant') tickets.grant(message.claim, message.work);
      else if (message.type === 'cancel') tickets.cancel(message.claim);
      else if (message.type === 'roll-call') void beat();
      else options.onWarning?.(`A coordinator refused this worker: ${message.reason}`);
    },
    async tick() {
      await beat();
      await tickets.tick();
    },
  });
  await beat();

  const consume = (queue: string, perform: Perform, most = Infinity): Worker<Ticket> =>
    new link.bull.Worker<Ticket>(queue, ({ data }) => tickets.take(data, perform), {
      ...link.queueOptions,
      ...BULL_OPTIONS,
      concurrency: Math.min(concurrency, most),
    }).on('error', (error) => {
      if (!LOST_TICKET.test(error.message)) link.complain(error);
    });
  const consumers = [
    consume(queueName(terms), verifier(domain)),
    ...models.map((model) => consume(queueName(terms, model), caller(model), model.maxConcurrency)),
  ];

  return {
    address: link.address.shown,
    async close() {
      // BullMQ's own gentle close waits for Redis, which may never return.
      await Promise.all(consumers.map((consumer) => consumer.pause(true)));
      await tickets.finish();
      await Promise.all(consumers.map((consumer) => consumer.close(true)));
      link.close();
      for (const model of models) await model.close?.();
    },
  };
}
