import { isRecord } from '../core/json.ts';
import { openAiCompatibleModel } from '../model/hosted.ts';
import { checkModelName, resolveModel } from '../model/resolve.ts';
import { withRetry, withTimeLimit } from '../model/retry.ts';
import type { Model, NamedModel } from '../model/types.ts';
import { untilAborted } from '../model/waiting.ts';
import { requireOption } from './errors.ts';
import type { LlmProvider, ModelSource } from './types.ts';

/** The output cap of a role's calls. It leaves room for reasoning, and nearly every service accepts it. */
export const DEFAULT_MAX_TOKENS = 4096;

/** Roles that name the same embedded model share one copy of it. */
const embedded = new Map<string, Promise<NamedModel>>();

function resolveByName(name: string): Promise<NamedModel> {
  if (!name.startsWith('local:')) return resolveModel(name);
  const model = embedded.get(name) ?? resolveModel(name);
  embedded.set(name, model);
  model.catch(() => embedded.delete(name));
  return model;
}

async function open(source: LlmProvider | string): Promise<Model> {
  const model = await (typeof source === 'string' ? resolveByName(source) : openAiCompatibleModel(source));
  return withRetry(withTimeLimit(model), { name: model.name });
}

function isNamedModel(source: ModelSource): source is NamedModel {
  return isRecord(source) && typeof source.call === 'function';
}

/**
 * Checks a source's form, and returns the way to open it, which needs its key. A model that is handed in is
 * called as it is; any other is retried on faults.
 */
export function modelOpener(source: ModelSource, place: string): () => Promise<Model> {
  if (isNamedModel(source)) {
    return async () => (request, context) =>
      untilAborted(context?.signal, () => source.call(request, context));
  }
  if (typeof source === 'string') checkModelName(source);
  else {
    requireOption(
      typeof source?.baseUrl === 'string' && typeof source.model === 'string',
      place,
      '`{ baseUrl, apiKey, model }`, a model, or a name such as `openai:gpt-4.1-mini`',
    );
  }
  let model: Model | undefined;
  return async () => {
    model ??= await open(source);
    return model;
  };
}
