import { randomUUID } from 'node:crypto';
import { basename, dirname, resolve } from 'node:path';
import { subjectOf } from '../certify/certificate.ts';
import { InputError, StoppedError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import type { Domain } from '../domain/types.ts';
import { compileProtocol } from '../engine/program.ts';
import type { Result, Task } from '../engine/types.ts';
import { traceOf } from '../measure/traces.ts';
import { lacksLessons, loadInputs, protocolFrom, warnOfDrift } from '../operations/inputs.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Session } from '../session/session.ts';
import { productionTraces } from '../store/runs.ts';

export interface CatalogOptions {
  /** Paths of `.bt` files. */
  protocols: readonly string[];
  /** One for all protocols, or one for each, in order. */
  domains: readonly string[];
  /** The path of a library, for the protocols that ask for lessons and carry none. */
  library?: string;
  /** The folder in which to keep traces. By default nothing is kept. */
  store?: string | false;
}

/** A protocol, ready to answer. */
export interface Served {
  domain: Domain;
  answer(task: Task, signal: AbortSignal): Promise<Result>;
}

/** The protocols by the model names that clients use. */
export type Catalog = ReadonlyMap<string, Served>;

/** `grow` names every file `protocol.bt`, so the folder tells those apart. */
function labelOf(path: string): string {
  const name = basename(path, '.bt');
  return name === 'protocol' ? basename(dirname(resolve(path))) : name;
}

function traceKeeper(session: Session, protocol: Protocol, domain: Domain) {
  const subject = subjectOf(protocol, domain, session.defaultModel);
  const { keep } = productionTraces(session.store, `serve-${randomUUID()}`, 'serve', subject);
  let position = 0;
  return (task: Task, result: Result) => {
    try {
      keep(position++, traceOf(domain, task, result));
    } catch (error) {
      if (!(error instanceof StoppedError)) throw error;
      session.warn(`Some traces are not being stored. ${error.message}`);
    }
  };
}

function prepare(session: Session, protocol: Protocol, domain: Domain, trace: boolean): Served {
  const program = compileProtocol(protocol, { domain, ...session.reach(false), trace });
  const keep = trace ? traceKeeper(session, protocol, domain) : undefined;
  return {
    domain,
    async answer(task, signal) {
      // Some models seed their sampling from the key, and would repeat themselves for a repeated request.
      const result = await program({ ...task, key: randomUUID() }, { signal });
      keep?.(task, result);
      return result;
    },
  };
}

/** The first protocol of a domain gets the domain's name, and each later one `DOMAIN:FILE`. */
export async function loadCatalog(session: Session, options: CatalogOptions): Promise<Catalog> {
  const { protocols, domains } = options;
  if (domains.length !== 1 && domains.length !== protocols.length) {
    throw new InputError(
      '--domain',
      `there are ${domains.length} for ${plural(protocols.length, 'protocol')}`,
      'Give one for all protocols, or one for each, in the same order.',
    );
  }
  const asks = protocols.map((path) => lacksLessons(protocolFrom(path)));
  const inputs = [];
  for (const [index, path] of protocols.entries()) {
    const domain = (domains[index] ?? domains[0]) as string;
    // If no protocol asks for the library, the first refuses it and says why.
    const library = asks[index] || !asks.includes(true) ? options.library : undefined;
    inputs.push({ path, ...(await loadInputs({ protocol: path, domain, library })) });
  }
  await session.load(
    [],
    inputs.map(({ protocol }) => protocol),
  );

  const catalog = new Map<string, Served>();
  for (const { path, protocol, domain } of inputs) {
    const name = catalog.has(domain.name) ? `${domain.name}:${labelOf(path)}` : domain.name;
    if (catalog.has(name)) {
      throw new InputError(path, `an earlier protocol is served as ${name}`, 'Rename one of the files.');
    }
    catalog.set(name, prepare(session, protocol, domain, Boolean(options.store)));
    warnOfDrift(session, path, protocol, domain);
  }
  return catalog;
}
