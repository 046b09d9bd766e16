import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { type TextOptionsOf, toggle } from '../../session/option-kinds.ts';
import { GROW } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, note, print, printJson } from '../io.ts';
import { COMMAND_LINE, hereOrQueued, optionsFor, QUEUE } from '../options.ts';

const OPTIONS = {
  ...GROW,
  dryRun: toggle('say what the run may cost, and call no model'),
  ...QUEUE,
  ...COMMAND_LINE,
};

type Flags = TextOptionsOf<typeof OPTIONS>;

function requireBoth(chain: Partial<Flags['chain']>): void {
  if (!chain || (chain.steps !== undefined && chain.target !== undefined)) return;
  throw new InputError(
    '--steps and --chain-target',
    'only one was given',
    'Give both, such as --steps 1000 --chain-target 0.95.',
  );
}

async function growCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  // V8 lets garbage reach four times what is in use, which on a large dataset is most of the memory taken.
  (await import('node:v8')).setFlagsFromString('--heap-growing-percent=60');
  const { grow, planGrow } = await import('../../grow/grow.ts');
  const { describeEstimate, describeGrowth } = await import('../grow-summary.ts');
  const { nextCommand } = await import('../grow-next.ts');
  const { dryRun, ...others } = flags;
  const options = await optionsFor(others, signal);
  requireBoth(flags.chain);
  if (dryRun) {
    const estimate = await hereOrQueued(flags, options, planGrow);
    if (flags.json) printJson(estimate);
    else print(describeEstimate(estimate));
    return EXIT.done;
  }

  const result = await hereOrQueued(flags, options, grow);
  const { reportOnGrowth } = await import('../../report/write.ts');
  const report = reportOnGrowth(result, flags);
  const verdictIfShut = flags.certify
    ? `Not certified: the search rows put the ${flags.target ? 'target' : 'claims'} out of reach, so the sealed rows stay shut.`
    : 'The sealed rows stay shut, as asked. `espalier certify` tests the protocol on them.';
  if (result.status === 'stopped') note(`stopped: ${result.stop.message}`);
  if (flags.json) printJson({ ...result, text: undefined, report });
  else print(describeGrowth({ ...result, report }, verdictIfShut, nextCommand(result, flags)));
  if (result.status === 'stopped') return EXIT.stopped;
  return result.status === 'certified' || !flags.certify ? EXIT.done : EXIT.targetNotMet;
}

export function addGrow(program: Command): void {
  const command = program
    .command('grow')
    .description('find the cheapest protocol that meets a target, and certify it')
    .usage('<domain> --model <model...> [--target <p>] [options]');
  declare(command, { options: OPTIONS, operand: 'domain', action: growCommand });
}
