import { ProviderError } from '../core/errors.ts';
import { onAbort } from './waiting.ts';

/** The most that one request may hold. */
export interface GroupLimits {
  items: number;
  bytes: number;
}

/** Splits a list, in order, into groups within the limits. An item that is too large goes alone. */
export function inGroups<T>(items: readonly T[], limits: GroupLimits, bytesOf: (item: T) => number): T[][] {
  const groups: T[][] = [];
  let bytes = 0;
  for (const item of items) {
    const [last, size] = [groups.at(-1), bytesOf(item)];
    const fits = last && last.length < limits.items && bytes + size <= limits.bytes;
    if (fits) last.push(item);
    else groups.push([item]);
    bytes = fits ? bytes + size : size;
  }
  return groups;
}

interface Waiter<Result> {
  text: string;
  signal: AbortSignal | undefined;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

/**
 * Lets callers ask for one text each, and sends together the texts that arrive in one turn of the event loop.
 * `send` gives a result for each text, in order. It is aborted only when all its callers are.
 */
export function gathering<Result>(
  limits: GroupLimits,
  send: (texts: string[], signal: AbortSignal) => Promise<Result[]>,
): (text: string, signal?: AbortSignal) => Promise<Result> {
  const waiting: Waiter<Result>[] = [];

  async function serve(callers: Waiter<Result>[]): Promise<void> {
    const group = callers.filter(({ signal }) => !signal?.aborted);
    if (group.length === 0) return;
    const abandoned = new AbortController();
    let listening = group.length;
    const releases = group.map(({ signal }) =>
      onAbort(signal, () => {
        if (--listening === 0) abandoned.abort(signal?.reason);
      }),
    );
    try {
      const texts = group.map(({ text }) => text);
      for (const [at, result] of (await send(texts, abandoned.signal)).entries()) group[at]?.resolve(result);
    } catch (error) {
      // One text that the service refuses must not fail those that happened to go with it.
      if (error instanceof ProviderError && !error.retryable && group.length > 1)
        await Promise.all([serve(group.slice(0, group.length >> 1)), serve(group.slice(group.length >> 1))]);
      else for (const { reject } of group) reject(error);
    } finally {
      for (const release of releases) release();
    }
  }

  function flush(): void {
    for (const group of inGroups(waiting.splice(0), limits, ({ text }) => Buffer.byteLength(text)))
      void serve(group);
  }

  return (text, signal) => {
    let release = () => {};
    return new Promise<Result>((resolve, reject) => {
      signal?.throwIfAborted();
      release = onAbort(signal, () => reject(signal?.reason));
      if (waiting.push({ text, signal, resolve, reject }) === 1) setImmediate(flush);
    }).finally(release);
  };
}
