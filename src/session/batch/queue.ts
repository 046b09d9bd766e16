import { setImmediate as nextTurn } from 'node:timers/promises';
import { InputError, ProviderError, StoppedError } from '../../core/errors.ts';
import type { BatchApi, Ending, LineResult } from '../../model/batch/types.ts';
import { type GroupLimits, inGroups } from '../../model/gather.ts';
import type { Fetch } from '../../model/http.ts';
import { untilAborted } from '../../model/waiting.ts';
import { forgetPlace, type Place, placeOf } from '../../store/batches.ts';
import { type BatchHost, Jobs, lineId } from './jobs.ts';
import type { Rounds } from './rounds.ts';

const RESULTS_A_TURN = 64;
/** Room for what a batch puts around each request. */
const LINE_BYTES = 120;
/** The statuses say how a budget counts them: an expired request is not billed, and a lost one may have been. */
const EXPIRED: LineResult = { status: 408, body: { error: { message: 'its batch expired' } } };
const LOST: LineResult = {
  status: 504,
  body: { error: { message: 'its batch ended with no result for it' } },
};

interface Waiting {
  key: string;
  body: string;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** Stands in for one model's HTTP requests: each waits for its round's batch, and gets its own line of the results. */
export class BatchQueue {
  readonly #name: string;
  readonly #host: BatchHost;
  readonly #rounds: Rounds;
  readonly #jobs: Jobs;
  readonly #limits: GroupLimits;
  readonly #waiting: Waiting[] = [];
  /** The batches that the service had no room for. From the first, batches go one at a time. */
  readonly #overflows = new WeakSet<Ending>();
  #lastSize = 0;
  #delivered = 0;
  #turn = Promise.resolve();
  #isCrowded = false;
  #isDraining = false;
  /** Once set, nothing more is submitted. */
  #stop: unknown;

  constructor(name: string, api: BatchApi, host: BatchHost, rounds: Rounds) {
    this.#name = name;
    this.#host = host;
    this.#rounds = rounds;
    this.#jobs = new Jobs(name, api, host, rounds.signal);
    this.#limits = { ...api.limits };
  }

  /** The `fetch` for one attempt at the draw that is stored under `key`. */
  transportFor(key: string): Fetch {
    return (_url, init) =>
      untilAborted(init?.signal ?? undefined, async () => {
        const { status, body } = await this.#resultOf(key, String(init?.body)).catch((error) => {
          throw this.#halt(error);
        });
        await this.#turnToDeliver();
        return Response.json(body ?? {}, { status });
      });
  }

  /** A response is large while it is read, so a batch's results are handed out a few at a time. */
  #turnToDeliver(): Promise<void> {
    if (this.#delivered++ % RESULTS_A_TURN === 0) this.#turn = this.#turn.then(() => nextTurn());
    return this.#turn;
  }

  async #resultOf(key: string, body: string): Promise<LineResult> {
    const store = this.#host.store();
    for (;;) {
      const place = placeOf(store, key);
      if (!place) {
        await this.#submitted(key, body);
        continue;
      }
      const ending = await this.#jobs.endingOf(place.batch);
      const result = ending && this.#take(ending, place);
      // A reply keeps its place until it is stored as a draw. Asked for again, it has proved to be a fault.
      if (typeof result === 'object' && result.status === 200) return result;
      forgetPlace(store, key, place);
      if (ending?.refusal) this.#refused(ending, ending.refusal);
      else if (result === 'cancelled') {
        const message = `A batch of ${this.#name} was cancelled. Run the same command to submit what it left undone.`;
        throw new StoppedError('outage', message);
      } else if (result && result !== 'taken') return result === 'expired' ? EXPIRED : result;
    }
  }

  #take({ results, rest }: Ending, { batch, position }: Place) {
    const id = lineId(batch, position);
    const result = results.get(id) ?? rest ?? LOST;
    results.set(id, 'taken');
    return result;
  }

  #refused(ending: Ending, { message, isQueueFull }: NonNullable<Ending['refusal']>): void {
    if (!isQueueFull)
      throw new InputError(
        this.#name,
        `the service refused a batch (${message})`,
        'Mend that, or run it without batches.',
      );
    if (this.#overflows.has(ending)) return;
    this.#overflows.add(ending);
    if (this.#isCrowded && this.#lastSize === 1)
      throw new StoppedError(
        'quota',
        `${this.#name} has no room for a batch (${message}). Run the same command later to resume.`,
      );
    this.#isCrowded = true;
    if (this.#lastSize > 0) this.#limits.items = Math.ceil(this.#lastSize / 2);
  }

  #submitted(key: string, body: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ key, body, resolve, reject });
      this.#rounds.noteArrival();
      if (!this.#isDraining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    try {
      while (this.#waiting.length > 0) {
        await this.#rounds.untilComplete();
        if (this.#isCrowded) await this.#jobs.untilAllEnded().then(() => this.#rounds.untilComplete());
        if (this.#stop) throw this.#stop;
        await this.#submitNext();
      }
    } catch (error) {
      for (const { reject } of this.#waiting.splice(0)) reject(error);
    }
    this.#isDraining = false;
  }

  async #submitNext(): Promise<void> {
    const [group = []] = inGroups(
      this.#waiting,
      this.#limits,
      ({ body }) => Buffer.byteLength(body) + LINE_BYTES,
    );
    this.#lastSize = group.length;
    try {
      await this.#jobs.submit(group);
    } catch (error) {
      // A gateway may take less than the service does.
      if (!(error instanceof ProviderError && error.status === 413 && group.length > 1)) throw error;
      this.#limits.items = Math.ceil(group.length / 2);
      return;
    }
    for (const { resolve } of this.#waiting.splice(0, group.length)) resolve();
  }

  /** A failure of a whole batch is no fault of one row, to be tried again: it stops the run. */
  #halt(error: unknown): unknown {
    this.#stop ??=
      error instanceof ProviderError
        ? new StoppedError('outage', `A batch failed (${error.message}). Run the same command to resume.`, {
            cause: error,
          })
        : error;
    return this.#stop;
  }
}
