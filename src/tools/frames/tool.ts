import { EspalierError, messageOf } from '../../core/errors.ts';
import { isRecord, type MaybePromise, own } from '../../core/json.ts';
import { causedBy, errorFrame, type Frame, type FrameDuplex, firstAt } from './frame.ts';
import { type Behaviour, type CallHandle, createResponder } from './responder.ts';

export interface ToolInvocation extends CallHandle {
  /** The name that the caller gave, if any. */
  name: string | undefined;
}

export interface ToolSpec extends Pick<Behaviour, 'tick' | 'abort' | 'busyMessage'> {
  name: string;
  /** Joins `name` in the `DESCRIPTION` frame. */
  describe?: { description?: string; capabilities?: string[]; schema?: unknown; [key: string]: unknown };
  /** Gives the content of the `TOOL_RESULT`. A value that is no promise is sent before `write` returns. */
  call(args: Record<string, unknown>, invocation: ToolInvocation): MaybePromise<unknown>;
  /** The result's content when `call` throws. Defaults to `{ error: message }`. */
  failure?(message: string): object;
}

declare const RESULT: unique symbol;

export interface Tool<Result = unknown> extends FrameDuplex {
  _toolName: string;
  /** Never set. It tells the compiler what `callTool` resolves to. */
  readonly [RESULT]?: Result;
}

/** Thrown by a tool's `call` to answer with an `ERROR` frame instead of a result. The frame holds its `cause`, if any. */
export class FrameError extends EspalierError {
  override name = 'FrameError';
}

/** The content is `{ name, arguments }`, with an object or its JSON, or else the arguments themselves. */
export function argumentsOf(content: unknown): Record<string, unknown> {
  let args = firstAt(content, ['arguments', 'args']) ?? content ?? {};
  try {
    if (typeof args === 'string') args = JSON.parse(args);
  } catch (error) {
    throw new EspalierError(`The tool's arguments are not JSON: ${messageOf(error)}`);
  }
  if (!isRecord(args)) throw new EspalierError("The tool's arguments must be an object");
  return args;
}

/** A frame-duplex tool that answers `TOOL_CALL`, `DESCRIBE`, `TICK`, `CANCEL` and `ABORT`. */
export function createTool<Result = unknown>(spec: ToolSpec): Tool<Result> {
  const result = (content: unknown): Frame => ({ type: 'TOOL_RESULT', content });
  const failure = (error: unknown): Frame =>
    error instanceof FrameError
      ? errorFrame(error.cause ?? error.message)
      : result(causedBy(error, spec.failure?.(messageOf(error)) ?? { error: messageOf(error) }));

  function answer({ content }: Frame, handle: CallHandle): MaybePromise<Frame> {
    const name = own(content, 'name');
    try {
      const value = spec.call(argumentsOf(content), {
        ...handle,
        name: typeof name === 'string' ? name : undefined,
      });
      return value instanceof Promise ? value.then(result, failure) : result(value);
    } catch (error) {
      return failure(error);
    }
  }

  const duplex = createResponder({
    trigger: 'TOOL_CALL',
    description: { name: spec.name, ...spec.describe },
    answer,
    tick: spec.tick,
    abort: spec.abort,
    busyMessage: spec.busyMessage,
  });
  return { ...duplex, _toolName: spec.name };
}
