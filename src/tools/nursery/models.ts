import { randomUUID } from 'node:crypto';
import { InputError } from '../../core/errors.ts';
import type { ModelChoice } from '../../measure/options.ts';
import type { NamedModel } from '../../model/types.ts';
import { modelFromAdapter } from '../frames/adapter.ts';
import { isAdapter } from '../frames/frame.ts';
import { hasProvider, isGiven, keyedModel } from '../frames/keyed-model.ts';
import type { NurseryGrowOptions, Responder } from './options.ts';

const DEFAULT_MODEL = 'deepseek-v4-pro';

interface Cast {
  /** Writes protocols, in harness mode. */
  agent: NamedModel | undefined;
  /** Runs them. Without one, nothing can be measured. */
  evaluator: ModelChoice | undefined;
}

export function hasAgent({ agentAdapter, agentFactory, createAdapter }: NurseryGrowOptions): boolean {
  return Boolean(agentAdapter ?? agentFactory ?? createAdapter);
}

function named(responder: Responder, name: string): NamedModel {
  // Nothing says what stands behind an adapter, so no later run may take its stored draws for its own.
  const identity = `${name} ${randomUUID()}`;
  if (isAdapter(responder)) return { name, identity, call: modelFromAdapter(responder) };
  if (typeof responder === 'function') return { name, identity, call: responder };
  if (typeof responder?.call === 'function' && typeof responder.name === 'string') return responder;
  throw new InputError(
    `${name}Adapter`,
    'this is no adapter or model',
    'Give `{ source, sink }`, or a model.',
  );
}

async function adapterFor(role: keyof Cast, options: NurseryGrowOptions): Promise<NamedModel | undefined> {
  const { apiKey, model = DEFAULT_MODEL, adapterConfig } = options;
  const given = options[`${role}Adapter`];
  if (given) return named(given, role);
  const factory = options[`${role}Factory`] ?? options.createAdapter;
  return factory && named(await factory({ role, apiKey, model, ...adapterConfig }), role);
}

async function configuredModel(options: NurseryGrowOptions): Promise<ModelChoice | undefined> {
  const { model = DEFAULT_MODEL } = options;
  if (typeof model !== 'string' || /^(?:local|recorded):/.test(model)) return model;
  return isGiven(options) || hasProvider(model) ? keyedModel(model, options) : undefined;
}

/** With no evaluator and no `model`, the agent also runs the protocols. */
export async function castOf(options: NurseryGrowOptions): Promise<Cast> {
  const agent = await adapterFor('agent', options);
  const evaluator =
    (await adapterFor('evaluator', options)) ??
    (agent && options.model === undefined ? undefined : await configuredModel(options));
  return { agent, evaluator: evaluator ?? agent };
}
