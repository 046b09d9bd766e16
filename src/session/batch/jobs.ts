import { randomBytes } from 'node:crypto';
import { InputError, ProviderError, StoppedError } from '../../core/errors.ts';
import { plural } from '../../core/format.ts';
import type { BatchApi, Ending } from '../../model/batch/types.ts';
import { Unreachable } from '../../model/faults.ts';
import { withRetry } from '../../model/retry.ts';
import { pause } from '../../model/waiting.ts';
import {
  confirmBatch,
  forgetBatch,
  isKnownBatch,
  recordBatch,
  type StoredBatch,
} from '../../store/batches.ts';
import type { Database } from '../../store/database.ts';

const POLL_MS = { first: 200, longest: 60_000, growth: 1.5 };
/** A wait of hours should outlast a short outage. */
const MOST_FAILED_POLLS = 5;
/** How long a batch that was being submitted as a process died may take to be listed. */
const LISTING_DELAY_MS = 5000;

/** What batches need of their session. */
export interface BatchHost {
  store(): Database;
  announce(line: string): void;
  progress(activity: string, done?: number): void;
}

export const lineId = ({ id }: StoredBatch, position: number): string => `${id}-${position}`;

/** Whether a service may have acted on a request that failed. */
const mayHaveWorked = (error: unknown) =>
  error instanceof ProviderError && !(error instanceof Unreachable) && !((error.status ?? 500) < 500);

/**
 * One model's batches at its service. Each is recorded before it is submitted. Where the service's answer to that is
 * lost, the batch is sought in the service's list, and is submitted again only if it is not there.
 */
export class Jobs {
  readonly #endings = new Map<string, Promise<Ending | undefined>>();
  readonly #name: string;
  readonly #api: BatchApi;
  readonly #host: BatchHost;
  readonly #signal: AbortSignal;

  constructor(name: string, api: BatchApi, host: BatchHost, signal: AbortSignal) {
    this.#name = name;
    this.#api = api;
    this.#host = host;
    this.#signal = signal;
  }

  /** Submits requests under the keys of their draws, unless another process has just done so for one of them. */
  async submit(requests: readonly { key: string; body: string }[]): Promise<void> {
    const batch: StoredBatch = {
      id: randomBytes(12).toString('hex'),
      remote: null,
      clue: '',
      at: Date.now(),
    };
    const { clue, create } = await this.#api.prepare(
      requests.map(({ body }, at) => ({ id: lineId(batch, at), body })),
    );
    batch.clue = clue;
    const store = this.#host.store();
    const keys = requests.map(({ key }) => key);
    const attempt = async () => {
      if (!recordBatch(store, batch, keys)) return undefined;
      try {
        return await create();
      } catch (error) {
        this.#signal.throwIfAborted();
        if (mayHaveWorked(error) && (await this.#candidatesFor(batch)).length > 0) return undefined;
        forgetBatch(store, batch.id);
        throw error;
      }
    };
    const remote = await withRetry(attempt, { name: this.#name })(undefined, { signal: this.#signal });
    if (!remote) return;
    confirmBatch(store, batch.id, remote);
    this.#host.announce(
      `Submitted ${plural(requests.length, 'call')} to ${this.#name} as a batch, which may take a day. You can stop now, and the same command resumes.`,
    );
  }

  /** Waits for a batch to end. Nothing, if it turns out never to have been submitted. */
  endingOf(batch: StoredBatch): Promise<Ending | undefined> {
    const ending = this.#endings.get(batch.id) ?? this.#watch(batch);
    this.#endings.set(batch.id, ending);
    return ending;
  }

  async untilAllEnded(): Promise<void> {
    await Promise.allSettled(this.#endings.values());
  }

  async #watch(batch: StoredBatch): Promise<Ending | undefined> {
    if (batch.remote) {
      const ending = await this.#poll(batch.remote);
      if (ending) return ending;
      throw new InputError(
        this.#name,
        `the service does not know the batch ${batch.remote}, which this store is waiting for`,
        'Use the key of the account that submitted it, or another store to pay for its calls again.',
      );
    }
    for (const remote of await this.#candidatesFor(batch)) {
      const ending = await this.#poll(remote);
      const [first = batch.id] = ending?.results.keys() ?? [];
      if (!ending || !first.startsWith(batch.id)) continue;
      confirmBatch(this.#host.store(), batch.id, remote);
      return ending;
    }
    return undefined;
  }

  async #candidatesFor({ clue, at }: StoredBatch): Promise<string[]> {
    // Another batch may fit the clue too, so even a match is no reason to stop waiting for this one.
    await pause(LISTING_DELAY_MS, this.#signal);
    return (await this.#api.find(clue, at)).filter((remote) => !isKnownBatch(this.#host.store(), remote));
  }

  async #poll(remote: string): Promise<Ending | undefined> {
    let failures = 0;
    for (let waitMs = POLL_MS.first; ; waitMs = Math.min(POLL_MS.longest, waitMs * POLL_MS.growth)) {
      try {
        const state = await this.#api.check(remote);
        if (typeof state !== 'number') return state;
        failures = 0;
        this.#host.progress(`Waiting for the batch ${remote}; calls done`, state);
      } catch (error) {
        const isPassing = error instanceof ProviderError || error instanceof StoppedError;
        if (!isPassing || ++failures === MOST_FAILED_POLLS) throw error;
      }
      await pause(waitMs, this.#signal);
    }
  }
}
