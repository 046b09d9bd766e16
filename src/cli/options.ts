import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../core/errors.ts';
import type { Domain } from '../domain/types.ts';
import type { NamedModel } from '../model/types.ts';
import * as option from '../session/option-kinds.ts';
import type { SharedOptions } from '../session/options.ts';
import { note } from './io.ts';
import { progressLine } from './progress.ts';

/** The flags that have no option in the library. */
export const COMMAND_LINE = {
  modelsFrom: option.path('a module that exports model objects, such as agents, to use by name'),
  json: option.toggle('print the result as JSON'),
};

export const QUEUE = {
  queue: option.text('run model calls and verifiers on the workers at this redis:// address', {
    takes: '<url>',
  }),
};

type Given = option.OptionsOf<typeof COMMAND_LINE & typeof QUEUE>;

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
  const { suppliedModel } = await import('../model/supplied.ts');
  const models = Object.values(exports).flat().filter(option.isModel);
  if (models.length > 0) return models.map(suppliedModel);
  throw new InputError(
    `--models-from ${file}`,
    'it exports no model',
    'Export objects with a `name` and a `call` function.',
  );
}

/** The library's options for a command's flags, with progress and warnings sent to the terminal. */
export async function optionsFor<Flags extends Given>(flags: Flags, signal: AbortSignal) {
  const { modelsFrom, json, queue, ...options } = flags;
  const imported = modelsFrom === undefined ? [] : await modelsIn(modelsFrom);
  const terminal = {
    signal,
    onProgress: progressLine(),
    onWarning: (warning) => note(`warning: ${warning}`),
    findModel: async (name) => imported.find((each) => each.name === name),
  } satisfies SharedOptions;
  return { ...options, ...terminal };
}

/** Runs `work` in this process alone, or with workers if `--queue` was given. */
export async function hereOrQueued<Options extends SharedOptions & { domain: Domain | string }, Result>(
  { queue }: Given,
  options: Options,
  work: (options: Options) => Promise<Result>,
): Promise<Result> {
  if (queue === undefined) return work(options);
  const { coordinate } = await import('../session/queue/coordinator.ts');
  return coordinate(queue, options, work);
}
