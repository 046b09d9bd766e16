import { InputError, messageOf } from '../core/errors.ts';
import { domainFrom } from '../domain/load.ts';
import { modelsThatGrade } from '../domain/teacher.ts';
import { compileProtocol } from '../engine/program.ts';
import { sampleWarnings } from '../measure/sample-warnings.ts';
import { splitDomain } from '../measure/split.ts';
import { checkModelName } from '../model/resolve.ts';
import type { NamedModel } from '../model/types.ts';
import { modelsOf, worstCaseCalls } from '../protocol/bounds.ts';
import { protocolHash } from '../protocol/print.ts';
import { loadInputs, protocolFrom } from './inputs.ts';

const DOMAIN_FILE = /^preset:|\.(ya?ml|json|[cm]?[jt]s)$/i;

export type Inspection = { warnings: string[] } & (
  | { kind: 'protocol'; worstCaseCalls: number; models: (string | null)[]; hash: string }
  | {
      kind: 'domain';
      name: string;
      rows: { search: number; sealed: number; duplicates: number };
      visible: readonly string[];
      hasChecks: boolean;
      hash: string;
    }
);

/** Stands in for every model while a protocol is only compiled. */
function uncallable(name = 'the default model'): NamedModel {
  return {
    name,
    call: () => Promise.reject(new InputError(name, 'a check calls no model', 'Use `espalier eval`.')),
  };
}

/** A name without a provider is no error, since a program can supply a model object of that name. */
function doubtsAbout(models: readonly (string | undefined)[]): string[] {
  return [...new Set(models)].flatMap((name) => {
    try {
      if (name !== undefined) checkModelName(name);
      return [];
    } catch (error) {
      return messageOf(error);
    }
  });
}

async function inspectDomain(file: string): Promise<Inspection> {
  const assumed: string[] = [];
  const domain = await domainFrom(file, { warn: (warning) => assumed.push(warning) });
  const split = await splitDomain(domain, {});
  const { search, sealed, duplicates } = split;
  const { name, visible, hasChecks, hash } = domain;
  return {
    kind: 'domain',
    name,
    rows: { search: search.length, sealed: sealed.length, duplicates },
    visible,
    hasChecks,
    hash,
    warnings: [...assumed, ...sampleWarnings(domain, split), ...doubtsAbout(modelsThatGrade(domain))],
  };
}

/** Validates a domain with its data, or a protocol, and with `domainFile` that the two fit. It calls no model. */
export async function inspect(file: string, domainFile?: string, library?: string): Promise<Inspection> {
  if (DOMAIN_FILE.test(file)) return inspectDomain(file);
  const protocol = protocolFrom(file);
  if (domainFile !== undefined) {
    const { protocol: filled, domain } = await loadInputs({ protocol, domain: domainFile, library });
    compileProtocol(filled, { domain, model: uncallable });
  }
  const models = modelsOf(protocol).map((name) => name ?? null);
  return {
    kind: 'protocol',
    worstCaseCalls: worstCaseCalls(protocol),
    models,
    hash: protocolHash(protocol),
    warnings: doubtsAbout(modelsOf(protocol)),
  };
}
