import { isRecord, own } from '../../core/json.ts';
import { defineDomain } from '../../domain/define.ts';
import { createDomainFromSpec, hatchesOf, type SpecDomain } from '../../domain/from-spec.ts';
import { createDomainJsEscapeHatches } from '../../domain/presets/index.ts';
import { type DomainSpec, domainSchema, type EscapeHatches } from '../../domain/spec.ts';
import type { Domain } from '../../domain/types.ts';
import { compileTemplate } from '../../expr/template.ts';

/** A specification, or what `createDomainFromSpec`, `defineDomain` or `loadDomain` made of one. */
export type GivenDomain = DomainSpec | SpecDomain | Domain;

export interface DomainChoice {
  domain?: GivenDomain;
  /** Another name for `domain`. */
  domainSpec?: GivenDomain;
  /** Functions that the specification names. Those of the presets are always there. */
  jsEscapeHatch?: EscapeHatches;
}

export const isCompiled = (given: GivenDomain): given is Domain => typeof own(given, 'grade') === 'function';

export function specOf(given: GivenDomain): DomainSpec {
  if (isCompiled(given)) return { name: given.name, description: given.description };
  return (own(given, 'rawSpec') ?? given) as DomainSpec;
}

export function hatchesFor(given: GivenDomain, more?: EscapeHatches): EscapeHatches {
  return { ...createDomainJsEscapeHatches(), ...hatchesOf(given), ...more };
}

/** Whether a specification leaves its instances to the default generator, which gives `seed` and the `parameters`. */
function lacksSource({ dataset, instanceGenerator: generator }: DomainSpec): boolean {
  return !dataset && typeof generator !== 'function' && !generator?.name;
}

/** Empty text for each field that the template names, and the default generator has no value for. */
export function blanksOf(given: GivenDomain): Record<string, string> {
  const spec = specOf(given);
  if (isCompiled(given) || !lacksSource(spec)) return {};
  const { instanceGenerator, taskTemplate = '{{task}}' } = spec;
  const instance = createDomainFromSpec({ instanceGenerator, taskTemplate }).generateInstance();
  const missing = compileTemplate(taskTemplate).names.filter((name) => own(instance, name) === undefined);
  return Object.fromEntries(missing.map((name) => [name, '']));
}

/** Instances and prompts as `createDomainFromSpec` makes them. Their `seed` is visible, so that no two are one row. */
function withDefaultGenerator(spec: DomainSpec): DomainSpec {
  if (!lacksSource(spec)) return spec;
  const { generateInstance } = createDomainFromSpec({ instanceGenerator: spec.instanceGenerator });
  const blanks = blanksOf(spec);
  const visible = [...(spec.visible ?? []), 'seed'];
  return { ...spec, visible, instanceGenerator: (seed) => ({ ...blanks, ...generateInstance(seed) }) };
}

/** Ignores unknown top-level keys, as `createDomainFromSpec` does. Throws `InputError` if it does not compile. */
export function compiledDomain(given: GivenDomain, more?: EscapeHatches): Domain {
  if (isCompiled(given)) return given;
  const spec = specOf(given);
  const isKnown = ([key]: [string, unknown]) => Object.hasOwn(domainSchema.shape, key);
  const known = isRecord(spec)
    ? Object.fromEntries(Object.entries(withDefaultGenerator(spec)).filter(isKnown))
    : spec;
  return defineDomain(known, { jsEscapeHatch: hatchesFor(given, more) });
}
