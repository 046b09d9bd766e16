import { setImmediate as nextTurn } from 'node:timers/promises';
import { pMapIterable } from 'p-map';

const LONGEST_TURN_MS = 25;
let turnStarted = performance.now();

/**
 * Work on stored draws never waits for anything, so it would starve timers and signal handlers.
 * Returns a promise when it is time to let them run.
 */
export function yieldIfBusy(): Promise<void> | undefined {
  if (performance.now() - turnStarted < LONGEST_TURN_MS) return undefined;
  return nextTurn().then(() => {
    turnStarted = performance.now();
  });
}

/** Like `Promise.all`, but it leaves nothing in flight, and timing never decides which error is thrown. */
export async function allInOrder<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(tasks)).map((outcome) => {
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  });
}

/** Maps with at most `limit` in flight. After a failure it starts nothing new, and waits for the rest. */
export async function mapConcurrently<T, R>(
  items: readonly T[],
  limit: number,
  map: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  let next = 0;
  const work = async () => {
    while (next < items.length) {
      const index = next++;
      try {
        results[index] = await map(items[index] as T, index);
      } catch (error) {
        next = items.length;
        throw error;
      }
      const pause = yieldIfBusy();
      if (pause) await pause;
    }
  };
  await allInOrder(Array.from({ length: Math.min(limit, items.length) }, work));
  return results;
}

/**
 * Maps a stream in input order, at most `window` items ahead of the reader and `limit` in flight. A result comes out
 * as soon as it is due, even while the source is silent. However it ends, it leaves nothing in flight.
 */
export async function* mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  window: number,
  map: (item: T, index: number) => Promise<R>,
  limit = window,
): AsyncGenerator<R> {
  const running = new Set<Promise<R>>();
  const tracked = (item: T, index: number) => {
    const result = map(item, index);
    running.add(result);
    return result.finally(() => running.delete(result));
  };
  try {
    for await (const result of pMapIterable(items, tracked, { concurrency: limit, backpressure: window })) {
      yield result as R;
      await yieldIfBusy();
    }
  } finally {
    await Promise.allSettled(running);
  }
}
