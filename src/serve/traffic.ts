import type { ServerResponse } from 'node:http';
import { ApiError } from './api-error.ts';

const SOON = { retryAfterSeconds: 1 };
/** During a drain, a request that is found waiting for its client at two looks in a row is cut off. */
const LOOK_INTERVAL_MS = 1500;

const waitsForClient = (response: ServerResponse) => !response.req.complete || response.writableEnded;

/** The requests in flight: how many may be, when each is given up, and when the last has ended. */
export class Traffic {
  private readonly limit: number;
  private readonly responses = new Set<ServerResponse>();
  private onIdle: (() => void) | undefined;

  constructor(limit: number) {
    this.limit = limit;
  }

  get inFlight(): number {
    return this.responses.size;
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
    this.responses.add(response);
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
      void closed.then(() => this.release(response));
    }
  }

  /**
   * Admits no more, and resolves when every admitted request has had its whole response. It waits for a protocol,
   * but only briefly for a client to send or to read: a server that is closing applies none of its time limits.
   */
  async drain(): Promise<void> {
    let waiting = new Set<ServerResponse>();
    const looks = setInterval(() => {
      const earlier = waiting;
      waiting = new Set([...this.responses].filter(waitsForClient));
      for (const response of waiting) {
        if (!earlier.has(response)) continue;
        response.req.socket.destroy();
        this.release(response);
      }
    }, LOOK_INTERVAL_MS);
    await new Promise<void>((resolve) => {
      this.onIdle = resolve;
      if (this.inFlight === 0) resolve();
    });
    clearInterval(looks);
  }

  private release(response: ServerResponse): void {
    this.responses.delete(response);
    if (this.inFlight === 0) this.onIdle?.();
  }
}
