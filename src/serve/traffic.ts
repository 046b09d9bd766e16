import type { ServerResponse } from 'node:http';
import { ApiError } from './api-error.ts';

const SOON = { retryAfterSeconds: 1 };

/** The requests in flight: how many may be, when each is given up, and when the last has ended. */
export class Traffic {
  private readonly limit: number;
  inFlight = 0;
  private onIdle: (() => void) | undefined;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Throws `ApiError` once a drain has begun. */
  requireOpen(): void {
    if (this.onIdle) throw new ApiError('draining', 'The server is shutting down.', SOON);
  }

  /** Runs `work` if there is room. Its signal aborts when the client hangs up. */
  async admit<T>(response: ServerResponse, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.requireOpen();
    if (this.inFlight >= this.limit) {
      throw new ApiError(
        'too_many_requests',
        `The limit of ${this.limit} requests in flight is reached.`,
        SOON,
      );
    }
    this.inFlight++;
    const hangUp = new AbortController();
    const closed = new Promise<void>((resolve) => {
      response.once('close', () => {
        if (!response.writableEnded) hangUp.abort(new ApiError('invalid_request', 'The client hung up.'));
        resolve();
      });
    });
    try {
      return await work(hangUp.signal);
    } finally {
      if (this.onIdle) response.shouldKeepAlive = false;
      void closed.then(() => {
        if (--this.inFlight === 0) this.onIdle?.();
      });
    }
  }

  /** Admits no more, and resolves when every admitted request has had its whole response. */
  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.onIdle = resolve;
      if (this.inFlight === 0) resolve();
    });
  }
}
