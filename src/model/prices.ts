import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { estimateUsage } from './tokens.ts';
import type { ModelRequest, NamedModel, Price, Reply } from './types.ts';

export function isAmount(value: unknown): value is number {
  return typeof value === 'number' && Number.isFinite(value) && value >= 0;
}

/** Gives a model a declared price, which beats a listed one and what the service reports. */
export function withPrice(model: NamedModel, price: Price): NamedModel {
  if (!isAmount(price.input) || !isAmount(price.output)) {
    const remedy = 'Give dollars per million tokens, such as { input: 0.1, output: 0.4 }.';
    throw new InputError(`model "${model.name}"`, 'its price lacks an `input` or an `output`', remedy);
  }
  return {
    ...model,
    priceOf: ({ usage, usd }) =>
      usage ? (usage.inputTokens * price.input + usage.outputTokens * price.output) / 1e6 : (usd ?? null),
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
