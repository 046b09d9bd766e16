import { EspalierError } from '../../core/errors.ts';
import { type MaybePromise, ownPath } from '../../core/json.ts';
import { type Adapter, errorFrame, type Frame, type FrameDuplex, firstAt, typeOf } from './frame.ts';
import { createOutlet } from './outlet.ts';

export interface CallHandle {
  /** Fires on `CANCEL` and `ABORT`. Whatever the call gives after that is dropped. */
  signal: AbortSignal;
  /** Sends a frame, such as progress, ahead of the result. */
  emit(frame: Frame): void;
}

export interface Behaviour {
  /** The type of the frames that start a call. */
  trigger: string;
  /** The content of the `DESCRIPTION` frame. */
  description: Record<string, unknown>;
  /** What it throws becomes an `ERROR` frame. */
  answer(frame: Frame, handle: CallHandle): MaybePromise<Frame>;
  /** Runs on each `TICK`. */
  tick?(): void;
  /** Runs on each `ABORT`, for work that outlives a cancelled call. */
  abort?(): void;
  /** Allows one call at a time: another gets an `ERROR` frame with this message. */
  busyMessage?: string;
}

interface Call {
  id: Frame['id'];
  controller: AbortController;
  /** Set once the call is over. */
  lastFrames?: Frame[];
}

type Listeners = Map<unknown, (frame: Frame) => void>;

const listenersBySource = new WeakMap<object, Listeners>();

/** For a duplex made here: listeners, by call id, that take a call's frames instead of the piped sink. */
export function listenersOf(duplex: Adapter): Listeners | undefined {
  return listenersBySource.get(duplex.source);
}

function callIdOf(frame: Frame): Frame['id'] {
  // Without `arguments`, a call's content is the arguments themselves, and its `id` is one of them.
  const enveloped = typeOf(frame) === 'CANCEL' || ownPath(frame, 'content.arguments') !== undefined;
  const id = firstAt(frame, ['id', 'callId', ...(enveloped ? ['content.id', 'content.callId'] : [])]);
  return typeof id === 'string' || typeof id === 'number' ? id : undefined;
}

/** A duplex that answers each trigger frame with one frame and an `END`. */
export function createResponder(behaviour: Behaviour): FrameDuplex {
  const calls = new Set<Call>();
  const listeners: Listeners = new Map();
  // A sink may start or cancel calls from inside `write`; this queue keeps each result next to its END.
  const outgoing: { id: Frame['id']; frame: Frame }[] = [];
  let closing = false;
  let upstreamWaits = false;

  const outlet = createOutlet({
    drained() {
      const resumes = upstreamWaits && !outlet.full();
      upstreamWaits = outlet.full();
      if (resumes) sink.source?.resume?.();
    },
    aborted(error) {
      closing = true;
      cancel(undefined);
      sink.source?.abort?.(error);
    },
  });

  function send(id: Frame['id'], frame: Frame): void {
    (listeners.get(id) ?? outlet.push)(id === undefined ? frame : { ...frame, id });
  }

  /** Calls with no id are answered in the order they came, since nothing else tells their results apart. */
  function deliver(): void {
    let earlierRuns = false;
    for (const call of calls) {
      if (!call.lastFrames) earlierRuns ||= call.id === undefined;
      else if (call.id !== undefined || !earlierRuns) {
        calls.delete(call);
        outgoing.push(...call.lastFrames.map((frame) => ({ id: call.id, frame })));
      }
    }
    for (let next = outgoing.shift(); next; next = outgoing.shift()) send(next.id, next.frame);
    if (closing && calls.size === 0) outlet.end();
  }

  function start(frame: Frame, id: Frame['id']): void {
    const call: Call = { id, controller: new AbortController() };
    calls.add(call);
    const finish = (result: Frame) => {
      call.lastFrames ??= [result, { type: 'END' }];
      deliver();
    };
    const emit = (progress: Frame) => (call.lastFrames ? undefined : send(id, progress));
    let result: MaybePromise<Frame>;
    try {
      result = behaviour.answer(frame, { signal: call.controller.signal, emit });
    } catch (error) {
      result = errorFrame(error);
    }
    if (result instanceof Promise) void result.catch(errorFrame).then(finish);
    else finish(result);
  }

  function cancel(id: Frame['id']): void {
    const running = [...calls].filter((call) => !call.lastFrames && (id === undefined || call.id === id));
    for (const call of running) call.lastFrames = [{ type: 'END', cancelled: true }];
    for (const call of running) call.controller.abort(new EspalierError('The call was cancelled'));
    deliver();
  }

  function write(frame: Frame): void {
    const type = typeOf(frame);
    const id = callIdOf(frame);
    if (type === 'DESCRIBE') send(id, { type: 'DESCRIPTION', content: behaviour.description });
    else if (type === 'TICK') behaviour.tick?.();
    else if (type === 'CANCEL') cancel(id);
    else if (type === 'ABORT') {
      behaviour.abort?.();
      cancel(undefined);
    } else if (type === behaviour.trigger) {
      const refusal = closing ? 'The tool has ended' : calls.size > 0 ? behaviour.busyMessage : undefined;
      if (refusal) send(id, errorFrame(refusal));
      else start(frame, id);
    }
  }

  const sink: FrameDuplex['sink'] = {
    write,
    end(error) {
      closing = true;
      // Push streams pass `true` for a clean end.
      if (!error || error === true) return deliver();
      outlet.end(error);
      cancel(undefined);
    },
    get paused() {
      // Whoever has seen this set is owed a `resume`.
      upstreamWaits ||= outlet.full();
      return outlet.full();
    },
    get ended() {
      return closing;
    },
  };

  listenersBySource.set(outlet.source, listeners);
  return { source: outlet.source, sink };
}
