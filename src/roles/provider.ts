import { isRecord } from '../core/json.ts';
import { withRetry, withTimeout } from '../model/retry.ts';
import type { Model, NamedModel } from '../model/types.ts';
import { requireOption } from './errors.ts';
import type { LlmProvider, ModelSource } from './types.ts';

/** The output cap of a role's calls. It leaves room for reasoning, and nearly every service accepts it. */
export const DEFAULT_MAX_TOKENS = 4096;
const CALL_TIMEOUT_MS = 300_000;

/** Roles that name the same embedded model share one copy of it. */
const embedded = new Map<string, Promise<NamedModel>>();

async function resolveByName(name: string): Promise<NamedModel> {
  const { resolveModel } = await import('../model/resolve.ts');
  if (!name.startsWith('local:')) return resolveModel(name);
  const model = embedded.get(name) ?? resolveModel(name);
  embedded.set(name, model);
  model.catch(() => embedded.delete(name));
  return model;
}

async function open(source: LlmProvider | string): Promise<Model> {
  const { name, call } =
    typeof source === 'string'
      ? await resolveByName(source)
      : await (await import('../model/hosted.ts')).openAiCompatibleModel(source);
  return withRetry(withTimeout(call, CALL_TIMEOUT_MS), { name });
}

function isNamedModel(source: ModelSource): source is NamedModel {
  return isRecord(source) && typeof source.call === 'function';
}

/** A model that is handed in is called as it is. Any other is opened at its first call, and retried on faults. */
export function modelOf(source: ModelSource, place: string): Model {
  if (isNamedModel(source)) return (request, context) => source.call(request, context);
  const valid =
    typeof source === 'string'
      ? source !== ''
      : typeof source?.baseUrl === 'string' && typeof source.model === 'string';
  requireOption(
    valid,
    place,
    '`{ baseUrl, apiKey, model }`, a model, or a name such as `openai:gpt-4.1-mini`',
  );
  let model: Model | undefined;
  return async (request, context) => {
    model ??= await open(source);
    return model(request, context);
  };
}
