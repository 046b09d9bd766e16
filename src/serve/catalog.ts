import { basename, dirname, resolve } from 'node:path';
import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { answererOf } from '../operations/answerer.ts';
import { lacksLessons, loadInputs, protocolFrom, warnOfDrift } from '../operations/inputs.ts';
import type { Session } from '../session/session.ts';
import { type Observer, Served } from './served.ts';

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

/** The protocols by the model names that clients use. */
export type Catalog = ReadonlyMap<string, Served>;

/** `grow` names every file `protocol.bt`, so the folder tells those apart. */
function labelOf(path: string): string {
  const name = basename(path, '.bt');
  return name === 'protocol' ? basename(dirname(resolve(path))) : name;
}

/** The first protocol of a domain gets the domain's name, and each later one `DOMAIN:FILE`. */
export async function loadCatalog(
  session: Session,
  options: CatalogOptions,
  observe: Observer,
): Promise<Catalog> {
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
    const certificate = warnOfDrift(session, path, protocol, domain);
    const keepsTraces = Boolean(options.store);
    const answerer = answererOf(session, { protocol, domain, certificate, keepsTraces });
    catalog.set(name, new Served(name, answerer, observe));
  }
  return catalog;
}
