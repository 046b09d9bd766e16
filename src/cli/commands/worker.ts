import { once } from 'node:events';
import type { Command } from 'commander';
import { count, path, type TextOptionsOf, text, texts } from '../../session/option-kinds.ts';
import { DOMAIN } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, note } from '../io.ts';
import { optionsFor } from '../options.ts';

const OPTIONS = {
  queue: text('the redis:// address', { required: true, takes: '<url>' }),
  domain: { ...DOMAIN.domain, help: 'a domain file, or preset:NAME; its dataset is not needed' },
  models: texts('provider:name of each model that this worker may call', {
    flag: '--model',
    takes: '<model...>',
  }),
  modelsFrom: path('a module that exports model objects, which --model may name'),
  concurrency: count('jobs in hand for each model, and for the verifier (default: 8)'),
};

type Flags = TextOptionsOf<typeof OPTIONS>;

async function workerCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { startWorker } = await import('../../session/queue/worker.ts');
  const { queue, models = [] } = flags;
  const worker = await startWorker({ ...(await optionsFor(flags, signal)), queue, models });
  note(`Ready on ${worker.address} to run ${[...models, 'the verifier'].join(', ')}.`);
  if (!signal.aborted) await once(signal, 'abort');
  note('Finishing the jobs in hand. A second signal stops at once.');
  await worker.close();
  return EXIT.done;
}

export function addWorker(program: Command): void {
  const command = program
    .command('worker')
    .description('make model calls and run verifiers for commands that were given --queue');
  declare(command, { options: OPTIONS, action: workerCommand });
}
