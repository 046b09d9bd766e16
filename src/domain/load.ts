import { dirname, extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError, messageOf } from '../core/errors.ts';
import { readTextFile } from '../core/files.ts';
import { isRecord, own } from '../core/json.ts';
import { suggest } from '../core/suggest.ts';
import { compileDomain } from './define.ts';
import { sourceOf } from './source.ts';
import type { EscapeHatches } from './spec.ts';
import type { DatasetReading, Domain } from './types.ts';

const PRESET = 'preset:';

async function loadModule(path: string): Promise<Domain> {
  // Names a missing or unreadable file better than `import` does.
  readTextFile(path);
  const url = pathToFileURL(resolve(path)).href;
  const module: { default?: unknown; jsEscapeHatch?: EscapeHatches } = await import(url).catch((cause) => {
    const line = cause instanceof Error && cause.stack?.split(`${url}:`)[1]?.match(/^\d+/)?.[0];
    const problem = `the module does not load (${messageOf(cause)})`;
    throw new InputError(
      line ? `${path}, line ${line}` : path,
      problem,
      `Run \`node ${path}\` to see where.`,
      { cause },
    );
  });
  if (!isRecord(module.default)) {
    throw new InputError(
      path,
      'the module exports no domain',
      'Write `export default { taskTemplate, verifier, … }`.',
    );
  }
  return compileDomain(
    module.default,
    { jsEscapeHatch: module.jsEscapeHatch, baseDir: dirname(path) },
    sourceOf(path),
  );
}

async function loadPreset(name: string): Promise<Domain> {
  const { DOMAIN_DEFAULTS, createDomainJsEscapeHatches } = await import('./presets/index.ts');
  const place = PRESET + name;
  const spec = own(DOMAIN_DEFAULTS, name);
  if (!spec)
    throw new InputError(place, 'there is no such preset', suggest(name, Object.keys(DOMAIN_DEFAULTS)));
  return compileDomain(spec, { jsEscapeHatch: createDomainJsEscapeHatches() }, sourceOf(place));
}

/** Loads a YAML or JSON file, a module, or `preset:NAME`. The dataset is not read until `instances()`. */
export async function loadDomain(reference: string): Promise<Domain> {
  if (reference.startsWith(PRESET)) return loadPreset(reference.slice(PRESET.length));
  const extension = extname(reference).toLowerCase();
  if (/^\.[cm]?js$/.test(extension)) return loadModule(reference);
  if (/^\.(csv|tsv|jsonl|ndjson|xlsx|parquet|gz)$/.test(extension)) {
    throw new InputError(
      reference,
      'this is a dataset, not a domain',
      `Run \`espalier init --from ${reference}\` to write one.`,
    );
  }
  const { parseSpecText } = await import('./spec-text.ts');
  const { spec, source } = parseSpecText(readTextFile(reference), reference);
  return compileDomain(spec, { baseDir: dirname(reference) }, source);
}

/** `reading` says how its dataset is to be read, whenever that happens. */
export async function domainFrom(given: Domain | string, reading?: DatasetReading): Promise<Domain> {
  const domain = typeof given === 'string' ? await loadDomain(given) : given;
  return reading ? { ...domain, instances: (count) => domain.instances(count, reading) } : domain;
}
