import { VerifierError } from '../core/errors.ts';
import { compileExpression } from '../expr/expression.ts';
import { instanceReads, instanceValue } from './rules/custom.ts';
import type { Rule } from './rules/rule.ts';
import { compileAt, type Source } from './source.ts';
import type { ValidSpec } from './spec.ts';
import type { Instance } from './types.ts';
import { guarded } from './user-functions.ts';

interface SliceTest extends Pick<Rule, 'uses' | 'opaque'> {
  name: string;
  holds(instance: Instance): boolean;
}

export function firstSlice(tests: readonly SliceTest[], instance: Instance): string {
  return tests.find((test) => test.holds(instance))?.name ?? 'other';
}

function sliceName(result: unknown): string {
  if (typeof result !== 'object') return String(result);
  throw new VerifierError("The `slices` function must return a slice's name, and not be async.");
}

/** A function has no tests: its names are not known beforehand, and it may read anything. */
export function compileSlices(
  spec: ValidSpec['slices'],
  source: Source,
): { tests: SliceTest[]; sliceOf(instance: Instance): string } {
  if (typeof spec === 'function') {
    return {
      tests: [],
      sliceOf: (instance) => sliceName(guarded('`slices`', () => spec(instance)) ?? 'other'),
    };
  }
  const tests = Object.entries(spec ?? { all: 'true' }).map(([name, text]): SliceTest => {
    const { evaluate, reads } = compileAt(compileExpression, String(text), source.at(name));
    return {
      name,
      ...instanceReads(reads, source.at(name)),
      holds: (instance) => Boolean(evaluate((key) => instanceValue(instance, key))),
    };
  });
  return { tests, sliceOf: (instance) => firstSlice(tests, instance) };
}
