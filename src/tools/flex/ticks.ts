import { EventEmitter, once } from 'node:events';
import { EspalierError } from '../../core/errors.ts';

/**
 * The ticks of one run, each of which advances exactly one item. A cancel ends the item in hand. If the run has not
 * yet had a chance to begin on the ticks written before the cancel, it uses them, but no longer waits for anything.
 */
export class Ticks {
  private readonly controller = new AbortController();
  private readonly events = new EventEmitter();
  private readonly cancelled: AbortSignal;
  private unused = 0;
  private resting = true;
  /** Fires when the run must end. */
  readonly signal: AbortSignal = this.controller.signal;

  constructor(cancelled: AbortSignal) {
    this.cancelled = cancelled;
    cancelled.addEventListener('abort', () => {
      if (!this.resting || this.unused === 0) this.stop();
    });
  }

  /** Whether the run was cancelled, so that only the ticks in hand are left. */
  get areLast(): boolean {
    return this.cancelled.aborted;
  }

  add(): void {
    if (this.areLast) return;
    this.unused++;
    this.events.emit('tick');
  }

  async take(): Promise<void> {
    if (this.unused === 0) {
      if (this.areLast) this.stop();
      this.resting = true;
      await once(this.events, 'tick', { signal: this.signal });
    }
    this.resting = false;
    this.unused--;
  }

  /** Does the work of a stage. After a cancel, work that takes a turn of the event loop ends the run. */
  async during(work: () => Promise<unknown>): Promise<void> {
    const deadline = this.areLast ? setImmediate(() => this.stop()) : undefined;
    await work().finally(() => clearImmediate(deadline));
  }

  stop(): void {
    this.controller.abort(new EspalierError('The call was cancelled'));
  }

  async ended(): Promise<void> {
    if (!this.signal.aborted) await once(this.signal, 'abort');
  }
}
