import { basename, dirname, resolve } from 'node:path';
import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { answererOf } from '../operations/answerer.ts';
import { domainFor, lacksLessons, loadInputs, protocolFrom, warnOfDrift } from '../operations/inputs.ts';
import type { Session } from '../session/session.ts';
import { isWatched, type Subject, startWatch, type WatchOptions } from './learning/setup.ts';
import { type Observer, Served } from './served.ts';

export interface CatalogOptions extends WatchOptions {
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
async function givenSubjects(session: Session, options: CatalogOptions): Promise<Subject[]> {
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
    inputs.push({ path, domainPath: domain, ...(await loadInputs({ protocol: path, domain, library })) });
  }
  await session.load(
    [],
    inputs.map(({ protocol }) => protocol),
  );

  const names = new Set<string>();
  return inputs.map(({ path, domainPath, protocol, domain }) => {
    const name = names.has(domain.name) ? `${domain.name}:${labelOf(path)}` : domain.name;
    if (names.has(name)) {
      throw new InputError(path, `an earlier protocol is served as ${name}`, 'Rename one of the files.');
    }
    names.add(name);
    const certificate = warnOfDrift(session, path, protocol, domain);
    return { name, domain, domainPath, given: { path, protocol, certificate } };
  });
}

/** With no protocol, each domain is learned from nothing. */
async function bareSubjects({ domains, learn }: CatalogOptions): Promise<Subject[]> {
  if (!learn) throw new InputError('serve', 'no protocol was given', 'Name a .bt file, or add --learn.');
  const subjects: Subject[] = [];
  for (const domainPath of domains) {
    const domain = await domainFor({ domain: domainPath });
    if (subjects.some(({ name }) => name === domain.name))
      throw new InputError(domainPath, `an earlier domain is served as ${domain.name}`, 'Change its `name`.');
    subjects.push({ name: domain.name, domain, domainPath });
  }
  return subjects;
}

export async function closeCatalog(catalog: Catalog): Promise<void> {
  await Promise.all([...catalog.values()].map(({ watch }) => watch?.close()));
}

export async function loadCatalog(
  session: Session,
  options: CatalogOptions,
  observe: Observer,
): Promise<Catalog> {
  const watches = isWatched(options);
  const subjects = await (options.protocols.length > 0
    ? givenSubjects(session, options)
    : bareSubjects(options));
  const catalog = new Map<string, Served>();
  try {
    for (const subject of subjects) {
      const { name, domain, given } = subject;
      const answerer =
        given && !watches
          ? answererOf(session, { ...given, domain, keepsTraces: Boolean(options.store) })
          : await startWatch(session, subject, options);
      catalog.set(name, new Served(name, answerer, observe));
    }
    return catalog;
  } catch (error) {
    await closeCatalog(catalog);
    throw error;
  }
}
