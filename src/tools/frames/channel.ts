import { EspalierError } from '../../core/errors.ts';
import { LONGEST_TIMER_MS } from '../../model/waiting.ts';
import { type Adapter, errorFrame, type Frame, firstAt, type Sink, typeOf } from './frame.ts';
import { isLastPiece, kindOf } from './reply.ts';

/** One request to someone else's duplex, from the queue to its last frame. */
export interface Exchange {
  request: Frame & { id: string };
  /** The longest silence, in milliseconds. */
  timeoutMs: number;
  onFrame(frame: unknown): void;
  resolve(frames: unknown[]): void;
  reject(error: unknown): void;
}

interface Flight {
  exchange: Exchange;
  frames: unknown[];
  /** Set when nobody waits for the reply, which must still be read to its end. */
  abandoned: boolean;
  /** The type of the frame that completed the reply, while an END may still follow. */
  completedBy?: string;
  timer?: NodeJS.Timeout;
}

export const CALL_ID_PREFIX = 'espalier-';

/** How long to wait for an END after a whole reply: not knowing the adapter's habit, and knowing it. */
const LINGER_MS = { unknown: 50, ends: 1000, bare: 0 };
/** How long calls wait for the reply to an abandoned one. */
const DRAIN_MS = 30_000;

function echoedId(frame: unknown): string | undefined {
  return ['id', 'callId', 'content.id', 'content.callId']
    .map((path) => firstAt(frame, [path]))
    .find((id): id is string => typeof id === 'string' && id.startsWith(CALL_ID_PREFIX));
}

/**
 * Everything sent to one duplex that was not made here. Until it has echoed a call's id on every frame of a
 * reply, it gets one request at a time and no `CANCEL`: it then owes exactly one reply, whose end is the only
 * proof that later frames belong to the next call.
 */
export class Channel {
  readonly #adapter: Adapter;
  readonly #queue: Exchange[] = [];
  readonly #flights = new Map<string, Flight>();
  /** By frame type: whether an END follows a whole reply of that type. */
  readonly #habits = new Map<string, 'ends' | 'bare'>();
  /** The type of the last reply's final frame, if no END came after it. */
  #unended: string | undefined;
  #echoes = false;
  #sink: Sink | undefined;
  #drainTimer: NodeJS.Timeout | undefined;

  constructor(adapter: Adapter) {
    this.#adapter = adapter;
  }

  send(exchange: Exchange): void {
    this.#queue.push(exchange);
    this.#advance();
  }

  abandon(exchange: Exchange, reason: unknown): void {
    exchange.reject(reason);
    const { id } = exchange.request;
    const flight = this.#flights.get(id);
    if (this.#queue.includes(exchange)) this.#queue.splice(this.#queue.indexOf(exchange), 1);
    else if (flight && this.#echoes) {
      this.#land(flight);
      this.#write({ type: 'CANCEL', id }, () => {});
    } else if (flight) flight.abandoned = true;
    this.#advance();
  }

  #advance(): void {
    while (this.#queue.length > 0 && (this.#echoes || this.#flights.size === 0)) {
      if (!this.#connect()) break;
      const exchange = this.#queue.shift();
      if (exchange) this.#launch({ exchange, frames: [], abandoned: false });
    }
    const blocked = this.#queue.length > 0 && [...this.#flights.values()].some((flight) => flight.abandoned);
    if (blocked) this.#drainTimer ??= setTimeout(() => this.#giveUpWaiting(), DRAIN_MS);
    else this.#stopDrainTimer();
  }

  #stopDrainTimer(): void {
    clearTimeout(this.#drainTimer);
    this.#drainTimer = undefined;
  }

  #giveUpWaiting(): void {
    this.#stopDrainTimer();
    const message =
      'The adapter still owes the reply to an abandoned call. Make it end every reply, or echo call ids.';
    for (const exchange of this.#queue.splice(0)) exchange.reject(new EspalierError(message));
  }

  /** Pipes the adapter here, and says whether it takes a request now. */
  #connect(): boolean {
    const { source, sink } = this.#adapter;
    try {
      if (source.ended) throw new EspalierError('The adapter has ended');
      if (!this.#sink || (source.sink && source.sink !== this.#sink)) source.pipe(this.#newSink());
    } catch (error) {
      this.#sink = undefined;
      for (const exchange of this.#queue.splice(0)) exchange.reject(error);
      return false;
    }
    if (sink.paused) Reflect.set(sink, 'source', { resume: () => this.#advance(), abort: () => {} });
    return !sink.paused;
  }

  #newSink(): Sink {
    const sink: Sink = {
      paused: false,
      write: (frame) => {
        if (sink === this.#sink) this.#receive(frame);
      },
      end: (error) => {
        if (sink === this.#sink) this.#onEnd(error);
      },
    };
    this.#sink = sink;
    return sink;
  }

  #launch(flight: Flight): void {
    this.#flights.set(flight.exchange.request.id, flight);
    this.#watchSilence(flight);
    this.#write(flight.exchange.request, (error) => {
      flight.exchange.reject(error);
      this.#land(flight);
    });
  }

  #write(frame: Frame, onError: (error: unknown) => void): void {
    try {
      Promise.resolve(this.#adapter.sink.write(frame)).catch(onError);
    } catch (error) {
      onError(error);
    }
  }

  #watchSilence(flight: Flight): void {
    const { exchange } = flight;
    clearTimeout(flight.timer);
    const giveUp = () => {
      const message = `The adapter sent nothing for ${exchange.timeoutMs} ms. A reply must end with END, RESPONSE, TOOL_RESULT or ERROR.`;
      this.abandon(exchange, new EspalierError(message));
    };
    flight.timer = setTimeout(giveUp, Math.min(exchange.timeoutMs, LONGEST_TIMER_MS)).unref();
  }

  #receive(frame: unknown): void {
    const id = echoedId(frame);
    const [only] = this.#flights.values();
    if (id !== undefined) this.#accept(this.#flights.get(id), frame);
    else if (this.#echoes) this.#receiveUnlabelled(frame);
    else if (kindOf(frame) === 'end' && this.#isLateEnd(only)) {
      this.#habits.set(this.#unended as string, 'ends');
      this.#unended = undefined;
    } else this.#accept(only, frame);
  }

  #isLateEnd(flight: Flight | undefined): boolean {
    return this.#unended !== undefined && (flight?.frames ?? []).every((frame) => kindOf(frame) === 'aside');
  }

  /** From an adapter that echoes ids, such a frame has no known owner: every call fails rather than guess. */
  #receiveUnlabelled(frame: unknown): void {
    const kind = kindOf(frame);
    if (kind === 'aside' || kind === 'end') return;
    const failure =
      kind === 'error' ? frame : errorFrame('The adapter echoed call ids, then sent a reply without one');
    for (const flight of [...this.#flights.values()]) {
      flight.frames = [failure];
      this.#land(flight);
    }
  }

  #accept(flight: Flight | undefined, frame: unknown): void {
    if (!flight) return;
    const kind = kindOf(frame);
    flight.frames.push(frame);
    if (kind === 'end') {
      if (flight.completedBy !== undefined) this.#habits.set(flight.completedBy, 'ends');
      this.#complete(flight, undefined);
    } else if (kind === 'whole' || kind === 'error' || isLastPiece(frame))
      this.#linger(flight, typeOf(frame));
    else if (flight.completedBy === undefined) this.#watchSilence(flight);
    if (!flight.abandoned) flight.exchange.onFrame(frame);
  }

  #linger(flight: Flight, type: string): void {
    flight.completedBy = type;
    clearTimeout(flight.timer);
    const giveUpOnEnd = () => {
      this.#habits.set(type, 'bare');
      this.#complete(flight, type);
    };
    flight.timer = setTimeout(giveUpOnEnd, LINGER_MS[this.#habits.get(type) ?? 'unknown']);
  }

  #complete(flight: Flight, unended: string | undefined): void {
    this.#unended = unended;
    this.#echoes ||= flight.frames.every((frame) => echoedId(frame) !== undefined);
    this.#land(flight);
  }

  /** Some adapters end the stream after every reply, so the next call pipes it anew. */
  #onEnd(error: unknown): void {
    this.#sink = undefined;
    this.#unended = undefined;
    for (const flight of [...this.#flights.values()]) {
      if (error && error !== true) flight.frames.push(errorFrame(error));
      if (flight.frames.length === 0) flight.frames.push(errorFrame('The adapter ended without a reply'));
      this.#land(flight);
    }
  }

  #land(flight: Flight): void {
    clearTimeout(flight.timer);
    this.#flights.delete(flight.exchange.request.id);
    flight.exchange.resolve(flight.frames);
    // Not at once: the adapter is still inside the code that sent this frame.
    queueMicrotask(() => this.#advance());
  }
}
