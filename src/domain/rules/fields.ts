import { VerifierError } from '../../core/errors.ts';
import { canonicalJson, isRecord, type Json, own, ownPath } from '../../core/json.ts';
import { isSameValue, matches } from '../answer/match.ts';
import { namedFields } from '../answer/shape.ts';
import { ENTRY } from '../answer/slots.ts';
import type { ValueReader } from '../answer/value-reader.ts';
import type { Source } from '../source.ts';
import type { RuleOf } from '../spec.ts';
import type { Instance, Verdict } from '../types.ts';
import { jsonCell } from './compare.ts';
import { requireFields, subjectOf } from './form.ts';
import { blankFault, type FieldUse, isBlank, malformed, type Rule, type RuleContext, wrong } from './rule.ts';

function columnsOf(spec: RuleOf<'fields'>): [field: string, column: string][] {
  return Array.isArray(spec.fields)
    ? spec.fields.map((name) => [name, name])
    : Object.entries(spec.fields ?? {});
}

/** The right value of each field. A blank one is `null`. */
export function expectedFields(spec: RuleOf<'fields'>, instance: Instance): [string, Json][] {
  const holder = spec.fieldRef === undefined ? instance : jsonCell(ownPath(instance, spec.fieldRef));
  if (!isRecord(holder)) throw new VerifierError(`The instance's \`${spec.fieldRef}\` is not a JSON object.`);
  const columns = spec.fields ? columnsOf(spec) : Object.keys(holder).map((name) => [name, name] as const);
  return columns.map(([field, column]) => {
    const value = ownPath(holder, column);
    return [field, isBlank(value) ? null : (value as Json)];
  });
}

/** The fields of an answer that its key lacks. Where no list names the fields, these must be blank. */
function surplusFields(answer: unknown, expected: readonly [string, Json][]): [string, Json][] {
  const known = new Set(expected.map(([name]) => name));
  return Object.keys(isRecord(answer) ? answer : {}).flatMap((name) =>
    known.has(name) ? [] : [[name, null]],
  );
}

/** One field that was compared. An object gives one for itself, and then those of its own fields. */
interface Mark {
  path: string;
  key: Json;
  passed: boolean;
  isLeaf: boolean;
}

class FieldComparison {
  readonly #anyOrder: RuleOf<'fields'>['anyOrder'];

  constructor(anyOrder: RuleOf<'fields'>['anyOrder']) {
    this.#anyOrder = anyOrder;
  }

  marks(value: unknown, given: Json, path: string, reader: ValueReader): Mark[] {
    const key = (typeof value === 'object' && (jsonCell(given) as Json)) || given;
    if (!isRecord(value) || !isRecord(key)) {
      return [{ path, key, passed: this.#isSame(value as Json, key, path, reader), isLeaf: true }];
    }
    const expected = Object.entries(key);
    const parts = [...expected, ...surplusFields(value, expected)].flatMap(([name, part]) =>
      this.marks(own(value, name), part, `${path}.${name}`, reader.at(name)),
    );
    return [{ path, key, passed: parts.every((part) => part.passed), isLeaf: false }, ...parts];
  }

  #isSame(value: Json, key: Json, path: string, reader: ValueReader): boolean {
    if (isBlank(value) || isBlank(key)) return isBlank(value) && isBlank(key);
    if (matches(reader.answerOf(value), key, reader) || isSameValue(value, key, reader)) return true;
    if (!Array.isArray(value) || !Array.isArray(key) || value.length !== key.length) return false;
    const fits = (entry: Json, expected: Json) =>
      this.marks(entry, expected, path, reader.at(ENTRY))[0]?.passed;
    if (this.#anyOrder !== true && !(this.#anyOrder || []).includes(path)) {
      return key.every((expected, index) => fits(value[index] ?? null, expected));
    }
    const unmatched = [...value];
    return key.every((expected) => {
      const index = unmatched.findIndex((entry) => fits(entry, expected));
      return index >= 0 && unmatched.splice(index, 1);
    });
  }
}

export function fieldsRule(spec: RuleOf<'fields'>, source: Source, { reader }: RuleContext): Rule {
  const names = namedFields(spec) ?? [];
  if (spec.fieldRef === undefined && names.length === 0) {
    throw source.error(
      '`fields` has no answer key',
      'Add `fields: [COLUMN, ...]`, or `fieldRef` for a column of JSON.',
    );
  }
  const comparison = new FieldComparison(spec.anyOrder);
  const identify = (field: string) => (value: Json) => (isBlank(value) ? '' : reader.at(field).keyOf(value));
  const formOf = (value: Json): Verdict =>
    isRecord(value)
      ? requireFields(value, names)
      : malformed('NOT_OBJECT', `${subjectOf(spec)} must be a JSON object.`);
  const keyColumn = (path: string): FieldUse => ({
    path,
    source: source.at('fieldRef'),
    identify: (value) => canonicalJson(jsonCell(value)),
    faultOf: (value) => blankFault(value) ?? (isRecord(jsonCell(value)) ? undefined : 'is not a JSON object'),
  });
  const partsOf = (path: string): FieldUse[] =>
    columnsOf(spec).map(([, name]) => ({
      path,
      source: source.at('fields'),
      // A cell that is no JSON object is reported by its line instead.
      part: {
        name,
        isIn: (value) => !isRecord(jsonCell(value)) || ownPath(jsonCell(value), name) !== undefined,
      },
    }));
  return {
    uses:
      spec.fieldRef === undefined
        ? columnsOf(spec).map(([field, path]) => ({
            path,
            source: source.at('fields'),
            identify: identify(field),
          }))
        : [keyColumn(spec.fieldRef), ...partsOf(spec.fieldRef)],
    formTest: ({ value }) => formOf(value),
    test({ value }, instance) {
      const expected = expectedFields(spec, instance);
      const marksOf = (fields: readonly [string, Json][]) =>
        fields.flatMap(([name, key]) => comparison.marks(ownPath(value, name), key, name, reader.at(name)));
      const marks = marksOf(expected);
      const fields = Object.fromEntries(marks.map(({ path, passed }) => [path, passed && isRecord(value)]));
      const surplus = spec.fields ? [] : marksOf(surplusFields(value, expected));
      const misses = [...marks, ...surplus].filter(({ passed, isLeaf }) => isLeaf && !passed);
      const form = formOf(value);
      if (!form.passed || misses.length === 0) return { ...form, fields };
      const corrections = misses.map(({ path, key }) => `\`${path}\` should be ${JSON.stringify(key)}`);
      return { ...wrong('FIELD_MISMATCH', `${corrections.join('; ')}.`), fields };
    },
  };
}
