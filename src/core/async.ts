import { setImmediate as nextTurn } from 'node:timers/promises';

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

const ignore = () => undefined;

/** Whether `promise` settles no later than `rival`, either way. */
function settlesFirst(promise: Promise<unknown>, rival: Promise<unknown>): Promise<boolean> {
  const [won, lost] = [() => true, () => false];
  return Promise.race([promise.then(won, won), rival.then(lost, lost)]);
}

/**
 * Maps a stream in input order, holding at most `window` items. A result comes out as soon as it is due,
 * even while the source is silent.
 */
export async function* mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  window: number,
  map: (item: T, index: number) => Promise<R>,
): AsyncGenerator<R> {
  const source = (async function* () {
    yield* items;
  })();
  const pending: Promise<R>[] = [];
  let reading: Promise<IteratorResult<T>> | undefined;
  let [index, hasEnded] = [0, false];
  try {
    while (!hasEnded || pending.length > 0) {
      const [oldest] = pending;
      if (!hasEnded && pending.length < window) {
        reading ??= source.next();
        if (!oldest || (await settlesFirst(reading, oldest))) {
          const read = await reading.catch(ignore);
          if (read && !read.done) {
            const result = map(read.value, index++);
            result.catch(ignore);
            pending.push(result);
            reading = undefined;
          } else hasEnded = true;
          continue;
        }
      }
      pending.shift();
      if (oldest) yield await oldest;
      await yieldIfBusy();
    }
    // A source that failed does so only after every earlier result has come out.
    await reading;
  } finally {
    await Promise.allSettled(pending);
    source.return(undefined).catch(ignore);
  }
}
