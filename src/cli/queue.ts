import type { Command } from 'commander';
import type { Domain } from '../domain/types.ts';
import type { SharedOptions } from '../session/options.ts';

export interface QueueFlags {
  queue?: string;
}

export function addQueueFlag(command: Command): Command {
  return command.option(
    '--queue <url>',
    'run model calls and verifiers on the workers at this redis:// address',
  );
}

/** Runs `work` in this process alone, or with workers if `--queue` was given. */
export async function hereOrQueued<Options extends SharedOptions & { domain: Domain | string }, Result>(
  { queue }: QueueFlags,
  options: Options,
  work: (options: Options) => Promise<Result>,
): Promise<Result> {
  if (queue === undefined) return work(options);
  const { coordinate } = await import('../session/queue/coordinator.ts');
  return coordinate(queue, options, work);
}
