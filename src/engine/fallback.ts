import { ProviderError, StoppedError } from '../core/errors.ts';
import { TimedOut } from '../model/faults.ts';
import { onAbort } from '../model/waiting.ts';
import { printDuration } from '../protocol/print.ts';
import type { Fallback } from '../protocol/types.ts';
import { type Cover, type Runner, State } from './state.ts';
import type { Environment } from './types.ts';

class MissedDeadline extends TimedOut {}

/**
 * What a model did, if that is a reason to fall back. A spent budget or a wrong API key is the user's to mend.
 * Clients and logs are told this, so it repeats nothing that the service said.
 */
function lapseIn(error: unknown): string | undefined {
  if (error instanceof MissedDeadline) return error.message;
  if (error instanceof TimedOut) return 'timed out';
  if (error instanceof ProviderError) return error.status ? `failed with HTTP ${error.status}` : 'failed';
  if (!(error instanceof StoppedError)) return undefined;
  if (error.reason === 'quota') return 'is out of credit or quota';
  return error.reason === 'outage' ? 'is down' : undefined;
}

/** Runs a child on its own copy of the symbols, so that a fault leaves no half-made answer behind. */
async function runApart(child: Runner, state: State, cover: Cover | undefined): Promise<boolean> {
  const own = new State(state.run, state);
  own.cover = cover;
  try {
    const succeeded = await child(own);
    state.adopt(own);
    state.failure = own.failure ?? state.failure;
    return succeeded;
  } finally {
    state.ms += own.ms;
    state.asked |= own.asked;
    for (const step of own.steps) state.steps.push(step);
  }
}

/** Gives whether the child succeeded, or else a sentence on why the next must take over. */
async function attempt(
  child: Runner,
  state: State,
  deadlineMs: number | undefined,
): Promise<boolean | string> {
  const outer = state.cover?.signal ?? state.run.signal;
  outer?.throwIfAborted();
  const ending = new AbortController();
  const stopListening = onAbort(outer, () => ending.abort(outer?.reason));
  const miss = (ms: number) =>
    ending.abort(new MissedDeadline(`missed the deadline of ${printDuration(ms)}`));
  const timer = deadlineMs === undefined ? undefined : setTimeout(miss, deadlineMs, deadlineMs);
  const cover: Cover = { signal: ending.signal, hasFallback: true };
  const [msBefore, startedAt] = [state.ms, performance.now()];
  try {
    return await runApart(child, state, cover);
  } catch (error) {
    outer?.throwIfAborted();
    const lapse = lapseIn(error);
    if (lapse === undefined) throw error;
    state.ms = msBefore + Math.round(performance.now() - startedAt);
    return `${cover.failedModel ?? 'A model'} ${lapse}.`;
  } finally {
    clearTimeout(timer);
    stopListening();
  }
}

/** Where answers are scored, only the first child runs, and with no deadline: neither a fault nor timing may move a score. */
export function fallback({ deadlineMs }: Fallback, children: Runner[], { onFallback }: Environment): Runner {
  const [first, last] = [children[0], children.at(-1)] as [Runner, Runner];
  if (!onFallback) return (state) => runApart(first, state, undefined);
  const covered = children.slice(0, -1);
  return async (state, step) => {
    for (const child of covered) {
      const ending = await attempt(child, state, deadlineMs);
      if (typeof ending === 'boolean') return ending;
      state.run.fallback ??= ending;
      if (step) step.note ??= ending;
      onFallback(ending);
    }
    return runApart(last, state, state.cover ?? { signal: state.run.signal, hasFallback: false });
  };
}
