import { InputError } from '../core/errors.ts';
import { checkedKey, checkedUrl, serverAt, splitQuery } from './address.ts';
import { proxyFor } from './http.ts';
import type { Endpoint } from './service-errors.ts';
import type { Service } from './services.ts';
import type { NamedModel } from './types.ts';

/** A shorter value in a query, such as a version, is taken to be no secret. */
const SHORTEST_SECRET = 12;

/** Where a hosted model is, and what is known of it without asking. */
export interface Connection {
  baseUrl: string;
  /** Goes after the path of every request. */
  query?: string;
  modelId: string;
  endpoint: Endpoint;
  /** Set when the key is a bearer token, for a service whose keys are otherwise not. */
  isBearer?: boolean;
  traits: Pick<NamedModel, 'priceOf' | 'server'>;
}

function endpointAt(baseUrl: string, query: string | undefined, known: Endpoint): Endpoint {
  const values = [...new URLSearchParams(query).values()].filter(({ length }) => length >= SHORTEST_SECRET);
  const secrets = values.flatMap((value) => [value, encodeURIComponent(value)]);
  return { ...known, secrets, isProxied: proxyFor(baseUrl) !== '' };
}

function ownUrlOf({ defaultUrl, urlVariable }: Service, name: string, env: NodeJS.ProcessEnv): string {
  if (typeof defaultUrl === 'string') return defaultUrl;
  const [usual = ''] = defaultUrl.variables;
  const variable = defaultUrl.variables.find((each) => env[each]?.trim()) ?? usual;
  const value = env[variable]?.trim() ?? '';
  if (/^[\w-]+$/.test(value)) return defaultUrl.of(value);
  const problem = value ? 'it holds more than a name' : `it is not set, and ${name} needs it`;
  throw new InputError(variable, problem, `Set it to a name, or set ${urlVariable} to a whole address.`);
}

/** Reads the name `prefix:modelId`, and the service's variables in `env`. */
export async function connectionTo(
  service: Service,
  name: string,
  env: NodeJS.ProcessEnv,
): Promise<Connection> {
  const { urlVariable, defaultUrl, otherKeyVariable, tokenVariable } = service;
  const keyVariable =
    [service.keyVariable, otherKeyVariable, tokenVariable].find((each) => each && env[each]?.trim()) ??
    service.keyVariable;
  const modelId = name.slice(name.indexOf(':') + 1);
  const { address, query } = splitQuery(env[urlVariable] ?? '');
  const baseUrl = address
    ? checkedUrl(service.baseUrlOf?.(address) ?? address, urlVariable)
    : ownUrlOf(service, name, env);
  const server = serverAt(baseUrl, query);
  // A service with no one address is told apart by it: on Azure, each resource names its own models.
  const elsewhere = typeof defaultUrl !== 'string' || server !== serverAt(defaultUrl);
  const apiKey = checkedKey(env[keyVariable], keyVariable);
  if (!apiKey && !(address && elsewhere) && !service.keyless) {
    throw new InputError(
      keyVariable,
      `it is not set, and ${name} needs a key`,
      `Set it, or set ${urlVariable} to a server that needs none.`,
    );
  }
  const priceOf =
    service.priceList && (await import('./listed-prices.ts')).listedPrice(service.priceList, modelId);
  return {
    baseUrl,
    query,
    modelId,
    endpoint: endpointAt(baseUrl, query, { name, apiKey, keyPlace: keyVariable, urlPlace: urlVariable }),
    isBearer: keyVariable === tokenVariable,
    traits: { ...(priceOf && { priceOf }), ...(elsewhere && { server }) },
  };
}

/** The connection of a model that a program names by its address and key. */
export function connectionAt(options: { baseUrl: string; apiKey?: string; model: string }): Connection {
  const { address, query } = splitQuery(String(options.baseUrl));
  const baseUrl = checkedUrl(address, 'baseUrl');
  const apiKey = checkedKey(options.apiKey, 'apiKey');
  const known = { name: `openai:${options.model}`, apiKey, keyPlace: 'apiKey', urlPlace: 'baseUrl' };
  const endpoint = endpointAt(baseUrl, query, known);
  return { baseUrl, query, modelId: options.model, endpoint, traits: { server: serverAt(baseUrl, query) } };
}
