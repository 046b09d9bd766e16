import { VerifierError } from '../../core/errors.ts';
import { canonicalJson, isRecord, own, ownPath } from '../../core/json.ts';
import { runCodeTests } from '../../sandbox/index.ts';
import type { Source } from '../source.ts';
import type { RuleOf } from '../spec.ts';
import type { Instance } from '../types.ts';
import { jsonCell } from './compare.ts';
import { blankFault, malformed, PASSED, type Rule, wrong } from './rule.ts';

type Spec = RuleOf<'code_exec'>;

function testsFault(value: unknown): string | undefined {
  const tests = jsonCell(value);
  const isTest = (test: unknown) => isRecord(test) && 'input' in test && 'expected' in test;
  return Array.isArray(tests) && tests.length > 0 && tests.every(isTest)
    ? undefined
    : 'is not a list of { input, expected }';
}

const textFault = (value: unknown) =>
  blankFault(value) ?? (typeof value === 'string' ? undefined : 'is not text');

const REFERENCES = { testsRef: testsFault, scriptRef: textFault, entryRef: textFault };
type Reference = keyof typeof REFERENCES;

function referenced(spec: Spec, reference: Reference, instance: Instance): unknown {
  const path = spec[reference];
  if (path === undefined) return undefined;
  const value = ownPath(instance, path);
  const fault = REFERENCES[reference](value);
  if (fault) throw new VerifierError(`The instance's \`${path}\` ${fault}.`);
  return value;
}

export function codeRule(spec: Spec, source: Source): Rule {
  if (!spec.tests?.length && !spec.testsRef && !spec.script && !spec.scriptRef) {
    throw source.error('`code_exec` has no tests', 'Add `tests`, `testsRef`, `script` or `scriptRef`.');
  }
  const doubled = (['tests', 'script', 'entry'] as const).find((key) => spec[key] && spec[`${key}Ref`]);
  if (doubled) {
    throw source.error(
      `there is both \`${doubled}\` and \`${doubled}Ref\``,
      'Remove one, or write two rules.',
    );
  }
  return {
    uses: (Object.keys(REFERENCES) as Reference[]).flatMap((reference) => {
      const path = spec[reference];
      const identify = reference === 'entryRef' ? undefined : canonicalJson;
      return path === undefined
        ? []
        : [{ path, source: source.at(reference), faultOf: REFERENCES[reference], identify }];
    }),
    test({ value }, instance) {
      const code = isRecord(value) ? own(value, 'code') : value;
      if (typeof code !== 'string' || code.trim() === '')
        return malformed('MISSING_CODE', 'The answer holds no code.');
      const result = runCodeTests({
        code,
        entry: (referenced(spec, 'entryRef', instance) as Spec['entry']) ?? spec.entry,
        tests: (jsonCell(referenced(spec, 'testsRef', instance)) as Spec['tests']) ?? spec.tests,
        script: (referenced(spec, 'scriptRef', instance) as Spec['script']) ?? spec.script,
        timeoutMs: spec.timeoutMs,
      });
      return result.passed ? PASSED : wrong(result.code ?? 'TEST_FAILED', result.message ?? 'A test failed.');
    },
  };
}
