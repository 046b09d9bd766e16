import { InputError } from '../core/errors.ts';
import type { MaybePromise } from '../core/json.ts';
import { withPrice } from './prices.ts';
import { estimateUsage } from './tokens.ts';
import type { CallContext, ModelRequest, NamedModel, Price, Reply } from './types.ts';

type ScriptedReply = string | Partial<Reply>;

/** Replies in order of arrival, where an error is thrown; or a function that gives each reply. */
export type Script =
  | readonly (ScriptedReply | Error)[]
  | ((request: ModelRequest, context: CallContext) => MaybePromise<ScriptedReply>);

export interface ScriptedModelOptions {
  /** Defaults to `scripted`. */
  name?: string;
  price?: Price;
}

function completeReply(scripted: ScriptedReply, request: ModelRequest): Reply {
  const given = typeof scripted === 'string' ? { text: scripted } : scripted;
  const text = given.text ?? '';
  return {
    ...given,
    text,
    finish: given.finish ?? (given.toolCalls?.length ? 'tool_calls' : 'stop'),
    usage: given.usage === undefined ? estimateUsage(request, { ...given, text }) : given.usage,
  };
}

/** A model that says what a test tells it to, and keeps the requests that it got. */
export function scriptedModel(
  script: Script,
  { name = 'scripted', price }: ScriptedModelOptions = {},
): NamedModel & { requests: ModelRequest[] } {
  const requests: ModelRequest[] = [];
  const model: NamedModel = {
    name,
    source: 'simulated',
    async call(request, context = {}) {
      context.signal?.throwIfAborted();
      const count = requests.push(request);
      if (typeof script === 'function') return completeReply(await script(request, context), request);
      const next = script[count - 1];
      if (next === undefined) {
        throw new InputError(
          name,
          `call ${count} was made, but the script ends after ${script.length}`,
          'Add replies, or give a function.',
        );
      }
      if (next instanceof Error) throw next;
      return completeReply(next, request);
    },
  };
  return { ...(price ? withPrice(model, price) : model), requests };
}
