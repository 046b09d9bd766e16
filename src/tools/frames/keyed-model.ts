import { resolveModel } from '../../model/resolve.ts';
import { SERVICES } from '../../model/services.ts';
import type { NamedModel } from '../../model/types.ts';

/** How a tool's caller reaches a service without its variables. */
export interface Access {
  /** Replaces the service's key variable. */
  apiKey?: string;
  /** Replaces the service's usual address. */
  baseUrl?: string;
  /** Goes to the tool's factories. Without one, only its `baseUrl` is read. */
  adapterConfig?: Record<string, unknown>;
}

const addressOf = ({ baseUrl, adapterConfig }: Access) => baseUrl ?? adapterConfig?.baseUrl;
const serviceOf = (name: string) => [...SERVICES].find(([prefix]) => name.startsWith(`${prefix}:`))?.[1];

export const isGiven = (access: Access) => Boolean(access.apiKey || addressOf(access));

export const hasProvider = (name: string) => /^(?:local|recorded):/.test(name) || Boolean(serviceOf(name));

/**
 * With a key or an address, a bare `deepseek-*` name means `deepseek:`, and any other `openai:`. Both go to this
 * one model, and never into the process's environment.
 */
export function keyedModel(model: string, access: Access): Promise<NamedModel> {
  if (!isGiven(access)) return resolveModel(model);
  const name = hasProvider(model)
    ? model
    : `${model.startsWith('deepseek-') ? 'deepseek' : 'openai'}:${model}`;
  const service = serviceOf(name);
  const address = addressOf(access);
  const env = { ...process.env };
  // A key from the environment is meant for the address there, and not for one that the caller gives.
  if (service) env[service.keyVariable] = access.apiKey;
  if (service && address) env[service.urlVariable] = String(address);
  return resolveModel(name, { env });
}
