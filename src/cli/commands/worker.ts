import { once } from 'node:events';
import type { Command } from 'commander';
import { parseNumber, type SharedFlags } from '../flags.ts';
import { EXIT, note, runCommand } from '../io.ts';

interface WorkerFlags extends Pick<SharedFlags, 'model' | 'modelsFrom' | 'concurrency'> {
  queue: string;
  domain: string;
}

async function workerCommand(flags: WorkerFlags, signal: AbortSignal): Promise<number> {
  const { optionsFor } = await import('../options.ts');
  const { startWorker } = await import('../../session/queue/worker.ts');
  const { queue, domain, model: models = [] } = flags;
  const shared = await optionsFor({ ...flags, model: undefined }, signal);
  const worker = await startWorker({ ...shared, queue, domain, models });
  note(`Ready on ${worker.address} to run ${[...models, 'the verifier'].join(', ')}.`);
  if (!signal.aborted) await once(signal, 'abort');
  note('Finishing the jobs in hand. A second signal stops at once.');
  await worker.close();
  return EXIT.done;
}

export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('make model calls and run verifiers for commands that were given --queue')
    .requiredOption('--queue <url>', 'the redis:// address')
    .requiredOption('--domain <domain>', 'a domain file, or preset:NAME; its dataset is not needed')
    .option('--model <model...>', 'provider:name of each model that this worker may call')
    .option('--models-from <file>', 'a module that exports model objects, which --model may name')
    .option(
      '--concurrency <n>',
      'jobs in hand for each model, and for the verifier (default: 8)',
      parseNumber,
    )
    .action((flags: WorkerFlags) => runCommand((signal) => workerCommand(flags, signal)));
}
