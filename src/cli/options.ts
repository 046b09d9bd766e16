import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { suppliedModel } from '../model/supplied.ts';
import type { NamedModel } from '../model/types.ts';
import type { SharedOptions } from '../session/options.ts';
import type { SharedFlags } from './flags.ts';
import { note } from './io.ts';
import { progressLine } from './progress.ts';
import type { QueueFlags } from './queue.ts';

const isModel = (value: unknown): value is NamedModel =>
  isRecord(value) && typeof value.name === 'string' && typeof value.call === 'function';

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
  if (models.length > 0) return models.map(suppliedModel);
  throw new InputError(
    `--models-from ${file}`,
    'it exports no model',
    'Export objects with a `name` and a `call` function.',
  );
}

/** The library's options for a command's flags. Those that are not shared pass through under their own names. */
export async function optionsFor<Flags extends SharedFlags & QueueFlags>(flags: Flags, signal: AbortSignal) {
  const { model, modelsFrom, price, budgetUsd, budgetTokens, budgetCalls, json, queue, ...same } = flags;
  const imported = modelsFrom === undefined ? [] : await modelsIn(modelsFrom);
  const translated = {
    model: model?.[0],
    prices: price,
    budget: { usd: budgetUsd, tokens: budgetTokens, calls: budgetCalls },
    signal,
    onProgress: progressLine(),
    onWarning: (warning) => note(`warning: ${warning}`),
    findModel: async (name) => imported.find((each) => each.name === name),
  } satisfies SharedOptions;
  return { ...same, ...translated };
}
