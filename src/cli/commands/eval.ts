import { type Command, Option } from 'commander';
import {
  addMeasureFlags,
  addModelFlag,
  addSharedFlags,
  type MeasureFlags,
  parseNumber,
  type SharedFlags,
} from '../flags.ts';
import { EXIT, note, print, printJson, runCommand } from '../io.ts';
import { addQueueFlag, hereOrQueued, type QueueFlags } from '../queue.ts';

interface EvalFlags extends SharedFlags, MeasureFlags, QueueFlags {
  domain: string;
  library?: string;
  split: 'search' | 'sealed' | 'all';
  min?: number;
}

async function evalCommand(protocol: string, flags: EvalFlags, signal: AbortSignal): Promise<number> {
  const { optionsFor } = await import('../options.ts');
  const { evaluate } = await import('../../operations/evaluate.ts');
  const { requireShare } = await import('../../session/options.ts');
  const { describeEvaluation } = await import('../eval-summary.ts');
  const { min = 0, ...others } = flags;
  const { minCoverage = 1 } = flags;
  if (min !== 0) requireShare('--min', min);
  const options = { ...(await optionsFor(others, signal)), protocol };
  const result = await hereOrQueued(flags, options, evaluate);
  if (flags.json) printJson(result);
  else print(describeEvaluation(result, flags.split, flags.confidence ?? 0.95));

  if (result.lowerBound < min) note(`The lower bound is under --min ${min}.`);
  else if (flags.min !== undefined && result.coverage < minCoverage)
    note(`Coverage is under --min-coverage ${minCoverage}.`);
  else return EXIT.done;
  return EXIT.targetNotMet;
}

export function addEval(program: Command): void {
  const command = program
    .command('eval')
    .description('measure a protocol, by default without opening sealed rows')
    .argument('<protocol>', 'a .bt file')
    .requiredOption('--domain <domain>', 'a domain file, or preset:NAME')
    .option('--library <file>', 'lessons for a protocol that asks for them and carries none')
    .addOption(
      new Option('--split <rows>', 'which rows').choices(['search', 'sealed', 'all']).default('search'),
    )
    .option('--min <p>', 'exit 1 if the lower bound on accuracy is under this', parseNumber);
  addSharedFlags(addModelFlag(addMeasureFlags(addQueueFlag(command)))).action(
    (protocol: string, flags: EvalFlags) => runCommand((signal) => evalCommand(protocol, flags, signal)),
  );
}
