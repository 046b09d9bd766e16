import { InputError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { asText, isRecord } from '../core/json.ts';
import { MAX_REPLY_BYTES, replyTooLarge } from './http.ts';
import { isAmount } from './prices.ts';
import type { NamedModel, Reply } from './types.ts';

const FINISHES: readonly unknown[] = ['stop', 'length', 'tool_calls', 'filtered'];

function faultIn(reply: unknown): string | undefined {
  if (!isRecord(reply)) return 'is no object';
  const { text, finish, usage = null, usd } = reply;
  if (typeof text !== 'string') return 'has no `text`';
  if (!FINISHES.includes(finish)) return `has no \`finish\` of ${FINISHES.join(', ')}`;
  const isCounted = isRecord(usage) && isAmount(usage.inputTokens) && isAmount(usage.outputTokens);
  if (usage !== null && !isCounted) return 'has a `usage` that does not count both kinds of token';
  return usd === undefined || isAmount(usd) ? undefined : 'has a `usd` that is no amount';
}

/**
 * A model object from a user's code, made safe to copy and to trust. Its methods keep their `this`. A reply or a
 * price that is not what the types say is refused, since one NaN would lift every budget and then be stored.
 */
export function suppliedModel(model: NamedModel): NamedModel {
  const { name } = model;
  const priceOf = model.priceOf?.bind(model);
  return {
    ...model,
    name,
    worstCase: model.worstCase?.bind(model),
    close: model.close?.bind(model),
    async call(request, context): Promise<Reply> {
      const reply = await model.call(request, context);
      const fault = faultIn(reply);
      if (fault === undefined && reply.text.length > MAX_REPLY_BYTES) throw replyTooLarge();
      if (fault === undefined) return reply.usage === undefined ? { ...reply, usage: null } : reply;
      throw new InputError(
        `model "${name}"`,
        `its reply ${fault}: ${excerpt(asText(reply), 120)}`,
        "Return { text, finish: 'stop', usage: { inputTokens, outputTokens } }, with `usage: null` if it is unknown.",
      );
    },
    priceOf:
      priceOf &&
      ((reply) => {
        const usd = priceOf(reply);
        if (usd === null || isAmount(usd)) return usd;
        throw new InputError(`model "${name}"`, `its \`priceOf\` gave ${usd}`, 'Return dollars, or null.');
      }),
  };
}
