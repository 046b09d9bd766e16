import { ProviderError } from '../../core/errors.ts';
import { asText, isRecord, own, ownPath } from '../../core/json.ts';
import type { Reply, ToolCall, Usage } from '../../model/types.ts';
import { errorIn, firstAt, typeOf } from './frame.ts';
import { readLogprobs } from './logprobs.ts';

/** `whole` and `error` complete a reply, though an `end` may follow. `aside` frames carry no answer text. */
export type FrameKind = 'piece' | 'whole' | 'error' | 'end' | 'aside';

const END = /^(?:STREAM_)?END$/;
const WHOLE =
  /^(?:(?:LLM|TOOL|MODEL|ASSISTANT)_)?(?:RESPONSE|RESULT|MESSAGE|REPLY|COMPLETION|DONE|FINISH|COMPLETE|FINAL)$/;
const PIECE =
  /^$|^(?:(?:LLM|TEXT|CONTENT|STREAM|RESPONSE|MESSAGE|OUTPUT)_)?(?:TEXT|CHUNK|DELTA|TOKEN|CONTENT|DATA|OUTPUT)$/;
const HOLDERS = ['content', 'data', 'delta', 'message', 'result', 'choices.0', 'meta', 'metadata'];
const TEXT_KEYS = [
  'text',
  'content',
  'delta',
  'chunk',
  'data',
  'output',
  'response',
  'result',
  'message',
  'token',
];
const MAX_DEPTH = 5;

export function kindOf(frame: unknown): FrameKind {
  const type = typeOf(frame);
  if (type === 'ERROR') return 'error';
  if (END.test(type)) return 'end';
  if (WHOLE.test(type)) return 'whole';
  return PIECE.test(type) ? 'piece' : 'aside';
}

/** Whether a piece says that it is the last one. */
export function isLastPiece(frame: unknown): boolean {
  return firstAt(frame, ['done', 'final', 'content.done', 'content.final']) === true;
}

function textIn(value: unknown, depth = 0): string {
  if (typeof value === 'string') return value;
  if (depth > MAX_DEPTH) return '';
  if (Array.isArray(value)) return value.map((part) => textIn(part, depth + 1)).join('');
  if (!isRecord(value)) return '';
  const texts = [...TEXT_KEYS, 'choices.0'].map((key) => textIn(ownPath(value, key), depth + 1));
  return texts.find((text) => text !== '') ?? '';
}

/** A detail that may stand on the frame, on its content, or one level further in. */
function detail(frame: unknown, names: string[]): unknown {
  const holders = ['', ...HOLDERS.flatMap((holder) => [`${holder}.`, `content.${holder}.`])];
  const paths = holders.flatMap((holder) => names.map((name) => holder + name));
  return (
    firstAt(frame, paths) ?? (names.includes(typeOf(frame).toLowerCase()) ? own(frame, 'content') : undefined)
  );
}

function lastDetail(frames: unknown[], names: string[]): unknown {
  return frames.map((frame) => detail(frame, names)).findLast((found) => found !== undefined);
}

function usageIn(frames: unknown[]): Usage | null {
  const usage = lastDetail(frames, ['usage']);
  const inputTokens = firstAt(usage, ['inputTokens', 'input_tokens', 'promptTokens', 'prompt_tokens']);
  const outputTokens = firstAt(usage, [
    'outputTokens',
    'output_tokens',
    'completionTokens',
    'completion_tokens',
  ]);
  return typeof inputTokens === 'number' && typeof outputTokens === 'number'
    ? { inputTokens, outputTokens }
    : null;
}

/** `TOOL_CALL` frames, and the calls that a whole reply lists. */
function toolCallsIn(frames: unknown[]): ToolCall[] {
  const listed = lastDetail(frames, ['toolCalls', 'tool_calls']);
  const calls = Array.isArray(listed)
    ? listed
    : frames.filter((frame) => typeOf(frame) === 'TOOL_CALL').map((frame) => own(frame, 'content') ?? frame);
  return calls.map((call, index) => ({
    id: asText(own(call, 'id') ?? `call_${index}`),
    name: asText(firstAt(call, ['name', 'function.name'])),
    arguments: asText(firstAt(call, ['arguments', 'args', 'function.arguments']) ?? {}),
  }));
}

/** The text of the pieces joined, unless a whole reply repeats it. */
export function textOf(frames: unknown[]): string {
  const joined = (kind: FrameKind) => textIn(frames.filter((frame) => kindOf(frame) === kind));
  const whole = frames.filter((frame) => kindOf(frame) === 'whole').map((frame) => textIn(frame));
  return [...new Set(whole)].join('') || joined('piece') || joined('end');
}

/** Reads an adapter's frames as a model's reply. Throws the error that they report. */
export function replyOf(frames: unknown[]): Reply {
  const failed = frames.find((frame) => kindOf(frame) === 'error' || ownPath(frame, 'content.error'));
  if (failed) throw errorIn(failed, (message) => new ProviderError(message, { retryable: false }));
  const text = textOf(frames);
  const reason = lastDetail(frames, ['finish', 'finishReason', 'finish_reason', 'stop_reason']);
  const reply: Reply = {
    text,
    finish: reason === 'length' || reason === 'max_tokens' ? 'length' : 'stop',
    usage: usageIn(frames),
  };
  const toolCalls = toolCallsIn(frames);
  if (toolCalls.length > 0) reply.toolCalls = toolCalls;
  const logprobs = readLogprobs(
    frames.map((frame) => detail(frame, ['logprobs', 'top_logprobs', 'topLogprobs'])),
    text,
  );
  return logprobs.length > 0 ? { ...reply, logprobs } : reply;
}
