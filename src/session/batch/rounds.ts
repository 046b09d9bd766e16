import { setMaxListeners } from 'node:events';
import { onAbort, pause } from '../../model/waiting.ts';

/** Longer than the wait before a first few retries, so that a round's failures go back together. */
const QUIET_MS = 500;

/** Tells when a round is complete: every row that can go on is waiting for a batch. */
export class Rounds {
  readonly #closing = new AbortController();
  readonly #release: () => void;
  #events = 0;
  #busy = 0;

  constructor(signal: AbortSignal | undefined) {
    setMaxListeners(0, this.signal);
    this.#release = onAbort(signal, () => this.#closing.abort(signal?.reason));
  }

  /** Ends all waiting when the session is stopped or closed. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  noteArrival(): void {
    this.#events++;
  }

  /** Keeps the round open during work after which a row may join it, such as a direct call. */
  async holdFor<T>(work: Promise<T>): Promise<T> {
    this.#busy++;
    try {
      return await work;
    } finally {
      this.#busy--;
      this.#events++;
    }
  }

  async untilComplete(): Promise<void> {
    for (let seen = -1; seen !== this.#events || this.#busy > 0; ) {
      seen = this.#events;
      await pause(QUIET_MS, this.signal);
    }
  }

  close(): void {
    this.#release();
    this.#closing.abort();
  }
}
