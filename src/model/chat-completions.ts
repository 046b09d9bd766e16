import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { type JsonObject, own, ownPath } from '../core/json.ts';
import { adaptiveModel } from './ai-sdk.ts';
import { usageFrom } from './ai-sdk-format.ts';
import type { Connection } from './connection.ts';
import { addLogprobs, type Dialect, markedPart, type Sent, TOP_LOGPROBS } from './dialect.ts';
import { withQuery } from './http.ts';
import { isAmount } from './prices.ts';
import { efforts, type Habits } from './services.ts';
import { worstUsage } from './tokens.ts';
import type { ModelRequest, NamedModel, Tier, Usage } from './types.ts';
import { isStrict } from './wrapped-schema.ts';

/** The key under which the AI SDK takes extra fields for the request body. */
const PROVIDER = 'chat';

function readUsage(body: unknown): Usage | null {
  const usage = own(body, 'usage');
  const input = own(usage, 'prompt_tokens');
  const output = own(usage, 'completion_tokens');
  const total = own(usage, 'total_tokens');
  const complete = isAmount(input) && isAmount(output) && isAmount(total);
  return usageFrom({
    inputTokens: input,
    // Some servers count hidden reasoning in the total alone.
    outputTokens: complete ? Math.max(output, total - input) : output,
    cachedTokens:
      ownPath(usage, 'prompt_tokens_details.cached_tokens') ??
      own(usage, 'prompt_cache_hit_tokens') ??
      ownPath(body, 'timings.cache_n'),
    cacheWriteTokens: ownPath(usage, 'prompt_tokens_details.cache_write_tokens'),
    reasoningTokens: ownPath(usage, 'completion_tokens_details.reasoning_tokens'),
  });
}

/** With the user's own upstream key, OpenRouter's `cost` is only its fee. */
function readCost(body: unknown): number | undefined {
  const usage = own(body, 'usage');
  const charged = own(usage, 'cost');
  const upstream =
    own(usage, 'is_byok') === true ? ownPath(usage, 'cost_details.upstream_inference_cost') : 0;
  return isAmount(charged) && isAmount(upstream) ? charged + upstream : undefined;
}

/** Others use the word `flex` for a tier that costs no less. */
function readTier(body: unknown, sent: Sent): Tier | undefined {
  const tier = own(body, 'service_tier');
  if (tier === 'priority' || tier === 'fast') return 'priority';
  return tier === 'flex' && sent.flex ? tier : undefined;
}

const readScore = (entry: unknown) => ({ token: own(entry, 'token'), logprob: own(entry, 'logprob') });

/** The SDK sends a system message only as a string, but lets an option replace any message's content. */
function markMessage({ prompt }: LanguageModelV3CallOptions, sent: Sent, mark: JsonObject): void {
  const part = markedPart(sent);
  const message = part && prompt[part.index];
  if (!part || !message || sent.jsonMode) return;
  const content = [
    { type: 'text', text: part.head, ...mark },
    ...(part.tail ? [{ type: 'text', text: part.tail }] : []),
  ];
  const holder = message.role === 'user' ? message.content[0] : message;
  if (holder) holder.providerOptions = { openaiCompatible: { content } };
}

function dialectOf({ baseUrl, query, modelId, endpoint, traits }: Connection, habits: Habits): Dialect {
  const { name, apiKey } = endpoint;
  const access = habits.keyHeader && apiKey ? { headers: { [habits.keyHeader]: apiKey } } : { apiKey };
  const price = (usage: Partial<Usage>) =>
    traits.priceOf?.({ usage: { inputTokens: 1, outputTokens: 0, ...usage } }) ?? 0;
  // Where writing to the cache is free, the service is left to cache what it can.
  let chargesForWrites = price({ cacheWriteTokens: 1 }) > price({});
  const caching = habits.caching?.(modelId);
  return {
    modelOver: (send) =>
      createOpenAICompatible({
        ...access,
        name: PROVIDER,
        baseURL: baseUrl,
        fetch: withQuery(send, query),
        supportsStructuredOutputs: true,
      }).chatModel(modelId),
    isChat: true,
    reasoningForms: ({ reasoning = 'none' }) => (habits.reasoningForms ?? efforts)(reasoning),
    marksCache: () => caching !== undefined && (caching.always ?? chargesForWrites),
    extendOptions(options, sent) {
      const extra: JsonObject = { ...sent.reasoningForm };
      if ((habits.limitName === 'max_completion_tokens') !== Boolean(sent.renameLimit)) {
        options.maxOutputTokens = undefined;
        extra.max_completion_tokens = sent.maxTokens;
      }
      if (sent.logprobs) Object.assign(extra, { logprobs: true, top_logprobs: TOP_LOGPROBS });
      if (sent.jsonMode) options.responseFormat = { type: 'json' };
      else if (sent.schema) extra.strictJsonSchema = isStrict(sent.schema);
      if (sent.toolChoice === 'required') Object.assign(extra, habits.whenForcingTools);
      if (sent.flex) extra.service_tier = 'flex';
      if (caching && sent.cacheMark !== undefined) {
        Object.assign(extra, caching.request);
        markMessage(options, sent, caching.mark);
      }
      if (Object.keys(extra).length > 0) options.providerOptions = { [PROVIDER]: extra };
    },
    extendReply(reply, body, sent) {
      reply.usage = readUsage(body);
      const [usd, tier] = [readCost(body), readTier(body, sent)];
      if (usd !== undefined) reply.usd = usd;
      if (reply.usage && tier) reply.usage.tier = tier;
      if (reply.usage?.cacheWriteTokens) chargesForWrites = true;
      const chosen = sent.logprobs && ownPath(body, 'choices.0.logprobs.content');
      addLogprobs(reply, chosen, readScore, (position) => own(own(chosen, position), 'top_logprobs'));
      if (habits.ignoresTemperatureWhenReasoning && reply.reasoning && sent.temperature !== undefined) {
        reply.warnings = [`${name} ignores \`temperature\` while it reasons.`];
      }
    },
  };
}

function withLeastCap(model: NamedModel, least: number): NamedModel {
  const raised = (request: ModelRequest) =>
    request.maxTokens < least ? { ...request, maxTokens: least } : request;
  return {
    ...model,
    call: (request, context) => model.call(raised(request), context),
    worstCase: (request) => worstUsage(raised(request)),
  };
}

export function chatCompletionsModel(connection: Connection, habits: Habits = {}): NamedModel {
  const model = adaptiveModel(dialectOf(connection, habits), connection.endpoint);
  return habits.leastMaxTokens ? withLeastCap(model, habits.leastMaxTokens) : model;
}
