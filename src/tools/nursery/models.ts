import { InputError } from '../../core/errors.ts';
import type { NamedModel } from '../../model/types.ts';
import type { ModelChoice } from '../../session/options.ts';
import { chosenModel, isReachable, namedModel } from '../models.ts';
import type { NurseryGrowOptions } from './options.ts';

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

async function adapterFor(role: keyof Cast, options: NurseryGrowOptions): Promise<NamedModel | undefined> {
  const given = options[`${role}Adapter`];
  if (given) return namedModel(given, `${role}Adapter`, role);
  const place = options[`${role}Factory`] ? (`${role}Factory` as const) : 'createAdapter';
  const factory = options[place];
  if (!factory) return undefined;
  if (typeof factory !== 'function') {
    throw new InputError(place, 'this is no function', 'Give one that returns an adapter or a model.');
  }
  const { apiKey, model = DEFAULT_MODEL, adapterConfig } = options;
  return namedModel(await factory({ role, apiKey, model, ...adapterConfig }), place, role);
}

async function evaluatorOf(
  options: NurseryGrowOptions,
  agent: NamedModel | undefined,
): Promise<ModelChoice | undefined> {
  const evaluator = await adapterFor('evaluator', options);
  if (evaluator) return evaluator;
  const model = options.model ?? (agent ? undefined : DEFAULT_MODEL);
  return model && isReachable(model, options) ? chosenModel(model, options) : agent;
}

/** With no evaluator and no `model`, the agent also runs the protocols. */
export async function castOf(options: NurseryGrowOptions): Promise<Cast> {
  const agent = await adapterFor('agent', options);
  const evaluator = await evaluatorOf(options, agent);
  // One model in both roles has been wrapped twice, and a session refuses two objects of one name.
  const playsBoth =
    typeof evaluator === 'object' && evaluator.name === agent?.name && evaluator.identity === agent.identity;
  return { agent: playsBoth ? evaluator : agent, evaluator };
}
