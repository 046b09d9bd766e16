import { randomUUID } from 'node:crypto';
import { pause } from '../../model/waiting.ts';
import { type Link, TICK_MS, TICKS_UNTIL_GONE } from './link.ts';
import type { Done, Ticket, ToCoordinator, ToWorker, Work } from './messages.ts';
import { packError } from './packed-errors.ts';

/** A suspended coordinator must not hold a worker for ever. It offers its ticket again when it wakes. */
const MOST_BIDS = 30;

export type Perform = (work: Work, signal: AbortSignal) => Promise<unknown>;

interface Held {
  coordinator: string;
  /** For how many ticks in a row the coordinator has not been connected. */
  absences: number;
  cancel: AbortController;
  grant?: (work: Work) => void;
}

/** A worker's side of the tickets that it has drawn. */
export class HeldTickets {
  private readonly link: Link<ToWorker, ToCoordinator>;
  private readonly held = new Map<string, Held>();
  private readonly running = new Set<Promise<void>>();
  private isFinishing = false;

  constructor(link: Link<ToWorker, ToCoordinator>) {
    this.link = link;
  }

  get ids(): string[] {
    return [...this.held.keys()];
  }

  /** Does a ticket's work if its coordinator still wants that, and delivers the result. */
  take(ticket: Ticket, perform: Perform): Promise<void> {
    if (this.isFinishing) return Promise.resolve();
    const bid = randomUUID();
    const held: Held = { coordinator: ticket.coordinator, absences: 0, cancel: new AbortController() };
    this.held.set(bid, held);
    const running = this.carryOut(ticket, bid, held, perform).finally(() => {
      this.held.delete(bid);
      this.running.delete(running);
    });
    this.running.add(running);
    return running;
  }

  grant(bid: string, work: Work): void {
    this.held.get(bid)?.grant?.(work);
  }

  cancel(bid: string): void {
    this.held.get(bid)?.cancel.abort();
  }

  /** Stops the work of coordinators that have gone. */
  async tick(): Promise<void> {
    const bids = [...this.held.values()];
    for (const coordinator of new Set(bids.map((held) => held.coordinator))) {
      const isConnected = await this.link.isConnected(coordinator);
      for (const held of bids.filter((each) => each.coordinator === coordinator)) {
        held.absences = isConnected ? 0 : held.absences + 1;
        if (held.absences >= TICKS_UNTIL_GONE) held.cancel.abort();
      }
    }
  }

  /**
   * Resolves when no bid is held. A queue may still deliver a ticket after it was paused. That one is dropped, since
   * its result might never be sent, and its coordinator offers it again.
   */
  async finish(): Promise<void> {
    this.isFinishing = true;
    await Promise.allSettled(this.running);
  }

  private async carryOut({ ticket }: Ticket, bid: string, held: Held, perform: Perform): Promise<void> {
    const { signal } = held.cancel;
    const work = await this.obtain(ticket, bid, held);
    if (!work) return;
    const done: Done = { type: 'done', ticket };
    try {
      done.value = await perform(work, signal);
    } catch (error) {
      done.error = packError(error);
    }
    // The result is paid for, so it waits for Redis to return.
    while (!signal.aborted && !(await this.link.send(held.coordinator, done))) await pause(TICK_MS / 4);
  }

  private async obtain(ticket: string, bid: string, held: Held): Promise<Work | undefined> {
    const answer = new Promise<Work | undefined>((resolve) => {
      held.grant = resolve;
      held.cancel.signal.addEventListener('abort', () => resolve(undefined));
    });
    let bids = 0;
    const ask = async () => {
      const message = { type: 'claim', worker: this.link.id, ticket, claim: bid } as const;
      const isHeard = ++bids <= MOST_BIDS && (await this.link.send(held.coordinator, message));
      if (!isHeard && held.grant) held.cancel.abort();
    };
    const repeating = setInterval(ask, TICK_MS);
    void ask();
    const work = await answer;
    held.grant = undefined;
    clearInterval(repeating);
    return work;
  }
}
