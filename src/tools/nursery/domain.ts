import { isRecord, own } from '../../core/json.ts';
import { defineDomain } from '../../domain/define.ts';
import { createDomainFromSpec, hatchesOf, type SpecDomain } from '../../domain/from-spec.ts';
import { createDomainJsEscapeHatches } from '../../domain/presets/index.ts';
import { type DomainSpec, domainSchema, type EscapeHatches } from '../../domain/spec.ts';
import type { Domain } from '../../domain/types.ts';

/** A specification, or what `createDomainFromSpec`, `defineDomain` or `loadDomain` made of one. */
export type GivenDomain = DomainSpec | SpecDomain | Domain;

export interface DomainChoice {
  domain?: GivenDomain;
  /** Another name for `domain`. */
  domainSpec?: GivenDomain;
  /** Functions that the specification names. Those of the presets are always there. */
  jsEscapeHatch?: EscapeHatches;
}

const isCompiled = (given: GivenDomain): given is Domain => typeof own(given, 'grade') === 'function';

export function specOf(given: GivenDomain): DomainSpec {
  if (isCompiled(given)) return { name: given.name, description: given.description };
  return (own(given, 'rawSpec') ?? given) as DomainSpec;
}

export function hatchesFor(given: GivenDomain, more?: EscapeHatches): EscapeHatches {
  return { ...createDomainJsEscapeHatches(), ...hatchesOf(given), ...more };
}

/** With no other source of instances, a template that names `seed` gets them as `createDomainFromSpec` makes them. */
function withSeedGenerator(spec: DomainSpec): DomainSpec {
  const { dataset, instanceGenerator: generator, taskTemplate = '' } = spec;
  const hasSource = dataset || typeof generator === 'function' || generator?.name;
  if (hasSource || !/\{\{+\s*seed\s*\}\}/.test(taskTemplate)) return spec;
  const { generateInstance } = createDomainFromSpec({ instanceGenerator: generator });
  return { ...spec, instanceGenerator: generateInstance };
}

/** Ignores unknown top-level keys, as `createDomainFromSpec` does. Throws `InputError` if it does not compile. */
export function compiledDomain(given: GivenDomain, more?: EscapeHatches): Domain {
  if (isCompiled(given)) return given;
  const spec = specOf(given);
  const isKnown = ([key]: [string, unknown]) => Object.hasOwn(domainSchema.shape, key);
  const known = isRecord(spec)
    ? Object.fromEntries(Object.entries(withSeedGenerator(spec)).filter(isKnown))
    : spec;
  return defineDomain(known, { jsEscapeHatch: hatchesFor(given, more) });
}
