import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import { type Link, TICK_MS } from './link.ts';
import type { Ticket, ToCoordinator, ToWorker } from './messages.ts';

/** BullMQ logs every job's progress in a stream, which nothing here reads. */
const EVENTS_KEPT = 10;

/** A coordinator's side of the BullMQ queues. Nothing here waits for Redis or fails. */
export class TicketQueues {
  private readonly link: Link<ToCoordinator, ToWorker>;
  private readonly queues = new Map<string, Queue<Ticket>>();
  private readonly withdrawals = new Set<Promise<unknown>>();

  constructor(link: Link<ToCoordinator, ToWorker>) {
    this.link = link;
  }

  /** Offering a ticket that is still in its queue changes nothing. */
  offer(queue: string, tickets: readonly string[]): void {
    if (!this.link.ready) return;
    const jobs = tickets.map((ticket) => ({
      name: 'ticket',
      data: { ticket, coordinator: this.link.id },
      opts: { jobId: ticket, removeOnComplete: true, removeOnFail: true },
    }));
    this.named(queue).addBulk(jobs).catch(this.link.complain);
  }

  withdraw(queue: string, ticket: string): void {
    if (!this.link.ready) return;
    const withdrawal = this.named(queue)
      .remove(ticket)
      .catch(this.link.complain)
      .finally(() => this.withdrawals.delete(withdrawal));
    this.withdrawals.add(withdrawal);
  }

  /** Gives the last withdrawals a moment to reach Redis. */
  async flush(): Promise<void> {
    await Promise.race([Promise.all(this.withdrawals), sleep(TICK_MS, undefined, { ref: false })]);
  }

  private named(name: string): Queue<Ticket> {
    let queue = this.queues.get(name);
    if (!queue) {
      const options = { ...this.link.queueOptions, streams: { events: { maxLen: EVENTS_KEPT } } };
      queue = new this.link.bull.Queue<Ticket>(name, options).on('error', this.link.complain);
      this.queues.set(name, queue);
    }
    return queue;
  }
}
