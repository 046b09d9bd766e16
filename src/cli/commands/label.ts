import type { Command } from 'commander';
import { formatSpend, plural } from '../../core/format.ts';
import type { LabelResult } from '../../operations/label/label.ts';
import { path, type TextOptionsOf } from '../../session/option-kinds.ts';
import { LABEL } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, print, printJson } from '../io.ts';
import { COMMAND_LINE, optionsFor } from '../options.ts';

const OPTIONS = {
  ...LABEL,
  input: path('a data file of rows to pick from, or - for stdin', { required: true }),
  json: COMMAND_LINE.json,
};

function describe({ out, rows, doubted, learnedFrom, confirmation, spent }: LabelResult): string {
  const unsure =
    learnedFrom > 0 ? `a student of ${plural(learnedFrom, 'row')} is least sure of` : 'start a student off';
  const accept = learnedFrom > 0 ? `, or "${confirmation}" to accept the suggested one` : '';
  return [
    `Wrote ${plural(rows.random + rows.doubted + rows.unsure, 'row')} to ${out}:`,
    rows.random > 0 && `  ${rows.random} at random, to measure accuracy. Skip none of these`,
    rows.doubted > 0 && `  ${rows.doubted} whose label is probably wrong, of ${doubted} such`,
    rows.unsure > 0 && `  ${rows.unsure} that ${unsure}`,
    spent.tokens > 0 && `This run spent ${formatSpend(spent)}.`,
    `In the column your_label, write each row's label${accept}.`,
    "Then add the file to `labels`, under the domain's `dataset`, and run `label` again or `grow`.",
  ]
    .filter(Boolean)
    .join('\n');
}

async function labelCommand(flags: TextOptionsOf<typeof OPTIONS>, signal: AbortSignal): Promise<number> {
  const { label } = await import('../../operations/label/label.ts');
  const result = await label(await optionsFor(flags, signal));
  if (flags.json) printJson(result);
  else print(describe(result));
  return EXIT.done;
}

export function addLabel(program: Command): void {
  const command = program
    .command('label')
    .description('write a sheet of the rows that are most worth labelling');
  declare(command, { options: OPTIONS, operand: 'domain', action: labelCommand });
}
