import { randomUUID } from 'node:crypto';
import { InputError } from '../core/errors.ts';
import { asText } from '../core/json.ts';
import { hostedModel } from '../model/hosted.ts';
import { checkModelName } from '../model/resolve.ts';
import { SERVICES, type Service } from '../model/services.ts';
import type { Model, NamedModel } from '../model/types.ts';
import type { ModelChoice } from '../session/options.ts';
import { modelFromAdapter } from './frames/adapter.ts';
import { type Adapter, isAdapter } from './frames/frame.ts';

/** How a tool's caller reaches a service without its variables. */
export interface Access {
  /** Replaces the service's key variable. */
  apiKey?: string;
  /** Replaces the service's usual address. */
  baseUrl?: string;
  /** Goes to the tool's factories. Without one, only its `baseUrl` is read. */
  adapterConfig?: Record<string, unknown>;
}

/** An adapter duplex, a model function or a model object. */
export type Responder = Adapter | Model | NamedModel;

const addressOf = ({ baseUrl, adapterConfig }: Access) => baseUrl ?? adapterConfig?.baseUrl;
const isGiven = (access: Access) => Boolean(access.apiKey || addressOf(access));
const serviceOf = (name: string) => [...SERVICES].find(([prefix]) => name.startsWith(`${prefix}:`))?.[1];

/** What the option `place` gave, as a model object. One that has no name of its own gets `name`. */
export function namedModel(responder: Responder, place: string, name = place): NamedModel {
  // Nothing says what stands behind an adapter, so no later run may take its stored draws for its own.
  const identity = `${name} ${randomUUID()}`;
  if (isAdapter(responder)) return { name, identity, call: modelFromAdapter(responder) };
  if (typeof responder === 'function') return { name, identity, call: async (...args) => responder(...args) };
  if (typeof responder?.call === 'function' && typeof responder.name === 'string') {
    return { ...responder, name: responder.name, call: async (...args) => responder.call(...args) };
  }
  throw new InputError(place, 'it gives no adapter or model', 'Give `{ source, sink }`, or a model.');
}

/** Whether a tool's `model` says enough to be called: a bare name needs a key or an address. */
export function isReachable(model: string | Responder, access: Access): boolean {
  return typeof model !== 'string' || model.includes(':') || isGiven(access);
}

/**
 * A tool's `model`, for a session to load. With a key or an address, a bare `deepseek-*` name means `deepseek:`, and
 * any other `openai:`. Both go to this one model, and never into the process's environment.
 */
export async function chosenModel(model: string | Responder, access: Access): Promise<ModelChoice> {
  if (typeof model !== 'string') return namedModel(model, 'model');
  if (!isGiven(access) || /^(?:local|recorded):/.test(model)) return model;
  const name = serviceOf(model) ? model : `${model.startsWith('deepseek-') ? 'deepseek' : 'openai'}:${model}`;
  checkModelName(name);
  const service = serviceOf(name) as Service;
  // The options stand in for the variables, so errors name them, and no key from the environment is sent.
  const address = addressOf(access);
  const places = { keyVariable: 'apiKey', urlVariable: address ? 'baseUrl' : service.urlVariable };
  const { urlVariable, defaultUrl } = service;
  const ofAddress = [urlVariable, ...(typeof defaultUrl === 'string' ? [] : defaultUrl.variables)];
  return hostedModel({ ...service, ...places }, name, {
    ...Object.fromEntries(ofAddress.map((variable) => [variable, process.env[variable]])),
    apiKey: access.apiKey,
    baseUrl: asText(address),
  });
}
