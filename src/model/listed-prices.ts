import { calcPrice, type ModelPrice, type PriceContext } from '@pydantic/genai-prices';
import { TIER_FACTORS } from './prices.ts';
import type { NamedModel, Tier, Usage } from './types.ts';

const HOUR_MS = 3_600_000;

/** Some services discount certain hours. A stored draw must cost the same whenever it is replayed. */
function dearestRates(
  providerId: string,
  model: string,
  priceContext?: PriceContext,
): ModelPrice | undefined {
  const quoteAt = (time: number) =>
    calcPrice({ input_tokens: 1000, output_tokens: 1000 }, model, {
      providerId,
      priceContext,
      timestamp: new Date(time),
    });
  const now = Date.now();
  let dearest = quoteAt(now);
  for (let hour = 1; hour < 24 && dearest && Array.isArray(dearest.model.prices); hour++) {
    const quote = quoteAt(now + hour * HOUR_MS);
    if (quote && quote.total_price > dearest.total_price) dearest = quote;
  }
  return dearest?.model_price;
}

/** A tiered rate applies to the whole call, and the input's length picks the tier. */
function rateAt(rate: ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== 'object') return rate;
  return rate.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? rate.base;
}

/** The library's own sum takes 0.2 ms, which is too slow for replayed draws. */
function dollars(rates: ModelPrice, usage: Usage): number {
  const { inputTokens, outputTokens, cachedTokens = 0, cacheWriteTokens = 0, reasoningTokens = 0 } = usage;
  const input = rateAt(rates.input_mtok, inputTokens) ?? 0;
  const output = rateAt(rates.output_mtok, inputTokens) ?? 0;
  const perMillion =
    Math.max(0, inputTokens - cachedTokens - cacheWriteTokens) * input +
    cachedTokens * (rateAt(rates.cache_read_mtok, inputTokens) ?? input) +
    cacheWriteTokens * (rateAt(rates.cache_write_mtok, inputTokens) ?? input) +
    Math.max(0, outputTokens - reasoningTokens) * output +
    reasoningTokens * (rateAt(rates.output_reasoning_mtok, inputTokens) ?? output);
  return perMillion / 1e6 + (rateAt(rates.requests_kcount, inputTokens) ?? 0) / 1000;
}

/** A model's price from the bundled list, or nothing if it is not listed. What the service reports beats it. */
export function listedPrice(providerId: string, model: string): NamedModel['priceOf'] {
  const rates = dearestRates(providerId, model);
  // The list has no rates both for free models and for those whose price it lacks.
  if (rates?.input_mtok === undefined) return undefined;
  const priority = dearestRates(providerId, model, { service_tier: 'priority' });
  const listsPriority = priority && JSON.stringify(priority) !== JSON.stringify(rates);
  const atTier = (usage: Usage, tier: Tier | undefined) =>
    tier === 'priority' && listsPriority
      ? dollars(priority, usage)
      : dollars(rates, usage) * (tier ? TIER_FACTORS[tier] : 1);
  return ({ usage, usd }) => usd ?? (usage && atTier(usage, usage.tier));
}
