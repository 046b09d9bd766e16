import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError } from '../../core/errors.ts';
import {
  addMeasureFlags,
  addModelFlag,
  addSharedFlags,
  type MeasureFlags,
  parseNumber,
  type SharedFlags,
} from '../flags.ts';
import { EXIT, print, printJson, runCommand } from '../io.ts';
import { addQueueFlag, hereOrQueued, type QueueFlags } from '../queue.ts';

interface CertifyFlags extends SharedFlags, MeasureFlags, QueueFlags {
  domain: string;
  library?: string;
  target: number;
  split: 'sealed' | 'all';
  out?: string;
}

async function certifyCommand(protocol: string, flags: CertifyFlags, signal: AbortSignal): Promise<number> {
  const { optionsFor } = await import('../options.ts');
  const { certify } = await import('../../operations/evaluate.ts');
  const { certificateAt, describeCertificate, forgottenLooks, writeCertificate } = await import(
    '../../certify/certificate.ts'
  );
  const { certificatePathOf } = await import('../../operations/inputs.ts');
  const { describeOutcomes } = await import('../eval-summary.ts');
  const { formatSpend } = await import('../../core/format.ts');
  const { out, ...others } = flags;
  if (out !== undefined && [protocol, flags.domain].some((input) => resolve(input) === resolve(out)))
    throw new InputError(`--out ${out}`, 'the certificate would replace this input', 'Name another file.');
  const options = { ...(await optionsFor(others, signal)), protocol };
  const result = await hereOrQueued(flags, options, certify);
  const isCertified = result.status === 'certified';
  // A failed test replaces no earlier certificate unless the user names the file.
  const path = out ?? (isCertified ? certificatePathOf(protocol) : undefined);
  if (path !== undefined) {
    const warning = forgottenLooks(certificateAt(path), result.certificate);
    if (warning) {
      options.onWarning(warning);
      result.warnings.push(warning);
    }
    writeCertificate(path, result.certificate);
  }

  if (flags.json) printJson({ ...result, file: path ?? null });
  else {
    const cost = `Per task: ${formatSpend(result.perTask)}. This run spent ${formatSpend(result.spent)}.`;
    const lines = [...describeCertificate(result.certificate), describeOutcomes(result.outcomes), cost];
    print([...lines, ...(path === undefined ? [] : [`Wrote ${path}.`])].join('\n'));
  }
  return isCertified ? EXIT.done : EXIT.targetNotMet;
}

export function addCertify(program: Command): void {
  const command = program
    .command('certify')
    .description('test one protocol against a target, with no search')
    .argument('<protocol>', 'a .bt file')
    .requiredOption('--domain <domain>', 'a domain file, or preset:NAME')
    .option('--library <file>', 'lessons for a protocol that asks for them and carries none')
    .requiredOption('--target <p>', 'the accuracy to certify, such as 0.9', parseNumber)
    .addOption(
      new Option('--split <rows>', '`all` is for fresh rows').choices(['sealed', 'all']).default('sealed'),
    )
    .option('--out <file>', 'where to write the certificate (default: beside the protocol, if it passes)');
  addSharedFlags(addModelFlag(addMeasureFlags(addQueueFlag(command)))).action(
    (protocol: string, flags: CertifyFlags) =>
      runCommand((signal) => certifyCommand(protocol, flags, signal)),
  );
}
