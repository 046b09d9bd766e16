import { VerifierError } from '../core/errors.ts';
import type { Json, JsonObject } from '../core/json.ts';
import { createReader } from './answer/reader.ts';
import { shapeOf } from './answer/shape.ts';
import { compileMessages, messagesOf, transcriptOf, turnsColumnOf } from './conversation.ts';
import { compileCritic } from './critic.ts';
import { compileGenerator } from './instances.ts';
import { compileRules } from './rules/compile.ts';
import { firstFailure } from './rules/rule.ts';
import { compileSlices } from './slices.ts';
import { sourceOf } from './source.ts';
import { type DomainSpec, type EscapeHatches, rulesOf, type ValidSpec } from './spec.ts';
import type { Instance, Verdict } from './types.ts';
import { validateSpec } from './validate.ts';

interface SpecOptions {
  jsEscapeHatch?: EscapeHatches;
}

/** `output` is a model's reply, or a value that is already parsed. */
type Verify = (output: unknown, instance?: Instance) => Verdict;

/** A domain with synchronous parts. It hides no field, so it is for grading and not for running protocols. */
export interface SpecDomain {
  name: string;
  description: string;
  capabilityRequirements: unknown[];
  type: string;
  generateInstance(seed?: number): Instance;
  generateInstances(count: number, startSeed?: number): Instance[];
  renderPrompt(instance: Instance): string;
  verify: Verify;
  getSlice(instance: Instance): string;
  /** Empty for a verdict that passed. */
  getCritique(verdict: Verdict, instance?: Instance): string;
  rawSpec: DomainSpec;
}

const source = sourceOf('domain');
const hatchesByDomain = new WeakMap<object, EscapeHatches>();

/** The functions that a `SpecDomain` was made with. */
export function hatchesOf(domain: object): EscapeHatches | undefined {
  return hatchesByDomain.get(domain);
}

function compileVerify(spec: ValidSpec, hatches: EscapeHatches): Verify {
  const shape = shapeOf(rulesOf(spec));
  const reader = createReader(spec.normalize, shape, source);
  const context = { reader: reader.whole, hatches, lenient: true };
  const rules = compileRules(spec.verifier, source.at('verifier'), context);
  return (output, instance = {}) => {
    const answer =
      typeof output === 'string' ? reader.read(output) : reader.whole.answerOf((output ?? null) as Json);
    const verdict = firstFailure(rules, (rule) => rule.test(answer, instance));
    if (!(verdict instanceof Promise)) return { ...verdict };
    verdict.catch(() => undefined);
    throw new VerifierError(
      '`verify` is synchronous, but a rule returned a promise. Use `defineDomain` for it.',
    );
  };
}

/** `compile` turns `{ type, rules }`, or a function, into a synchronous `verify`. */
export function createVerifierCompiler(options: SpecOptions = {}): {
  compile<Row = Instance>(verifier: DomainSpec<Row>['verifier']): Verify;
} {
  return {
    compile: (verifier) =>
      compileVerify(validateSpec({ verifier }, source, 'ignore'), options.jsEscapeHatch ?? {}),
  };
}

/** Unknown keys are ignored, and a rule whose function is missing fails with `MISSING_FUNCTION`. */
export function createDomainFromSpec<Row = Instance, Settings = JsonObject>(
  given: DomainSpec<Row, Settings> = {},
  options: SpecOptions = {},
): SpecDomain {
  const spec = validateSpec(given, source, 'ignore');
  const hatches = options.jsEscapeHatch ?? {};
  const messages = compileMessages(spec, source);
  const critic = compileCritic(spec.critic, source.at('critic'));
  const { instanceGenerator: generator } = spec;
  const generateInstance = (seed = 0): Instance =>
    typeof generator === 'function' || generator?.name
      ? compileGenerator(generator, hatches, source.at('instanceGenerator'))(seed)
      : { ...generator?.parameters, seed };
  const domain: SpecDomain = {
    name: spec.name ?? 'unnamed',
    description: spec.description ?? '',
    capabilityRequirements: spec.capabilityRequirements ?? [],
    type: spec.type ?? 'batch',
    generateInstance,
    generateInstances: (count, startSeed = 0) =>
      Array.from({ length: count }, (_, index) => generateInstance(startSeed + index)),
    renderPrompt: (instance) => transcriptOf(messagesOf(messages, instance, turnsColumnOf(spec))),
    verify: compileVerify(spec, hatches),
    getSlice: compileSlices(spec.slices, source.at('slices')).sliceOf,
    getCritique: (verdict, instance = {}) =>
      verdict.passed ? '' : (critic(verdict, instance) ?? verdict.code ?? ''),
    rawSpec: spec,
  };
  hatchesByDomain.set(domain, hatches);
  return domain;
}
