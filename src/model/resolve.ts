import { InputError } from '../core/errors.ts';
import { suggest } from '../core/suggest.ts';
import { hostedModel } from './hosted.ts';
import { SERVICES } from './services.ts';
import type { NamedModel } from './types.ts';

export interface ResolveOptions {
  /** Orders a recorded model's samples. Defaults to 0. */
  seed?: number;
  /** Where keys and addresses are read. Defaults to `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** Gets a line at a time while a local model downloads. */
  onProgress?: (line: string) => void;
}

const PREFIXES = [...SERVICES.keys(), 'local', 'recorded'];

/** Opens the model that `provider:name` stands for, without calling it. */
export async function resolveModel(name: string, options: ResolveOptions = {}): Promise<NamedModel> {
  const colon = name.indexOf(':');
  const place = `model "${name}"`;
  if (colon < 1 || name.slice(colon + 1).trim() === '') {
    throw new InputError(
      place,
      'a model is named provider:name',
      `Write it like openai:gpt-4.1-mini. The providers are ${PREFIXES.join(', ')}.`,
    );
  }
  const prefix = name.slice(0, colon);
  if (prefix === 'local') {
    const { openLocalModel } = await import('./local/index.ts');
    return openLocalModel(name, { onProgress: options.onProgress });
  }
  if (prefix === 'recorded') {
    const { recordedModel } = await import('./recorded.ts');
    return recordedModel(name.slice(colon + 1), options.seed ?? 0);
  }
  const service = SERVICES.get(prefix);
  if (!service) throw new InputError(place, `there is no provider \`${prefix}\``, suggest(prefix, PREFIXES));
  return hostedModel(service, name, options.env ?? process.env);
}
