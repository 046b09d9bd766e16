import { EspalierError, InputError, messageOf, ProviderError } from '../../core/errors.ts';
import { requirePeers } from '../peers.ts';
import type { Model, NamedModel } from '../types.ts';
import { untilAborted } from '../waiting.ts';
import type { Runtime, RuntimeSettings } from './runtime.ts';
import { locateWeights } from './weights.ts';

const DEFAULT_CONTEXT_TOKENS = 4096;

/** One call uses every core, so the calls of all embedded models in this process take turns. */
let lastTurn: Promise<unknown> = Promise.resolve();

/** Opens a `local:` model. Nothing is downloaded or loaded until its first call. */
export async function openLocalModel(
  name: string,
  options: { onProgress?: (line: string) => void } = {},
): Promise<NamedModel> {
  const weights = locateWeights(name);
  const settings: RuntimeSettings = {
    threads: countFromEnvironment('ESPALIER_THREADS'),
    contextTokens: countFromEnvironment('ESPALIER_CONTEXT_TOKENS') ?? DEFAULT_CONTEXT_TOKENS,
  };
  requirePeers(name, 'the embedded runtime', ['node-llama-cpp'], 'npm install node-llama-cpp@3.21.1');
  const closing = new AbortController();
  let loading: Promise<Runtime> | undefined;

  const load = async () => {
    try {
      const path = await weights.obtain({
        name,
        signal: closing.signal,
        report: options.onProgress ?? (() => {}),
      });
      const { loadRuntime } = await import('./runtime.ts');
      return await loadRuntime(name, path, settings);
    } catch (error) {
      loading = undefined;
      throw error;
    }
  };

  const call: Model = async (request, context = {}) => {
    const signal = AbortSignal.any([closing.signal, ...(context.signal ? [context.signal] : [])]);
    const answer = async () => {
      loading ??= load();
      const runtime = await loading;
      return takeTurn(() => {
        signal.throwIfAborted();
        return runtime.answer(request, { ...context, signal });
      });
    };
    try {
      // An abort waits neither for a download nor for the calls ahead of this one.
      return await untilAborted(signal, answer);
    } catch (error) {
      if (signal.aborted || error instanceof EspalierError) throw error;
      throw new ProviderError(`${name}: ${messageOf(error)}`, { retryable: false, cause: error });
    }
  };

  return {
    name,
    call,
    ...(weights.revision && { identity: `${name}@${weights.revision}` }),
    priceOf: () => 0,
    terse: true,
    // Its first call may have to download it.
    timeoutMs: Infinity,
    defaultMaxTokens: 256,
    maxConcurrency: 1,
    async close() {
      closing.abort(new ProviderError(`${name}: the model has been closed.`, { retryable: false }));
      const runtime = await loading?.catch(() => undefined);
      if (runtime) await takeTurn(() => runtime.dispose());
    },
  };
}

function takeTurn<T>(work: () => Promise<T>): Promise<T> {
  const turn = lastTurn.then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}

function countFromEnvironment(variable: string): number | undefined {
  const value = process.env[variable];
  if (!value) return undefined;
  if (/^[1-9]\d*$/.test(value)) return Number(value);
  throw new InputError(
    variable,
    `"${value}" is not a count`,
    'Give a whole number of 1 or more, or unset it.',
  );
}
