import { callTool } from '../frames/call.ts';
import type { StageAdapter } from './options.ts';

/**
 * Calls a stage's adapter, and rejects if it fails or `signal` fires. A function that declares a callback is
 * waited for until it calls it, or until its promise gives a value.
 */
export async function invoke(
  adapter: StageAdapter,
  name: string,
  payload: Record<string, unknown>,
  signal: AbortSignal,
): Promise<unknown> {
  signal.throwIfAborted();
  if (typeof adapter !== 'function')
    return callTool(adapter, { ...payload, name, arguments: payload }, { signal });
  let onAbort = () => {};
  try {
    return await new Promise((resolve, reject) => {
      onAbort = () => reject(signal.reason);
      signal.addEventListener('abort', onAbort);
      const returned = adapter(payload, (error, result) => (error ? reject(error) : resolve(result)));
      const callsBack = adapter.length >= 2;
      if (callsBack && !(returned instanceof Promise)) return;
      Promise.resolve(returned).then((value) => (callsBack && value === undefined) || resolve(value), reject);
    });
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}
