import type { Frame, Sink, Source } from './frame.ts';

/** A push-stream source, with the handles of whoever feeds it. */
export interface Outlet {
  source: Source;
  push(frame: Frame): void;
  /** Ends the sink once it has every frame. */
  end(error?: unknown): void;
  /** Whether the feeder should stop taking work. */
  full(): boolean;
}

const HIGH_WATER = 256;

/** Frames wait here while there is no sink, or while it is paused. None is dropped until `abort`. */
export function createOutlet(hooks: { drained(): void; aborted(error: unknown): void }): Outlet {
  const waiting: Frame[] = [];
  let sink: Sink | undefined;
  let endedSink: Sink | undefined;
  let ending: { error: unknown } | undefined;
  let flushing = false;

  function flush(): void {
    if (flushing) return;
    flushing = true;
    try {
      while (sink && !sink.paused && waiting.length > 0) sink.write(waiting.shift() as Frame);
    } finally {
      flushing = false;
    }
    if (ending && sink && sink !== endedSink && waiting.length === 0) {
      endedSink = sink;
      sink.end?.(ending.error);
    }
    hooks.drained();
  }

  function end(error?: unknown): void {
    ending ??= { error };
    flush();
  }

  const source: Source = {
    get sink() {
      return sink;
    },
    get ended() {
      return ending !== undefined && waiting.length === 0;
    },
    pipe(next) {
      sink = next;
      Reflect.set(next, 'source', source);
      flush();
      return next;
    },
    resume: flush,
    abort(error) {
      waiting.length = 0;
      ending ??= { error };
      hooks.aborted(error);
      flush();
    },
  };

  function push(frame: Frame): void {
    if (ending) return;
    waiting.push(frame);
    flush();
  }

  return { source, push, end, full: () => waiting.length >= HIGH_WATER || sink?.paused === true };
}
