export interface Cost {
  calls: number;
  tokens: number;
  /** `null` when a price or a usage figure is unknown. */
  usd: number | null;
  /** Set when a service reported no usage, so that `tokens` is an estimate. */
  estimated?: true;
}

export const NO_COST: Readonly<Cost> = Object.freeze({ calls: 0, tokens: 0, usd: 0 });

export function addCost(a: Cost, b: Cost): Cost {
  const sum: Cost = {
    calls: a.calls + b.calls,
    tokens: a.tokens + b.tokens,
    usd: a.usd === null || b.usd === null ? null : a.usd + b.usd,
  };
  if (a.estimated || b.estimated) sum.estimated = true;
  return sum;
}

export function scaleCost(cost: Cost, factor: number): Cost {
  return {
    ...cost,
    calls: cost.calls * factor,
    tokens: cost.tokens * factor,
    usd: cost.usd === null ? null : cost.usd * factor,
  };
}

/** A rough token count, for text that no tokenizer has seen. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 4);
}
