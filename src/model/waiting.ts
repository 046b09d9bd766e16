import type { MaybePromise } from '../core/json.ts';

/** A longer timer would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

function listenersOf(signal: AbortSignal): Set<() => void> {
  const known = listeners.get(signal);
  if (known) return known;
  const created = new Set<() => void>();
  listeners.set(signal, created);
  signal.addEventListener('abort', () => {
    for (const listener of created) listener();
  });
  return created;
}

/**
 * Calls `listener` when a signal that is still live aborts, and returns the way to stop listening.
 * Thousands of calls share one signal, whose own list is linear and warns at eleven listeners.
 */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  const set = signal && listenersOf(signal).add(listener);
  return () => set?.delete(listener);
}

/** Waits for work that may ignore `signal`, but only until that fires. */
export async function untilAborted<T>(
  signal: AbortSignal | undefined,
  work: () => MaybePromise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  let stopListening = () => {};
  try {
    return await new Promise((resolve, reject) => {
      stopListening = onAbort(signal, () => reject(signal?.reason));
      Promise.resolve(work()).then(resolve, reject);
    });
  } finally {
    stopListening();
  }
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const timer = setTimeout(() => {
      stopListening();
      resolve();
    }, ms);
    const stopListening = onAbort(signal, () => {
      clearTimeout(timer);
      reject(signal?.reason);
    });
  });
}

interface Waiter {
  /** Tries to end the wait, and says whether it is over. */
  advance: () => boolean;
  next?: Waiter;
}

/** A first-in, first-out line of callers, each waiting for a `T`. Every operation takes constant time. */
export class WaitingLine<T> {
  #first: Waiter | undefined;
  #last: Waiter | undefined;

  get empty(): boolean {
    return this.#first === undefined;
  }

  /** While this caller is first, `take` is tried at each `advance` until it gives a value or throws. */
  join(take: () => T | undefined, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const stopListening = onAbort(signal, () => {
        reject(signal?.reason);
        this.advance();
      });
      this.#append(() => {
        if (signal?.aborted) return true;
        try {
          const taken = take();
          if (taken === undefined) return false;
          resolve(taken);
        } catch (error) {
          reject(error);
        }
        stopListening();
        return true;
      });
    });
  }

  advance(): void {
    while (this.#first?.advance()) this.#first = this.#first.next;
    if (!this.#first) this.#last = undefined;
  }

  #append(advance: () => boolean): void {
    const waiter: Waiter = { advance };
    if (this.#last) this.#last.next = waiter;
    else this.#first = waiter;
    this.#last = waiter;
  }
}
