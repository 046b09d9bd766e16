import type { Cost } from '../core/cost.ts';
import type { JsonObject } from '../core/json.ts';
import type { ReasoningLevel } from '../core/reasoning.ts';
import type { BatchApi } from './batch/types.ts';

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote them: JSON text that may be invalid. */
  arguments: string;
}

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  /** On an assistant message that called tools. */
  toolCalls?: ToolCall[];
  /** On an assistant message: some services require it back in a tool loop. */
  reasoning?: string;
  /** On a tool message: the call that it answers. */
  toolCallId?: string;
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** JSON Schema of the arguments. */
  parameters: JsonObject;
}

export interface ModelRequest {
  messages: Message[];
  /** The output cap, reasoning included. Every call has one, so that its worst cost is known. */
  maxTokens: number;
  temperature?: number;
  /** How long to think before answering. Without it, the model does as it usually does. */
  reasoning?: ReasoningLevel;
  /** Asks for output that fits this JSON Schema. `{ enum: [strings] }` asks for one of them as bare text. */
  schema?: JsonObject;
  /** Asks for the likeliest alternatives at each of the first output tokens. */
  logprobs?: boolean;
  tools?: ToolDefinition[];
  toolChoice?: 'auto' | 'required';
}

/** What a call is for. It never changes what a service is asked, only how it is billed. */
export interface CallContext {
  signal?: AbortSignal;
  /** The instance being answered. `key` identifies it; `fields` holds its visible fields only. */
  instance?: { key: string; id?: string; fields: JsonObject };
  /** How often this answer has made the same request before. Defaults to 0. */
  draw?: number;
  /** The time limit of each attempt, if the protocol sets one. */
  timeoutMs?: number;
  /** @internal How many characters, from the start of the messages, are the same for every row. */
  shared?: number;
  /** @internal Set when the protocol has something else to try, so that the call gets one attempt. */
  hasFallback?: boolean;
  /** @internal Told what each failed attempt cost, as the budget counts it. */
  onFailure?: (cost: Cost) => void;
  /** @internal Asks for OpenAI's flex tier. */
  flex?: true;
  /** @internal Takes the request into a batch, in place of sending it. */
  viaBatch?: typeof fetch;
}

export type Tier = 'flex' | 'batch' | 'priority';

export interface Usage {
  /** All input, cached tokens included. */
  inputTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  /** @internal The tokens that were cached of new prompts with the same prefix, when this one was the first or a repeat. */
  steadyCachedTokens?: number;
  /** The tier at which it was billed, unless that is the standard one. */
  tier?: Tier;
  /** Set when a count is a guess from the length of the text. */
  estimated?: true;
}

export interface TokenLogprobs {
  token: string;
  logprob: number;
  top: { token: string; logprob: number }[];
}

/** Plain JSON, because it is stored and sent between machines as it is. */
export interface Reply {
  text: string;
  /** `length` means that the output cap cut it off. */
  finish: 'stop' | 'length' | 'tool_calls' | 'filtered';
  /** `null` when the service reported none. */
  usage: Usage | null;
  /** What the service itself says that the call cost. */
  usd?: number;
  /** How long the call took when it was made. */
  ms?: number;
  /** The service's own name for the model that answered, such as a dated version. */
  servedBy?: string;
  reasoning?: string;
  toolCalls?: ToolCall[];
  logprobs?: TokenLogprobs[];
  /** @internal A recorded sample's chance of being right, which stands in for `logprobs`. */
  confidence?: number;
  /** @internal From an embedder, one for each message. Such a reply is never stored or sent. */
  vectors?: Float32Array[];
  /** One sentence for each setting that the service refused or ignored. */
  warnings?: string[];
}

/**
 * The model contract. A failed call rejects with `ProviderError`; a bad key or model name with `InputError`;
 * a spent quota or budget with `StoppedError`; an abort with the signal's reason.
 */
export type Model = (request: ModelRequest, context?: CallContext) => Promise<Reply>;

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** For input that is read from a prompt cache. Defaults to `input`. */
  cachedInput?: number;
  /** For input that is written to one. Defaults to `input`. */
  cacheWrite?: number;
}

/** A model under the name by which protocols know it, with what the search and the budget need to know. */
export interface NamedModel {
  name: string;
  call: Model;
  /** Dollars for one reply, or `null` if unknown. Absent when the model has no known price. */
  priceOf?: (reply: Pick<Reply, 'usage' | 'usd'>) => number | null;
  /** Where its replies come from, for labelling figures. Defaults to `live`. */
  source?: 'live' | 'recorded' | 'simulated';
  /** What its stored draws are filed under, when the name alone does not fix its behaviour. */
  identity?: string;
  /**
   * @internal A hash of the address that serves it, unless that is its service's own. It is apart from
   * `identity` because workers may each serve the same model at an address of their own.
   */
  server?: string;
  /** The output cap of an action that sets none. */
  defaultMaxTokens?: number;
  /** Set when it answers with no hidden reasoning, so that a short answer needs only a short cap. */
  terse?: boolean;
  /** Set when replies do not depend on the prompt, so that editing it is pointless. */
  ignoresPrompt?: boolean;
  /** @internal Set when it ignores its prompt, and yet its replies have a `confidence`. */
  hasConfidences?: boolean;
  /** @internal Set when its service may cache prompts. */
  hasPromptCache?: boolean;
  /** @internal Set when a request can set how much it reasons. */
  takesReasoning?: boolean;
  /** @internal Set when its service has a flex tier. */
  hasFlex?: boolean;
  /** @internal Its service's batch API, which makes no more requests once `signal` aborts. */
  batchApi?: (signal: AbortSignal) => BatchApi;
  /** @internal The discounted tier that this session asks it for. */
  tier?: Tier;
  /** @internal Set for an embedder, whose requests count as no `calls`. */
  embeds?: boolean;
  /** The most that a call can use, when the request alone does not bound it. */
  worstCase?: (request: ModelRequest, context?: CallContext) => Usage;
  /** The time limit of each attempt. A live model's defaults to five minutes; `Infinity` lifts it. */
  timeoutMs?: number;
  /** @internal Set when `call` applies the time limits, because it may first wait for a turn. */
  timesItself?: boolean;
  /** The most calls that it is useful to have in flight. */
  maxConcurrency?: number;
  close?: () => Promise<void>;
}
