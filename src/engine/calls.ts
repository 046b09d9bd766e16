import { OutOfSamples } from '../core/errors.ts';
import { sha256 } from '../core/json.ts';
import { productionCost } from '../model/prices.ts';
import type { CallContext, Model, ModelRequest, NamedModel, Reply } from '../model/types.ts';
import { type CallSite, modelNameAt } from '../protocol/bounds.ts';
import { sharedInQuoting } from './shared-prefix.ts';
import type { State } from './state.ts';
import type { Environment } from './types.ts';

/** A search keeps a request for each row and prompt, so text longer than this must not be kept with it. */
export const LONG_TEXT = 4096;

export interface NumberedCall {
  request: ModelRequest;
  draw: number;
  /** For a model with a prompt cache: how many characters of the messages every row shares. */
  shared?: number;
  /** Set when this answer has had a reply to the same prompt, so that it would be cached in production too. */
  isFollowUp?: boolean;
}

/** The model that an action or a `best` node names, or else the default. */
export function modelAt(site: CallSite, environment: Environment): NamedModel {
  return environment.model(modelNameAt(site));
}

/**
 * Calls of different kinds need not wait for each other's draw numbers. Two tasks are of one kind when their own
 * words are the same, since different tags may well be filled in with the same text.
 */
export function kindOfCall(site: CallSite, model: NamedModel): string {
  if (model.ignoresPrompt) return model.name;
  if ('judge' in site || site.probe) return `${model.name} judging`;
  return `${model.name}\n${site.action.task?.replace(/\{\{[^{}]*\}\}|[\s{}]/g, '')}`;
}

/**
 * Requests with equal keys draw from one sequence of samples. The output cap is left out, because a search
 * replays a lower cap by cutting a longer draw, and one answer must never meet the same draw twice.
 */
export function requestKey(model: NamedModel, request: ModelRequest): string {
  if (model.ignoresPrompt) return model.name;
  const { messages, temperature, schema, logprobs, reasoning = '' } = request;
  const turns = messages
    .map(({ role, content }) => `\0${role}\0${content.length > LONG_TEXT ? sha256(content) : content}`)
    .join('');
  return `${model.name}\0${temperature}\0${schema ? 1 : 0}${logprobs ? 1 : 0}${reasoning}${turns}`;
}

/** Runs `number` at this branch's turn in tree order. */
export function inTreeOrder(
  state: State,
  kind: string,
  number: () => NumberedCall,
): NumberedCall | Promise<NumberedCall> {
  return state.lane ? state.lane.inTurn(kind, number) : number();
}

/** Makes one call, and adds it to the answer's cost and time. */
export async function draw(
  state: State,
  model: NamedModel,
  call: NumberedCall,
  timeoutMs?: number,
): Promise<Reply> {
  const { run, cover } = state;
  const signal = cover?.signal ?? run.signal;
  const context: CallContext = {
    signal,
    instance: run.task,
    draw: call.draw,
    timeoutMs,
    shared: call.shared,
  };
  if (cover) {
    context.hasFallback = cover.hasFallback;
    context.onFailure = (cost) => run.charge(cost);
  }
  let reply: Reply;
  try {
    signal?.throwIfAborted();
    reply = await model.call(call.request, context);
  } catch (error) {
    if (cover && !(error instanceof OutOfSamples)) cover.failedModel ??= model.name;
    throw error;
  }
  run.charge(productionCost(model, call.request, reply, call.isFollowUp ? undefined : call.shared));
  run.outputTokens += reply.usage?.outputTokens ?? 0;
  state.ms += reply.ms ?? 0;
  return reply;
}

/** A model for a judge pattern, whose calls are numbered and charged like an action's. */
export function judgeFor(state: State, site: CallSite, model: NamedModel): Model {
  const kind = kindOfCall(site, model);
  const { run } = state;
  let hasReplied = false;
  return async (request) => {
    const isFollowUp = hasReplied;
    const call = await inTreeOrder(state, kind, () => ({
      request,
      isFollowUp,
      draw: run.use(requestKey(model, request)),
      shared: model.hasPromptCache
        ? sharedInQuoting(request.messages, run.task.fields, run.domain)
        : undefined,
    }));
    const reply = await draw(state, model, call);
    hasReplied = true;
    return reply;
  };
}
