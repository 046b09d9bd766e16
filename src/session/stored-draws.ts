import type { Cost } from '../core/cost.ts';
import { fingerprint } from '../core/json.ts';
import { costOfReply } from '../model/prices.ts';
import type { CallContext, Model, ModelRequest, NamedModel, Reply } from '../model/types.ts';
import type { DrawLog } from '../store/draws.ts';

/** What a model's draws are filed under. One name at two servers is two models. It must never change. */
export function filingOf({ name, identity = name, server }: NamedModel): string {
  return server === undefined ? identity : `${identity} at ${server}`;
}

/** The part of a stored draw's key that comes before its number. It must never change. */
function keyOf(model: NamedModel, request: ModelRequest, instance: CallContext['instance']): string {
  const asked = model.ignoresPrompt ? [request.maxTokens, instance?.id] : request;
  return fingerprint([filingOf(model), asked, instance?.key]);
}

export function drawKeyOf(
  model: NamedModel,
  request: ModelRequest,
  context: CallContext | undefined,
): string {
  return `${keyOf(model, request, context?.instance)}:${context?.draw ?? 0}`;
}

/** Pays for each draw once: it is stored on arrival, and replayed after. A fault is never stored. */
export function withStoredDraws(
  model: NamedModel,
  log: DrawLog<Reply>,
  onDraw?: (key: string, cost: Cost, reply: Reply) => void,
): Model {
  const recent = new WeakMap<ModelRequest, { instance: unknown; key: string; replies: Reply[] }>();
  const inFlight = new Map<string, Promise<Reply>>();

  async function pay(key: string, request: ModelRequest, context: CallContext | undefined): Promise<Reply> {
    try {
      return log.put(key, await model.call(request, context));
    } finally {
      inFlight.delete(key);
    }
  }

  return async (request, context) => {
    const draw = context?.draw ?? 0;
    let known = recent.get(request);
    if (!known || known.instance !== context?.instance) {
      known = { instance: context?.instance, key: keyOf(model, request, context?.instance), replies: [] };
      recent.set(request, known);
    }
    const replayed = known.replies[draw];
    if (replayed) return replayed;

    const key = `${known.key}:${draw}`;
    let reply = log.get(key);
    if (!reply) {
      const payment = inFlight.get(key) ?? pay(key, request, context);
      inFlight.set(key, payment);
      reply = await payment;
    }
    onDraw?.(key, costOfReply(model, request, reply), reply);
    known.replies[draw] = reply;
    return reply;
  };
}
