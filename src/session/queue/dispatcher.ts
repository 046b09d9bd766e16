import { randomUUID } from 'node:crypto';
import { ProviderError } from '../../core/errors.ts';
import { onAbort, pause } from '../../model/waiting.ts';
import type { SharedOptions } from '../options.ts';
import { type Link, TICK_MS, TICKS_UNTIL_GONE } from './link.ts';
import type { Bid, Done, Heartbeat, Offer, Terms, ToCoordinator, ToWorker, Work } from './messages.ts';
import { unpackError } from './packed-errors.ts';
import { Roster } from './roster.ts';
import { TicketQueues } from './ticket-queues.ts';

/** A worker that is connected but silent for this long has frozen, or its machine has. */
const TICKS_UNTIL_FROZEN = 60;
const TICKS_UNTIL_WARNING = 10;

/** A worker was lost with the job in hand. The call may have been made, so it costs its worst case. */
export class WorkerLost extends ProviderError {
  constructor(what: string) {
    super(`${what}: a worker was lost while it held the job`, { retryable: true });
  }
}

export interface Job {
  queue: string;
  /** The model's name, or "the verifier". */
  what: string;
  work: Work;
}

interface Pending extends Job {
  holder?: { worker: string; bid: string };
  /** Since it was first offered, or since its holder last vouched for it. */
  silentTicks: number;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

type Listeners = Pick<SharedOptions, 'onProgress' | 'onWarning'>;

/** Gives each job to one worker, at most once, and waits for the result however long that takes. */
export class Dispatcher {
  readonly roster: Roster;
  private readonly link: Link<ToCoordinator, ToWorker>;
  private readonly queues: TicketQueues;
  private readonly listeners: Listeners;
  private readonly pending = new Map<string, Pending>();
  private readonly refused = new Set<string>();
  /** By worker. One is dropped when its silence is reported, so that this is said once. */
  private readonly labels = new Map<string, string>();

  constructor(link: Link<ToCoordinator, ToWorker>, terms: Terms, listeners: Listeners) {
    this.link = link;
    this.roster = new Roster(terms);
    this.queues = new TicketQueues(link);
    this.listeners = listeners;
  }

  async start(): Promise<void> {
    await this.link.listen('coordinators', this);
    await this.link.send('workers', { type: 'roll-call' });
  }

  /** Rejects with the worker's error, with `WorkerLost`, or with the signal's reason. */
  async submit<Value>(job: Job, signal: AbortSignal | undefined): Promise<Value> {
    signal?.throwIfAborted();
    const ticket = randomUUID();
    const stopListening = onAbort(signal, () => this.abandon(ticket, signal?.reason));
    try {
      return (await new Promise((resolve, reject) => {
        this.pending.set(ticket, { ...job, silentTicks: 0, resolve, reject });
        this.queues.offer(job.queue, [ticket]);
      })) as Value;
    } finally {
      stopListening();
    }
  }

  /** Waits for a worker that has the model, and returns its description. */
  async describe(name: string, signal: AbortSignal | undefined): Promise<Offer> {
    for (let looks = 0; ; looks++) {
      const offer = this.roster.find(name);
      if (offer) return offer;
      if (looks > 1) this.sayWaiting(name);
      await pause(TICK_MS / 2, signal);
    }
  }

  async close(): Promise<void> {
    for (const ticket of this.pending.keys()) this.abandon(ticket, new Error('The queue was closed.'));
    await this.queues.flush();
    this.link.close();
  }

  receive(message: ToCoordinator): void {
    if (message.type === 'claim') this.answerBid(message);
    else if (message.type === 'done') this.finish(message);
    else this.hear(message);
  }

  async tick(): Promise<void> {
    this.roster.tick();
    const unheld = new Map<string, { what: string; tickets: string[] }>();
    const overdue: [ticket: string, job: Pending, worker: string][] = [];
    for (const [ticket, job] of this.pending) {
      job.silentTicks++;
      if (job.holder) {
        if (job.silentTicks >= TICKS_UNTIL_GONE) overdue.push([ticket, job, job.holder.worker]);
      } else if (job.silentTicks > 1) {
        const waiting = unheld.get(job.queue) ?? { what: job.what, tickets: [] };
        unheld.set(job.queue, waiting);
        waiting.tickets.push(ticket);
      }
    }
    for (const [queue, { what, tickets }] of unheld) {
      // Redis may have restarted, or a worker have dropped the ticket while this process was cut off.
      this.queues.offer(queue, tickets);
      if (!this.roster.isServed(queue)) this.sayWaiting(what);
    }
    for (const [ticket, job, worker] of overdue) {
      if (job.silentTicks >= TICKS_UNTIL_FROZEN || !(await this.link.isConnected(worker))) {
        this.abandon(ticket, new WorkerLost(job.what));
      } else if (job.silentTicks >= TICKS_UNTIL_WARNING) {
        this.warnOfSilence(worker);
      }
    }
  }

  private answerBid({ worker, ticket, claim: bid }: Bid): void {
    const job = this.pending.get(ticket);
    if (job && !job.holder) {
      job.holder = { worker, bid };
      job.silentTicks = 0;
    }
    const isHolder = job?.holder?.bid === bid;
    void this.link.send(
      worker,
      isHolder ? { type: 'grant', claim: bid, work: job.work } : { type: 'cancel', claim: bid },
    );
  }

  private finish({ ticket, value, error }: Done): void {
    const job = this.pending.get(ticket);
    this.pending.delete(ticket);
    if (error) job?.reject(unpackError(error));
    else job?.resolve(value);
  }

  private hear(heartbeat: Heartbeat): void {
    const { worker, label } = heartbeat;
    this.labels.set(worker, label);
    const reason = this.roster.hear(heartbeat);
    if (reason !== undefined && !this.refused.has(worker)) {
      this.refused.add(worker);
      this.listeners.onWarning?.(`The worker ${label} is refused: ${reason}`);
      void this.link.send(worker, { type: 'refused', reason });
    }
    const held = new Set(heartbeat.claims);
    for (const [ticket, job] of this.pending) {
      if (job.holder?.worker !== worker) continue;
      if (held.has(job.holder.bid)) job.silentTicks = 0;
      else this.abandon(ticket, new WorkerLost(job.what));
    }
  }

  private abandon(ticket: string, reason: unknown): void {
    const job = this.pending.get(ticket);
    if (!job) return;
    this.pending.delete(ticket);
    if (job.holder) void this.link.send(job.holder.worker, { type: 'cancel', claim: job.holder.bid });
    else this.queues.withdraw(job.queue, ticket);
    job.reject(reason);
  }

  private warnOfSilence(worker: string): void {
    const label = this.labels.get(worker);
    if (!this.labels.delete(worker)) return;
    this.listeners.onWarning?.(`The worker ${label} is silent. After a minute, its jobs go to another.`);
  }

  private sayWaiting(what: string): void {
    this.listeners.onProgress?.(`Waiting for a worker that runs ${what} on ${this.link.address.shown}`);
  }
}
