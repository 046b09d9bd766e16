import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  type Certificate,
  mismatches,
  readCertificate,
  renewalNotice,
  subjectOf,
} from '../certify/certificate.ts';
import { InputError } from '../core/errors.ts';
import { readTextFile } from '../core/files.ts';
import { settingName } from '../core/settings.ts';
import { domainFrom } from '../domain/load.ts';
import type { Domain } from '../domain/types.ts';
import { interleavedByAnswer } from '../experience/examples.ts';
import { frozen } from '../experience/library.ts';
import { readLibrary } from '../experience/library-file.ts';
import { groupedBy, inputOf } from '../measure/sample.ts';
import { apartFrom, type Row, type SplitOptions, splitDomain } from '../measure/split.ts';
import { checkProtocol } from '../protocol/check.ts';
import { parseProtocol } from '../protocol/parse.ts';
import { actionsOf, type Example, type Protocol } from '../protocol/types.ts';
import type { ProtocolOptions } from '../session/options.ts';
import type { Session } from '../session/session.ts';

/** Keeps a protocol file, which carries its examples, to a size that can be read and committed. */
const MOST_EXAMPLES = 2000;
const MOST_EXAMPLE_CHARACTERS = 4_000_000;
const LONGEST_EXAMPLE = 20_000;

export function protocolFrom(protocol: Protocol | string): Protocol {
  if (typeof protocol === 'string') return parseProtocol(readTextFile(protocol), protocol);
  checkProtocol(protocol);
  return protocol;
}

/** By default without those that are too long for a few of them to be worth their place in every prompt. */
export function examplesFrom(domain: Domain, training: readonly Row[], longest = LONGEST_EXAMPLE): Example[] {
  const oneOfEachInput = [...groupedBy(training, inputOf).values()].flatMap((twins) => twins.slice(0, 1));
  const examples = oneOfEachInput.flatMap(({ task, instance }) => {
    const answer = domain.solutionOf(instance);
    return answer === undefined ? [] : [{ input: task.fields, answer }];
  });
  let room = MOST_EXAMPLE_CHARACTERS;
  return interleavedByAnswer(examples)
    .slice(0, MOST_EXAMPLES)
    .filter((example) => {
      const { length } = JSON.stringify(example);
      if (length > Math.min(room, longest)) return false;
      room -= length;
      return true;
    });
}

/**
 * A protocol that asks for examples and carries none gets the training rows of the default split, whatever split
 * is measured. So every command runs the same protocol, and what was certified is what runs.
 */
export async function withExamples(
  protocol: Protocol,
  domain: Domain,
  { sealed }: SplitOptions,
): Promise<Protocol> {
  if (protocol.examples.length > 0 || !actionsOf(protocol).some(({ examples }) => examples)) return protocol;
  const { training } = await splitDomain(domain, {});
  const tested = sealed === undefined ? [] : (await splitDomain(domain, { sealed })).sealed;
  if (apartFrom(tested, training).length < training.length) {
    throw new InputError(
      `${settingName('--sealed')} ${sealed}`,
      "it seals rows that the protocol's examples come from",
      `Seal at most ${domain.sampling.time === undefined ? 0.8 : 0.5}, or give the protocol an EXAMPLES section.`,
    );
  }
  return { ...protocol, examples: examplesFrom(domain, training, Infinity) };
}

export const lacksLessons = (protocol: Protocol): boolean =>
  protocol.lessons.length === 0 && actionsOf(protocol).some(({ lessons }) => lessons);

function withLibrary(protocol: Protocol, domain: Domain, path: string | undefined): Protocol {
  if (path === undefined) return protocol;
  if (!lacksLessons(protocol)) {
    const [problem, remedy] =
      protocol.lessons.length > 0
        ? ['the protocol carries its own lessons', 'Leave the library out, or remove its LESSONS section.']
        : ['the protocol asks for no lessons', 'Add a line such as `lessons 200` to an action.'];
    throw new InputError(`${settingName('--library')} ${path}`, problem, remedy);
  }
  const { lessons } = readLibrary(path, domain.fieldsOf);
  if (lessons.length === 0) throw new InputError(path, 'it holds no lessons', 'Run `espalier learn` on it.');
  return { ...protocol, lessons: frozen(lessons) };
}

/** The domain of an operation. What is assumed in reading its dataset becomes a warning. */
export function domainFor(
  { domain, encoding }: Pick<ProtocolOptions, 'domain' | 'encoding'>,
  session?: Pick<Session, 'warn'>,
): Promise<Domain> {
  return domainFrom(domain, { encoding, warn: (warning) => session?.warn(warning) });
}

export function gradedByPeople({ sheets }: Domain, session: Session): Promise<Domain> {
  if (sheets?.gradedByPeople) return domainFor({ domain: sheets.gradedByPeople() }, session);
  throw new InputError(
    settingName('--by-people'),
    'it needs a domain with a teacher, and sheets in `dataset.labels`',
    'Write a sheet with `espalier label`. Without a teacher, the keys are the labels already.',
  );
}

export async function loadInputs(
  options: ProtocolOptions,
  session?: Session,
): Promise<{ protocol: Protocol; domain: Domain }> {
  const protocol = protocolFrom(options.protocol);
  const domain = await domainFor(options, session);
  return {
    protocol: await withExamples(withLibrary(protocol, domain, options.library), domain, options),
    domain,
  };
}

/** `protocol.bt` has `certificate.json` beside it; any other `NAME.bt` has `NAME.certificate.json`. */
export function certificatePathOf(protocolPath: string): string {
  const name = basename(protocolPath, '.bt');
  return join(dirname(protocolPath), name === 'protocol' ? 'certificate.json' : `${name}.certificate.json`);
}

/** Warns where a protocol file has a certificate that is not about what will run. Gives that certificate. */
export function warnOfDrift(
  session: Session,
  source: Protocol | string,
  protocol: Protocol,
  domain: Domain,
): Certificate | undefined {
  const path = typeof source === 'string' ? certificatePathOf(source) : undefined;
  if (path === undefined || !existsSync(path)) return undefined;
  const certificate = readCertificate(path);
  const subject = subjectOf(protocol, domain, session.defaultModel);
  for (const mismatch of mismatches(certificate, subject)) session.warn(`${path}: ${mismatch}`);
  const renewal = renewalNotice(certificate, domain);
  if (renewal) session.warn(`${path}: ${renewal}`);
  return certificate;
}
