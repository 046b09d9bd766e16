import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { steadyUsage } from './prompt-cache.ts';
import { estimateUsage } from './tokens.ts';
import type { ModelRequest, NamedModel, Price, Reply, Tier, Usage } from './types.ts';

export function isAmount(value: unknown): value is number {
  return typeof value === 'number' && Number.isFinite(value) && value >= 0;
}

/** What a tier costs beside the standard one, where no list says. */
export const TIER_FACTORS: Record<Tier, number> = { flex: 0.5, batch: 0.5, priority: 2 };

export function isPrice(value: unknown): value is Price {
  if (!isRecord(value)) return false;
  const { input, output, cachedInput = 0, cacheWrite = 0 } = value;
  return [input, output, cachedInput, cacheWrite].every(isAmount);
}

function declaredDollars(
  { input, output, cachedInput = input, cacheWrite = input }: Price,
  usage: Usage,
): number {
  const { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0, tier } = usage;
  const cached =
    Math.min(cachedTokens, inputTokens) * (cachedInput - input) + cacheWriteTokens * (cacheWrite - input);
  return ((inputTokens * input + outputTokens * output + cached) * (tier ? TIER_FACTORS[tier] : 1)) / 1e6;
}

/** Gives a model a declared price, which beats a listed one and what the service reports. */
export function withPrice(model: NamedModel, price: Price): NamedModel {
  if (!isPrice(price)) {
    const remedy = 'Give dollars per million tokens, such as { input: 0.1, output: 0.4 }.';
    throw new InputError(`model "${model.name}"`, 'its price lacks an `input` or an `output`', remedy);
  }
  return {
    ...model,
    priceOf: ({ usage, usd }) => (usage ? declaredDollars(price, usage) : (usd ?? null)),
  };
}

/** What one request adds to a cost's `calls`, which counts those to language models. */
export const callsOf = (model: NamedModel): number => (model.embeds ? 0 : 1);

export function costOfReply(model: NamedModel, request: ModelRequest, reply: Reply): Cost {
  const { inputTokens, outputTokens } = reply.usage ?? estimateUsage(request, reply);
  const tokens = inputTokens + outputTokens;
  const calls = callsOf(model);
  if (!reply.usage) return { calls, tokens, usd: reply.usd ?? null, estimated: true };
  const cost = { calls, tokens, usd: model.priceOf?.(reply) ?? reply.usd ?? null };
  return reply.usage.estimated ? { ...cost, estimated: true } : cost;
}

/**
 * What a reply will cost for a new row in steady production. It has no discount from a tier that this session does
 * not ask for, nor from a cache beyond the first `shared` characters, if those are given.
 */
export function productionCost(
  model: NamedModel,
  request: ModelRequest,
  reply: Reply,
  shared?: number,
): Cost {
  const billed = reply.usage;
  if (!billed) return costOfReply(model, request, reply);
  let usage = shared === undefined || billed.tier === 'batch' ? billed : steadyUsage(request, shared, billed);
  if (usage.tier && usage.tier !== 'priority' && usage.tier !== model.tier)
    usage = { ...usage, tier: undefined };
  if (usage === billed) return costOfReply(model, request, reply);
  if (reply.usd === undefined) return costOfReply(model, request, { ...reply, usage });
  // What the service itself charged is scaled as the list's price is. With no list, its discount stays in.
  const [before, after] = [billed, usage].map((each) => model.priceOf?.({ usage: each }));
  if (before && after)
    return costOfReply(model, request, { ...reply, usage, usd: (reply.usd * after) / before });
  const isExact = usage.cachedTokens === billed.cachedTokens;
  return { ...costOfReply(model, request, reply), ...(!isExact && { estimated: true }) };
}
