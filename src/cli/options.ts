import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../core/errors.ts';
import { own } from '../core/json.ts';
import type { SharedOptions } from '../measure/options.ts';
import type { NamedModel } from '../model/types.ts';
import type { SharedFlags } from './flags.ts';
import { note } from './io.ts';
import { progressLine } from './progress.ts';

const isModel = (value: unknown): value is NamedModel =>
  typeof own(value, 'name') === 'string' && typeof own(value, 'call') === 'function';

/** The model objects that a module exports, singly or in arrays. */
async function modelsIn(file: string): Promise<NamedModel[]> {
  let exports: object;
  try {
    exports = await import(pathToFileURL(resolve(file)).href);
  } catch (error) {
    throw new InputError(
      `--models-from ${file}`,
      messageOf(error),
      'Give the path of a JavaScript module that loads.',
    );
  }
  const models = Object.values(exports).flat().filter(isModel);
  if (models.length > 0) return models;
  throw new InputError(
    `--models-from ${file}`,
    'it exports no model',
    'Export objects with a `name` and a `call` function.',
  );
}

/** The library's options for the shared flags. */
export async function sharedOptions(
  flags: SharedFlags,
  signal: AbortSignal,
): Promise<SharedOptions & { model: string | undefined }> {
  const imported = flags.modelsFrom === undefined ? [] : await modelsIn(flags.modelsFrom);
  return {
    model: flags.model?.[0],
    prices: flags.price,
    budget: { usd: flags.budgetUsd, tokens: flags.budgetTokens, calls: flags.budgetCalls },
    concurrency: flags.concurrency,
    seed: flags.seed,
    store: flags.store,
    signal,
    onProgress: progressLine(),
    onWarning: (warning) => note(`warning: ${warning}`),
    findModel: async (name) => imported.find((model) => model.name === name),
  };
}
