import type { Command } from 'commander';
import { amount, requireShare, type TextOptionsOf } from '../../session/option-kinds.ts';
import { EVALUATE } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, note, print, printJson } from '../io.ts';
import { COMMAND_LINE, hereOrQueued, optionsFor, QUEUE } from '../options.ts';

const OPTIONS = {
  ...EVALUATE,
  min: amount('exit 1 if the lower bound on accuracy is under this', { takes: '<p>' }),
  ...QUEUE,
  ...COMMAND_LINE,
};

type Flags = TextOptionsOf<typeof OPTIONS>;

async function evalCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { evaluate } = await import('../../operations/evaluate.ts');
  const { describeEvaluation } = await import('../eval-summary.ts');
  const { followsFromRates } = await import('../../certify/claims/claim.ts');
  const { min = 0, ...others } = flags;
  const { split = 'search', confidence = 0.95, minCoverage = 1 } = flags;
  if (min !== 0) requireShare('--min', min);
  const options = await optionsFor(others, signal);
  const result = await hereOrQueued(flags, options, evaluate);
  const { constantWarnings } = await import('../../measure/constant.ts');
  for (const warning of min === 0 ? [] : constantWarnings(result.constant, { target: min })) {
    if (result.warnings.includes(warning)) continue;
    options.onWarning(warning);
    result.warnings.push(warning);
  }
  if (flags.json) printJson(result);
  else print(describeEvaluation(result, split, confidence));
  if (flags.export !== undefined && !flags.json) print(`Wrote ${flags.export}.`);

  const unmet = result.claims.filter((claim) => !claim.passed && !followsFromRates(claim));
  if (unmet.length > 0)
    note(`These rows do not show all that is claimed: ${unmet.map(({ name }) => name).join(', ')}.`);
  else if (result.lowerBound < min) note(`The lower bound is under --min ${min}.`);
  else if (flags.min !== undefined && result.coverage < minCoverage)
    note(`Coverage is under --min-coverage ${minCoverage}.`);
  else return EXIT.done;
  return EXIT.targetNotMet;
}

export function addEval(program: Command): void {
  const command = program
    .command('eval')
    .description('measure a protocol, by default without opening sealed rows');
  declare(command, { options: OPTIONS, operand: 'protocol', action: evalCommand });
}
