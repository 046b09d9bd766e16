import type { Json, MaybePromise } from '../../core/json.ts';
import type { ValueReader } from '../answer/value-reader.ts';
import type { Source } from '../source.ts';
import type { EscapeHatches } from '../spec.ts';
import type { Answer, Instance, Verdict } from '../types.ts';

export type Test = (answer: Answer, instance: Instance) => MaybePromise<Verdict>;

/** An instance field that some part of the specification reads. */
export interface FieldUse {
  path: string;
  source: Source;
  /** What else the writer may have meant, should the data lack the field. */
  alternative?: string;
  /** Set if the field is an answer key. Two rows agree when this gives the same text for both. */
  identify?: (value: Json) => string;
  /** What is wrong with a row's value, if anything. */
  faultOf?: (value: Json | undefined) => string | undefined;
  /** How a row's value is read, if the user may have meant it otherwise. */
  doubtOf?: (value: Json) => string | undefined;
  /** A part of the field that is read. Were it misspelt, a missing answer would match it on every row. */
  part?: { name: string; isIn(value: unknown): boolean };
}

export interface Rule {
  test: Test;
  uses: FieldUse[];
  /** Whether it may read fields besides `uses`. */
  opaque?: boolean;
  /** Whether all its failures are of form. Such a rule is synchronous. */
  form?: boolean;
  /** The part of a grading rule that checks form alone and reads no field. */
  formTest?: Test;
}

export interface RuleContext {
  /** Reads the part of the answer that the rule is about. */
  reader: ValueReader;
  hatches: EscapeHatches;
  /** Set for `createDomainFromSpec`, which hides no field and turns a missing function into a verdict. */
  lenient: boolean;
}

export const PASSED: Verdict = Object.freeze({ passed: true });

export const wrong = (code: string, message: string): Verdict => ({ passed: false, code, message });

export const malformed = (code: string, message: string): Verdict => ({
  passed: false,
  code,
  message,
  malformed: true,
});

export const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

export const blankFault = (value: unknown): string | undefined => (isBlank(value) ? 'is blank' : undefined);

/** Stays synchronous when `value` is. */
export function andThen<T, U>(value: MaybePromise<T>, next: (value: T) => MaybePromise<U>): MaybePromise<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** The first failure among the items' verdicts, or else a pass. Field marks are carried along. */
export function firstFailure<T>(
  items: readonly T[],
  judge: (item: T, index: number) => MaybePromise<Verdict>,
  from = 0,
  earlier: Verdict = PASSED,
): MaybePromise<Verdict> {
  let verdict = earlier;
  for (let index = from; index < items.length && verdict.passed; index++) {
    const next = judge(items[index] as T, index);
    if (next instanceof Promise) {
      return next.then((settled) => firstFailure(items, judge, index + 1, withFields(settled, verdict)));
    }
    verdict = withFields(next, verdict);
  }
  return verdict;
}

function withFields(verdict: Verdict, earlier: Verdict): Verdict {
  return earlier.fields ? { ...verdict, fields: { ...earlier.fields, ...verdict.fields } } : verdict;
}
