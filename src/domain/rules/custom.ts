import { VerifierError } from '../../core/errors.ts';
import { isRecord, own } from '../../core/json.ts';
import { compileExpression } from '../../expr/expression.ts';
import { compileAt, type Source } from '../source.ts';
import type { RuleOf, UserFunctions } from '../spec.ts';
import type { Instance, Verdict } from '../types.ts';
import { brokenBy, guarded, resolveFunction } from '../user-functions.ts';
import { PASSED, type Rule, type RuleContext, wrong } from './rule.ts';

export const isAnswerName = (name: string | undefined): boolean => name === 'output' || name === 'answer';

/** The instance fields behind the names that an expression reads. `instance` alone reads them all. */
export function instanceReads(
  reads: readonly (readonly string[])[],
  source: Source,
): Pick<Rule, 'uses' | 'opaque'> {
  const paths = reads.map((names) => (names[0] === 'instance' ? names.slice(1) : names));
  const partAt = (names: string[]) => ({
    name: names.join('.'),
    isIn: (value: unknown) => names.reduce(own, value) !== undefined,
  });
  return {
    uses: paths.flatMap(([path, ...inner]) =>
      path === undefined ? [] : [{ path, source, part: partAt(inner) }],
    ),
    opaque: paths.some((names) => names.length === 0),
  };
}

export const instanceValue = (instance: Instance, name: string): unknown =>
  name === 'instance' ? instance : own(instance, name);

/** A bare name is always the instance's: were it sometimes the answer's, nobody could tell what a rule reads. */
export function predicateRule(spec: RuleOf<'predicate'>, rule: Source, { lenient }: RuleContext): Rule {
  const source = rule.at('predicate');
  const { evaluate, reads } = compileAt(compileExpression, spec.predicate, source);
  if (new Set(reads.map(([name]) => name).filter(isAnswerName)).size > 1) {
    throw source.error(
      "`output` and `answer` both name the model's answer",
      'For a column of that name, write `instance.answer` or `instance.output`.',
    );
  }
  const failure = wrong('PREDICATE_FAILED', `The answer must satisfy: ${spec.predicate}`);
  const { uses, opaque } = instanceReads(
    reads.filter(([name]) => !isAnswerName(name)),
    source,
  );
  return {
    uses: uses.map((use) => ({
      ...use,
      alternative: `For a field of the answer, write \`output.${use.path}\`.`,
    })),
    opaque,
    test({ value }, instance) {
      const holds = evaluate((name) => {
        if (isAnswerName(name)) return value;
        const found = instanceValue(instance, name);
        return found === undefined && lenient ? own(value, name) : found;
      });
      return holds ? PASSED : failure;
    },
  };
}

function verdictFrom(result: unknown, what: string): Verdict {
  const verdict = typeof result === 'boolean' ? { passed: result } : result;
  if (!isRecord(verdict) || typeof verdict.passed !== 'boolean') {
    throw new VerifierError(`${what} must return true, false or { passed, code, message }.`);
  }
  return verdict.passed
    ? { ...verdict, passed: true }
    : { ...wrong('FUNCTION_FAILED', 'The answer was rejected.'), ...verdict, passed: false };
}

export function userRule(verify: UserFunctions['verify'], what: string): Rule {
  return {
    uses: [],
    opaque: true,
    test(answer, instance) {
      const result = guarded(what, () => verify(answer.value, instance, answer));
      if (!(result instanceof Promise)) return verdictFrom(result, what);
      return result.then(
        (settled) => verdictFrom(settled, what),
        (error) => Promise.reject(brokenBy(what, error)),
      );
    },
  };
}

export function functionRule(
  spec: RuleOf<'function'>,
  source: Source,
  { hatches, lenient }: RuleContext,
): Rule {
  if (lenient && typeof own(hatches, spec.name) !== 'function') {
    return {
      uses: [],
      test: () => wrong('MISSING_FUNCTION', `\`jsEscapeHatch\` has no function \`${spec.name}\`.`),
    };
  }
  return userRule(
    resolveFunction<'verify'>(spec.name, hatches, source.at('name')),
    `The rule \`${spec.name}\``,
  );
}
