import type { MaybePromise } from '../core/json.ts';
import type { DomainView, Fields, Verdict } from '../domain/types.ts';
import { requestKey } from '../engine/calls.ts';
import type { ModelRequest, NamedModel, Reply } from '../model/types.ts';

/** The most orders in which the draws of one row are replayed. */
export const MOST_ORDERS = 24;

interface Sampled {
  /** The request as the pilot made it, with the widest cap. */
  request: ModelRequest;
  /** How many draws are stored. */
  depth: number;
}

/** The reply that the same draw would have given under a lower cap. */
function cutTo(reply: Reply, maxTokens: number): Reply {
  if (!reply.usage || reply.usage.outputTokens <= maxTokens) return reply;
  const share = maxTokens / reply.usage.outputTokens;
  const usage = { ...reply.usage, outputTokens: maxTokens, reasoningTokens: undefined };
  return { text: '', finish: 'length', usage, ms: (reply.ms ?? 0) * share };
}

/**
 * Lets a search get more from the pilot's draws. Draws of one request are interchangeable, so a protocol can be
 * replayed on several rotations of them, which averages out the luck of their order; and a lower output cap
 * can be replayed by cutting them short. Sealed rows are never measured this way.
 */
export class Replays {
  /** For each search row, the places in its draws at which replays start. */
  orders: number[][] = [];
  private readonly sampled = new WeakMap<object, Map<string, Sampled>>();
  private readonly byRequest = new WeakMap<ModelRequest, Sampled>();

  /** A model that always gives draw number `draw`, and notes that it is stored. */
  piloting(model: NamedModel, draw: number): NamedModel {
    return {
      ...model,
      call: async (request, context) => {
        const reply = await model.call(request, { ...context, draw });
        const task = context?.instance ?? this;
        const known = this.sampled.get(task) ?? new Map<string, Sampled>();
        const key = requestKey(model, request);
        const entry = known.get(key) ?? { request, depth: 0 };
        entry.depth = Math.max(entry.depth, draw + 1);
        this.sampled.set(task, known.set(key, entry));
        return reply;
      },
    };
  }

  /** A model whose piloted draws come in an order that starts `offset` places on. */
  rotated(model: NamedModel, offset: number): NamedModel {
    return {
      ...model,
      call: (request, context) => {
        const entry = context?.instance && this.entryFor(model, request, context.instance);
        if (!entry || request.maxTokens > entry.request.maxTokens) return model.call(request, context);
        const { draw = 0, signal, instance, timeoutMs, shared } = context;
        const reply = model.call(entry.request, {
          signal,
          instance,
          timeoutMs,
          shared,
          draw: draw < entry.depth ? (draw + offset) % entry.depth : draw,
        });
        return request.maxTokens === entry.request.maxTokens
          ? reply
          : reply.then((whole) => cutTo(whole, request.maxTokens));
      },
    };
  }

  private entryFor(model: NamedModel, request: ModelRequest, task: object): Sampled | undefined {
    const known = this.byRequest.get(request);
    if (known) return known;
    const entry = this.sampled.get(task)?.get(requestKey(model, request));
    if (entry) this.byRequest.set(request, entry);
    return entry;
  }
}

/** The same view, remembering each check, since replays meet the same answers again and a check may run code. */
export function rememberingChecks(domain: DomainView): DomainView {
  const verdicts = new WeakMap<Fields, Map<string, MaybePromise<Verdict>>>();
  const check: DomainView['check'] = (answer, fields) => {
    const known = verdicts.get(fields) ?? new Map<string, MaybePromise<Verdict>>();
    const found = known.get(answer.text);
    if (found) return found;
    const verdict = domain.check(answer, fields);
    verdicts.set(fields, known.set(answer.text, verdict));
    return verdict;
  };
  return Object.assign(Object.create(domain) as DomainView, { check });
}
