import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { path, type TextOptionsOf } from '../../session/option-kinds.ts';
import { CERTIFY } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, print, printJson } from '../io.ts';
import { COMMAND_LINE, hereOrQueued, optionsFor, QUEUE } from '../options.ts';

const OPTIONS = {
  ...CERTIFY,
  out: path('where to write the certificate (default: beside the protocol, if it passes)'),
  ...QUEUE,
  ...COMMAND_LINE,
};

type Flags = TextOptionsOf<typeof OPTIONS>;

async function certifyCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { certify } = await import('../../operations/evaluate.ts');
  const { certificateAt, describeCertificate, forgottenLooks, writeCertificate } = await import(
    '../../certify/certificate.ts'
  );
  const { certificatePathOf } = await import('../../operations/inputs.ts');
  const { describeOutcomes } = await import('../eval-summary.ts');
  const { formatSpend } = await import('../../core/format.ts');
  const { describeConstant } = await import('../../measure/constant.ts');
  const { describeReplay } = await import('../../session/draw-dates.ts');
  const { out, ...others } = flags;
  const { protocol, domain } = flags;
  if (out !== undefined && [protocol, domain].some((input) => resolve(input) === resolve(out)))
    throw new InputError(`--out ${out}`, 'the certificate would replace this input', 'Name another file.');
  const { assertWritable } = await import('../../core/files.ts');
  if (out !== undefined || existsSync(protocol)) assertWritable(out ?? certificatePathOf(protocol));
  const options = await optionsFor(others, signal);
  const result = await hereOrQueued(flags, options, certify);
  const isCertified = result.status === 'certified';
  // A failed test, or one by other keys, replaces no earlier certificate unless the user names the file.
  const file = out ?? (isCertified && !flags.byPeople ? certificatePathOf(protocol) : undefined);
  if (file !== undefined) {
    const warning = forgottenLooks(certificateAt(file), result.certificate);
    if (warning) {
      options.onWarning(warning);
      result.warnings.push(warning);
    }
    writeCertificate(file, result.certificate);
  }

  if (flags.json) printJson({ ...result, file: file ?? null });
  else {
    const cost = `Per task: ${formatSpend(result.perTask)}. This run spent ${formatSpend(result.spent)}.`;
    const constant = result.constant && describeConstant(result.constant);
    const lines = [
      ...describeCertificate(result.certificate),
      constant,
      describeOutcomes(result.outcomes, result.certificate),
      cost,
    ];
    const replay = describeReplay({ ...result, drawnAt: result.certificate.drawnAt ?? null });
    print([...lines, replay, file && `Wrote ${file}.`].filter(Boolean).join('\n'));
  }
  return isCertified ? EXIT.done : EXIT.targetNotMet;
}

export function addCertify(program: Command): void {
  const command = program
    .command('certify')
    .description('test one protocol against a target, with no search');
  declare(command, { options: OPTIONS, operand: 'protocol', action: certifyCommand });
}
