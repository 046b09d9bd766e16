import { ProviderError, StoppedError } from '../core/errors.ts';
import type { Random } from '../core/random.ts';
import { TimedOut, Unreachable } from './faults.ts';
import type { CallContext, Model, NamedModel } from './types.ts';
import { LONGEST_TIMER_MS, onAbort, pause, untilAborted } from './waiting.ts';

/** When one attempt in five fails, one call in ten million fails them all. */
const ATTEMPTS = 10;
const BATCH_ATTEMPTS = 3;
const FIRST_WAIT_MS = 25;
const LONGEST_BACKOFF_MS = 800;
/** Rate limits are set by the minute, so a 429 is waited out for that long, however many attempts it takes. */
const LONGEST_RATE_LIMIT_BACKOFF_MS = 4000;
const PATIENCE_MS = 60_000;
const FAILURES_IN_AN_OUTAGE = 3;
/** A reasoning model can think for minutes. */
const LIVE_TIMEOUT_MS = 300_000;

/** A model, or any other request to its service. */
type Call<Request, Result> = (request: Request, context?: CallContext) => Promise<Result>;

/** Fails a call that is not complete, body included, after `ms`. It holds even if the model ignores its signal. */
export function withTimeout<Request, Result>(
  model: Call<Request, Result>,
  ms: number,
): Call<Request, Result> {
  return async (request, context) => {
    const outer = context?.signal;
    outer?.throwIfAborted();
    const inner = new AbortController();
    const timer = setTimeout(
      () => inner.abort(new TimedOut(`no complete reply within ${ms / 1000} s`)),
      Math.min(ms, LONGEST_TIMER_MS),
    );
    const stopListening = onAbort(outer, () => inner.abort(outer?.reason));
    try {
      return await untilAborted(inner.signal, () => model(request, { ...context, signal: inner.signal }));
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  };
}

/** A model under the time limit that the call sets, or else its own. */
export function withTimeLimit(model: NamedModel): Model {
  if (model.timesItself) return model.call;
  const usual = model.timeoutMs ?? ((model.source ?? 'live') === 'live' ? LIVE_TIMEOUT_MS : Infinity);
  return (request, context) => {
    const limit = context?.timeoutMs ?? usual;
    // A fallback's deadline must hold even if the model ignores its signal.
    const isFree = limit === Infinity && !context?.hasFallback;
    return (isFree ? model.call : withTimeout(model.call, limit))(request, context);
  };
}

export interface RetryOptions<Request = unknown, Result = unknown> {
  /** The model's name, for messages. */
  name?: string;
  sleep?: (ms: number, signal?: AbortSignal) => Promise<void>;
  random?: Random;
  /** Amends a result that came after so long a time of failed attempts. */
  late?: (result: Result, lostMs: number) => Result;
  /** A trivial request. If the service answers it, the fault lies with the rows, and there is no outage. */
  probe?: Request;
  /** Set when each attempt is a batch. It may take a day, so there are few, and their time shows no outage. */
  inBatches?: boolean;
  warn?: (warning: string) => void;
}

function waitAfter(error: ProviderError, attempt: number, random: Random): number {
  const longest = error.status === 429 ? LONGEST_RATE_LIMIT_BACKOFF_MS : LONGEST_BACKOFF_MS;
  const backoff = Math.min(longest, FIRST_WAIT_MS * 2 ** (attempt - 1));
  return Math.max(error.retryAfterMs ?? 0, backoff / 2) + (random() * backoff) / 2;
}

function stopped(name: string, problem: string, error: ProviderError): StoppedError {
  const reason = error.status === 429 || (error.retryAfterMs ?? 0) > PATIENCE_MS ? 'quota' : 'outage';
  const detail = error.message.replace(`${name}: `, '');
  const remedy =
    error instanceof Unreachable
      ? 'Check the address and that the server is running, then run the same command to resume.'
      : 'Run the same command later to resume.';
  return new StoppedError(reason, `${name} ${problem} (${detail}). ${remedy}`, { cause: error });
}

/**
 * Repeats calls that fail in a passing way. A call that fails every attempt rejects with its last
 * `ProviderError`, unless the service as a whole is down, which stops the run.
 */
export function withRetry<Request, Result>(
  model: Call<Request, Result>,
  options: RetryOptions<Request, Result> = {},
): Call<Request, Result> {
  const { name = 'The model', sleep = pause, random = Math.random } = options;
  let successes = 0;
  /** Instances that failed every attempt while nothing succeeded. One bad instance is not an outage. */
  const hopeless = new Set<unknown>();
  let probing: Promise<boolean> | undefined;

  async function answersProbe(probe: Request, { signal, instance }: CallContext): Promise<boolean> {
    // A user's model object may read the row, so it gets one with the same fields.
    const fields = Object.fromEntries(Object.keys(instance?.fields ?? {}).map((field) => [field, 'OK']));
    try {
      await model(probe, { signal, instance: { key: 'probe', fields }, timeoutMs: PATIENCE_MS });
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof StoppedError) throw error;
      // A refusal is an answer too.
      if (!(error instanceof ProviderError) || error.retryable) return false;
    } finally {
      probing = undefined;
    }
    successes++;
    hopeless.clear();
    return true;
  }

  /** On a resumed run the bad rows are all that is left to ask, so their failing says nothing about the service. */
  async function isDown(error: ProviderError, context: CallContext = {}): Promise<boolean> {
    if (options.probe === undefined || error.status === 429 || error instanceof Unreachable) return true;
    probing ??= answersProbe(options.probe, context);
    return !(await probing);
  }

  return async (request, context) => {
    const successesAtStart = successes;
    let failingSince: number | undefined;
    let [waitedMs, timeouts] = [0, 0];
    const start = performance.now();
    for (let attempt = 1; ; attempt++) {
      try {
        const lostMs = attempt === 1 ? 0 : Math.round(performance.now() - start);
        const reply = await model(request, context);
        successes++;
        if (hopeless.size > 0) hopeless.clear();
        return attempt > 1 && options.late ? options.late(reply, lostMs) : reply;
      } catch (error) {
        if (!(error instanceof ProviderError && error.retryable) || context?.hasFallback) throw error;
        context?.signal?.throwIfAborted();
        if (options.inBatches && attempt >= BATCH_ATTEMPTS) throw error;
        const askedMs = error.retryAfterMs ?? 0;
        if (askedMs > PATIENCE_MS)
          throw stopped(name, `asks for a wait of ${Math.ceil(askedMs / 1000)} s`, error);

        const silent = successes === successesAtStart;
        failingSince ??= performance.now();
        const isOverdue = attempt >= FAILURES_IN_AN_OUTAGE && performance.now() - failingSince > PATIENCE_MS;
        if (silent && isOverdue && (await isDown(error, context)))
          throw stopped(name, 'has answered nothing for over a minute', error);
        if (error instanceof TimedOut) {
          if (++timeouts >= FAILURES_IN_AN_OUTAGE && isOverdue) throw error;
          options.warn?.(`${name}: a call timed out, and is tried again (${error.message}).`);
        }
        if (attempt >= ATTEMPTS && (error.status !== 429 || waitedMs > PATIENCE_MS)) {
          if (error instanceof Unreachable) throw stopped(name, 'cannot be reached', error);
          if (silent && hopeless.size < FAILURES_IN_AN_OUTAGE)
            hopeless.add(context?.instance?.key ?? Symbol());
          if (hopeless.size >= FAILURES_IN_AN_OUTAGE && (await isDown(error, context)))
            throw stopped(name, 'keeps failing', error);
          throw error;
        }
        const waitMs = waitAfter(error, attempt, random);
        waitedMs += waitMs;
        await sleep(waitMs, context?.signal);
      }
    }
  };
}
