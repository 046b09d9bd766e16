import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readTextFile } from '../core/files.ts';
import { loadDomain } from '../domain/load.ts';
import type { Domain } from '../domain/types.ts';
import { interleavedByAnswer } from '../experience/examples.ts';
import { checkProtocol } from '../protocol/check.ts';
import { parseProtocol } from '../protocol/parse.ts';
import { actionsOf, type Example, type Protocol } from '../protocol/types.ts';
import { mismatches, readCertificate, subjectOf } from './certificate.ts';
import type { Session } from './session.ts';
import { type Row, type SplitOptions, splitDomain } from './split.ts';

/** Keeps a protocol file, which carries its examples, to a size that can be read and committed. */
const MOST_EXAMPLES = 2000;

export interface ProtocolOptions extends SplitOptions {
  /** A protocol, or the path of a `.bt` file. */
  protocol: Protocol | string;
  /** A domain, the path of its file, or `preset:NAME`. */
  domain: Domain | string;
}

export async function domainFrom(domain: Domain | string): Promise<Domain> {
  return typeof domain === 'string' ? loadDomain(domain) : domain;
}

export function protocolFrom(protocol: Protocol | string): Protocol {
  if (typeof protocol === 'string') return parseProtocol(readTextFile(protocol), protocol);
  checkProtocol(protocol);
  return protocol;
}

export function examplesFrom(domain: Domain, training: readonly Row[]): Example[] {
  const examples = training.flatMap(({ task, instance }) => {
    const answer = domain.solutionOf(instance);
    return answer === undefined ? [] : [{ input: task.fields, answer }];
  });
  return interleavedByAnswer(examples).slice(0, MOST_EXAMPLES);
}

/** A protocol that asks for examples and carries none gets the domain's training rows. */
export async function withExamples(
  protocol: Protocol,
  domain: Domain,
  options: SplitOptions,
): Promise<Protocol> {
  if (protocol.examples.length > 0 || !actionsOf(protocol).some(({ examples }) => examples)) return protocol;
  return { ...protocol, examples: examplesFrom(domain, (await splitDomain(domain, options)).training) };
}

export async function loadInputs(options: ProtocolOptions): Promise<{ protocol: Protocol; domain: Domain }> {
  const protocol = protocolFrom(options.protocol);
  const domain = await domainFrom(options.domain);
  return { protocol: await withExamples(protocol, domain, options), domain };
}

/** `protocol.bt` has `certificate.json` beside it; any other `NAME.bt` has `NAME.certificate.json`. */
export function certificatePathOf(protocolPath: string): string {
  const name = basename(protocolPath, '.bt');
  return join(dirname(protocolPath), name === 'protocol' ? 'certificate.json' : `${name}.certificate.json`);
}

/** Warns where a protocol file has a certificate that is not about what will run. */
export function warnOfDrift(
  session: Session,
  source: Protocol | string,
  protocol: Protocol,
  domain: Domain,
): void {
  const path = typeof source === 'string' ? certificatePathOf(source) : undefined;
  if (path === undefined || !existsSync(path)) return;
  for (const mismatch of mismatches(
    readCertificate(path),
    subjectOf(protocol, domain, session.defaultModel),
  )) {
    session.warn(`${path}: ${mismatch}`);
  }
}
