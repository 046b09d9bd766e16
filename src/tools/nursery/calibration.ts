import { InputError } from '../../core/errors.ts';
import { plural } from '../../core/format.ts';
import { asText, isRecord } from '../../core/json.ts';
import { createDomainFromSpec } from '../../domain/from-spec.ts';
import type { Domain, Fields, Instance, Verdict } from '../../domain/types.ts';
import { mayBeSealed, taskOf } from '../../measure/split.ts';
import { requireCount } from '../../session/options.ts';
import { mean, stepEffect } from '../../stats/summary.ts';
import type { ProtocolCandidate } from './candidate.ts';
import { blanksOf, type DomainChoice, type GivenDomain, hatchesFor, isCompiled, specOf } from './domain.ts';

const DEFAULT_INSTANCES = 50;
const FIRST_SEED = 42;
/** Half of all rows are sealed, so this many times the count holds enough of the others. */
const SPARE_ROWS = 4;

export interface CalibrationOptions extends DomainChoice {
  /** The calibration instances, or how many the domain should give (default 50). */
  instances?: number | readonly Instance[];
  /** Answers one instance as the candidate would, at once. It is not shown the key. */
  solver?(prompt: string, task: { candidate: ProtocolCandidate; fields: Fields }): unknown;
}

/** The instances that candidates are scored against, and the domain's verifier. */
export interface Calibration {
  /** One verdict for each instance, or `undefined` if the candidate has no outputs and there is no solver. */
  verdictsOf(candidate: ProtocolCandidate): Verdict[] | undefined;
  warning: string | undefined;
}

function synchronous<T>(value: T | Promise<T>, place: string): T {
  if (!(value instanceof Promise)) return value;
  value.catch(() => undefined);
  const remedy = 'Await the answers first and give them as `outputs`, or use `createNurseryGrowTool`.';
  throw new InputError(place, 'it returned a promise, which `growProtocol` cannot wait for', remedy);
}

/** A specification is graded as `createDomainFromSpec` grades it, so that the caller can repeat any verdict. */
function partsOf(given: GivenDomain, domain: Domain, { jsEscapeHatch }: DomainChoice) {
  if (isCompiled(given)) {
    const verify = (output: unknown, instance: Instance) =>
      synchronous(domain.grade(domain.read(asText(output ?? '')), instance), 'verifier');
    return { verify, rows: (): Instance[] => [] };
  }
  const spec = specOf(given);
  const made = createDomainFromSpec(spec, { jsEscapeHatch: hatchesFor(given, jsEscapeHatch) });
  const rows = (count: number) =>
    spec.dataset ? ((spec.dataset.rows ?? []) as Instance[]) : made.generateInstances(count, FIRST_SEED);
  return { verify: made.verify, rows };
}

function requireGradable(given: GivenDomain, domain: Domain): void {
  const { verifier } = specOf(given);
  if (domain.judges.length > 0) {
    const remedy = 'Use `createNurseryGrowTool`.';
    throw new InputError('domain', 'its `judge` rule needs a model, and `growProtocol` calls none', remedy);
  }
  if (!isCompiled(given) && typeof verifier !== 'function' && !verifier?.rules?.length)
    throw new InputError('domain', 'there is no rule, so no answer can be graded', 'Add a `verifier`.');
}

/**
 * Outputs answer instances that the caller knows: those given, or else the domain's first. Where the instances are
 * ours to choose, sealed ones are left out.
 */
export function openCalibration(
  given: GivenDomain,
  domain: Domain,
  options: CalibrationOptions,
  outputCount: number | undefined,
): Calibration {
  const { instances: wanted = outputCount ?? DEFAULT_INSTANCES, solver } = options;
  requireGradable(given, domain);
  const { verify, rows } = partsOf(given, domain, options);
  const blanks = blanksOf(given);
  const filled = (instance: Instance) => ({ seed: 0, ...blanks, ...instance });
  const isSealed = (instance: Instance) => mayBeSealed(domain, filled(instance), 'instances');
  const firstOf = (count: number) =>
    (outputCount ? rows(count) : rows(SPARE_ROWS * count).filter((row) => !isSealed(row))).slice(0, count);
  const instances = typeof wanted === 'number' ? firstOf(requireCount('instances', wanted)) : wanted;
  if (!Array.isArray(instances) || instances.length === 0 || !instances.every(isRecord)) {
    const remedy = 'Give an array of rows. `growProtocol` reads no file, and waits for no compiled domain.';
    throw new InputError('instances', 'there are none to measure on', remedy);
  }
  const tasks = instances.map((instance) => taskOf(domain, filled(instance as Instance), 'instances').fields);
  const sealed = (instances as Instance[]).filter(isSealed).length;

  function outputsOf(candidate: ProtocolCandidate): readonly unknown[] | undefined {
    const { outputs, id = 'candidate' } = candidate;
    if (outputs === undefined)
      return (
        solver &&
        tasks.map((fields) => synchronous(solver(domain.render(fields), { candidate, fields }), 'solver'))
      );
    if (Array.isArray(outputs) && outputs.length === tasks.length) return outputs;
    const remedy = `Give an array with one output for each of the ${tasks.length}, in their order.`;
    throw new InputError(`${id}: outputs`, 'they do not match the instances', remedy);
  }

  return {
    verdictsOf: (candidate) =>
      outputsOf(candidate)?.map((output, index) => verify(output, instances[index] as Instance)),
    warning: sealed
      ? `\`certify\` would seal ${plural(sealed, 'instance')} that helped to choose here. Certify the winner on other rows.`
      : undefined,
  };
}

/**
 * `before` holds the initial protocol's verdicts on the same instances. Without them only the accuracy is known, so
 * `c` and `gamma` are the least that lead to it from `p0`.
 */
export function metricsOf(verdicts: Verdict[], before: Verdict[] | undefined, p0: number) {
  const passes = (list: Verdict[]) => list.map(({ passed }) => passed);
  const validRate = mean(verdicts.map(({ malformed }) => Number(!malformed)));
  if (before) {
    const { n: _rows, ...effect } = stepEffect(passes(before), passes(verdicts));
    return { ...effect, validRate };
  }
  const p1 = mean(passes(verdicts).map(Number));
  return { p0, p1, c: p1 > p0 ? (p1 - p0) / (1 - p0) : 0, gamma: p1 < p0 ? (p0 - p1) / p0 : 0, validRate };
}
