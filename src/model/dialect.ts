import type { LanguageModelV3, LanguageModelV3CallOptions, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { JsonObject } from '../core/json.ts';
import type { Fetch } from './http.ts';
import type { ModelRequest, Reply, TokenLogprobs } from './types.ts';

/** A request as one service is asked it, after what that service has refused. */
export interface Sent extends ModelRequest {
  /** One of the dialect's `reasoningForms`. */
  reasoningForm?: JsonObject;
  /** Set once the service has refused this schema: it is then asked only for JSON. */
  jsonMode?: true;
  /** Set once the service has refused the usual name of the output cap. */
  renameLimit?: true;
  /** How many characters of the messages to mark for the prompt cache. At 0, none are worth caching. */
  cacheMark?: number;
  flex?: true;
}

/** What a wire format can say that the AI SDK's common form cannot. */
export interface Dialect {
  /** The provider's model, sending its requests through `send`. */
  modelOver: (send: Fetch) => LanguageModelV3;
  /** The ways to ask for the request's level of reasoning, best first. The models of one service differ. */
  reasoningForms?: (request: ModelRequest) => JsonObject[];
  /** Set for Chat Completions, which has JSON mode and two names for the output cap. */
  isChat?: true;
  /** Whether the service must be told what to cache. */
  marksCache?: () => boolean;
  extendOptions?: (options: LanguageModelV3CallOptions, sent: Sent) => void;
  /** For what the provider has no option for. */
  editRequest?: (send: Fetch, sent: Sent) => Fetch;
  extendReply?: (reply: Reply, body: unknown, sent: Sent) => void;
}

/**
 * The last message with marked words, and its text before and after their end. Claude refuses a block of spaces alone,
 * so neither part is one.
 */
export function markedPart({ messages, cacheMark = 0 }: Sent) {
  let left = cacheMark;
  const parts = messages.map(({ content }, index) => {
    const end = Math.max(0, left);
    left -= content.length;
    const tail = content.slice(end);
    return tail.trim() ? { index, head: content.slice(0, end), tail } : { index, head: content, tail: '' };
  });
  return parts.findLast(({ head }) => head.trim());
}

/** Ends a block of text where the marked characters end, and gives it a provider's mark. */
export function markPrompt(
  { prompt }: LanguageModelV3CallOptions,
  sent: Sent,
  mark: SharedV3ProviderOptions,
): void {
  const part = markedPart(sent);
  const role = part && prompt[part.index]?.role;
  if (!part || !role || role === 'tool') return;
  const blocks = [{ text: part.head, providerOptions: mark }, ...(part.tail ? [{ text: part.tail }] : [])];
  if (role === 'system')
    prompt.splice(part.index, 1, ...blocks.map(({ text, ...rest }) => ({ role, content: text, ...rest })));
  else prompt[part.index] = { role, content: blocks.map((block) => ({ type: 'text' as const, ...block })) };
}

export const TOP_LOGPROBS = 5;
/** Replies are stored, and only the first tokens of an answer say how sure it is. */
const LOGPROB_TOKENS_KEPT = 32;
/** OpenAI's stand-in for a probability that it did not compute. */
const PLACEHOLDER_LOGPROB = -9999;

type Scored = { token: string; logprob: number };

/** Gives a reply the chosen tokens of a body that nobody has checked, each with its alternatives. */
export function addLogprobs(
  reply: Reply,
  chosen: unknown,
  read: (entry: unknown) => Record<keyof Scored, unknown>,
  alternativesAt: (position: number) => unknown,
): void {
  const isScored = (entry: Record<keyof Scored, unknown>): entry is Scored =>
    typeof entry.token === 'string' && typeof entry.logprob === 'number';
  const entries = (list: unknown) =>
    Array.isArray(list) ? list.slice(0, LOGPROB_TOKENS_KEPT).map(read) : [];
  const logprobs = entries(chosen).flatMap((entry, position): TokenLogprobs[] => {
    const top = entries(alternativesAt(position)).filter(isScored);
    return isScored(entry)
      ? [{ ...entry, top: top.filter(({ logprob }) => logprob > PLACEHOLDER_LOGPROB) }]
      : [];
  });
  if (logprobs.length > 0) reply.logprobs = logprobs;
}

/** The tokens to think in, for a service that takes a number and not a level. */
export const THINKING_TOKENS = { none: 0, low: 1024, medium: 4096, high: 16_384 };
