import { InputError } from '../core/errors.ts';
import { checkedKey, checkedUrl, serverAt, withoutEndSlashes } from './address.ts';
import type { Endpoint } from './service-errors.ts';
import type { Service } from './services.ts';
import type { NamedModel } from './types.ts';

function keyVariableIn(env: NodeJS.ProcessEnv, { keyVariable, tokenVariable }: Service): string {
  return tokenVariable && env[tokenVariable]?.trim() && !env[keyVariable]?.trim()
    ? tokenVariable
    : keyVariable;
}

/** Where a hosted model is, and what is known of it without asking. */
export interface Connection {
  baseUrl: string;
  modelId: string;
  endpoint: Endpoint;
  traits: Pick<NamedModel, 'priceOf' | 'server'>;
}

/** Reads the name `prefix:modelId`, and the service's variables in `env`. */
export async function connectionTo(
  service: Service,
  name: string,
  env: NodeJS.ProcessEnv,
): Promise<Connection> {
  const { urlVariable } = service;
  const keyVariable = keyVariableIn(env, service);
  const modelId = name.slice(name.indexOf(':') + 1);
  const address = withoutEndSlashes(env[urlVariable] ?? '');
  const baseUrl = address
    ? checkedUrl(service.baseUrlOf?.(address) ?? address, urlVariable)
    : service.defaultUrl;
  const server = serverAt(baseUrl);
  const elsewhere = server !== serverAt(service.defaultUrl);
  const apiKey = checkedKey(env[keyVariable], keyVariable);
  if (!apiKey && !elsewhere && !service.keyless) {
    throw new InputError(
      keyVariable,
      `it is not set, and ${name} needs a key`,
      `Set it, or set ${urlVariable} to a server that needs none.`,
    );
  }
  const endpoint = { name, apiKey, keyPlace: keyVariable, urlPlace: urlVariable };
  const priceOf =
    service.priceList && (await import('./listed-prices.ts')).listedPrice(service.priceList, modelId);
  return {
    baseUrl,
    modelId,
    endpoint,
    traits: { ...(priceOf && { priceOf }), ...(elsewhere && { server }) },
  };
}

/** Opens the model `name`. It makes no call. */
export async function hostedModel(
  service: Service,
  name: string,
  env: NodeJS.ProcessEnv,
): Promise<NamedModel> {
  const { baseUrl, modelId, endpoint, traits } = await connectionTo(service, name, env);
  const habits = (traits.server && service.habitsElsewhere) || service.habits;
  const bearer = endpoint.keyPlace === service.tokenVariable;
  const model =
    service.wire === 'anthropic'
      ? (await import('./anthropic.ts')).anthropicModel(baseUrl, modelId, endpoint, bearer)
      : (await import('./chat-completions.ts')).chatCompletionsModel(baseUrl, modelId, endpoint, habits);
  return { ...model, ...traits };
}

/** A model at any Chat Completions address, named `openai:MODEL`. It has no price unless the service reports one. */
export async function openAiCompatibleModel(options: {
  baseUrl: string;
  apiKey?: string;
  model: string;
}): Promise<NamedModel> {
  const baseUrl = checkedUrl(options.baseUrl, 'baseUrl');
  const apiKey = checkedKey(options.apiKey, 'apiKey');
  const { chatCompletionsModel } = await import('./chat-completions.ts');
  const endpoint = { name: `openai:${options.model}`, apiKey, keyPlace: 'apiKey', urlPlace: 'baseUrl' };
  return { ...chatCompletionsModel(baseUrl, options.model, endpoint), server: serverAt(baseUrl) };
}
