import { type Json, ownPath } from '../../core/json.ts';
import { fieldOf } from '../answer/shape.ts';
import { ENTRY } from '../answer/slots.ts';
import type { Source } from '../source.ts';
import type { RuleOf, RuleSpec, ValidSpec } from '../spec.ts';
import { codeRule } from './code.ts';
import { equalsRule, numberRule } from './compare.ts';
import { functionRule, predicateRule, userRule } from './custom.ts';
import { fieldsRule } from './fields.ts';
import {
  integerRangeRule,
  jsonSchemaRule,
  kindRule,
  oneOfRule,
  regexRule,
  requiredFieldsRule,
  requireFields,
  subjectOf,
} from './form.ts';
import { andThen, firstFailure, malformed, type Rule, type RuleContext, type Test } from './rule.ts';

/** A rule with what its specification says of it. */
export interface DeclaredRule extends Rule {
  type: RuleSpec['type'];
  /** The part of the answer that it reads, if not the whole. */
  field?: string;
  /** The `runtime` mark, if it has one. */
  marked: boolean | undefined;
  source: Source;
}

function arrayEntryRule(spec: RuleOf<'array_entry'>, source: Source, context: RuleContext): Rule {
  const inner = { ...context, reader: context.reader.at(ENTRY) };
  const rules = spec.rules.map((rule, index) => compileRule(rule, source.at('rules', index), inner));
  return {
    uses: rules.flatMap((rule) => rule.uses),
    opaque: rules.some((rule) => rule.marked === false || (rule.opaque && !rule.marked)),
    form: rules.every((rule) => rule.form),
    test({ value }, instance) {
      if (!Array.isArray(value)) return malformed('NOT_ARRAY', `${subjectOf(spec)} must be a JSON array.`);
      return firstFailure(value, (entry, index) => {
        const answer = inner.reader.answerOf(entry);
        return andThen(
          firstFailure(rules, (rule) => rule.test(answer, instance)),
          (verdict) =>
            verdict.passed ? verdict : { ...verdict, message: `Entry ${index}: ${verdict.message}` },
        );
      });
    },
  };
}

function compileByType(spec: RuleSpec, source: Source, context: RuleContext): Rule {
  switch (spec.type) {
    case 'json_parse':
    case 'is_object':
    case 'is_array':
    case 'is_string':
      return kindRule(spec);
    case 'required_fields':
      return requiredFieldsRule(spec);
    case 'integer_range':
      return integerRangeRule(spec, source);
    case 'one_of':
      return oneOfRule(spec, source, context);
    case 'regex':
      return regexRule(spec, source);
    case 'json_schema':
      return jsonSchemaRule(spec, source);
    case 'predicate':
      return predicateRule(spec, source, context);
    case 'equals':
      return equalsRule(spec, source, context);
    case 'number':
      return numberRule(spec, source, context);
    case 'fields':
      return fieldsRule(spec, source, context);
    case 'array_entry':
      return arrayEntryRule(spec, source, context);
    case 'function':
      return functionRule(spec, source, context);
    case 'code_exec':
      return codeRule(spec, source);
    case 'agrees':
    case 'judge':
      throw source.error(
        `${spec.type === 'judge' ? 'a `judge`' : '`agrees`'} cannot run here`,
        'Put it directly in `verifier.rules`, and use `defineDomain`.',
      );
  }
}

function onField(test: Test, field: string | undefined, { reader }: RuleContext): Test {
  if (field === undefined) return test;
  return ({ value }, instance) => {
    const part = typeof value === 'object' ? ownPath(value, field) : undefined;
    return part === undefined ? requireFields(value, [field]) : test(reader.answerOf(part as Json), instance);
  };
}

function reworded(test: Test, { code, message }: RuleSpec): Test {
  if (code === undefined && message === undefined) return test;
  return (answer, instance) =>
    andThen(test(answer, instance), (verdict) =>
      verdict.passed || verdict.code === 'MISSING_FUNCTION'
        ? verdict
        : { ...verdict, code: code ?? verdict.code, message: message ?? verdict.message },
    );
}

function compileRule(spec: RuleSpec, source: Source, outer: RuleContext): DeclaredRule {
  const field = fieldOf(spec);
  const context = { ...outer, reader: outer.reader.at(field) };
  const rule = compileByType(spec, source, context);
  return {
    ...rule,
    type: spec.type,
    field,
    marked: spec.runtime,
    source,
    test: reworded(onField(rule.test, field, context), spec),
    // A rule's own message may give the key away, so its run-time part keeps the standard one.
    formTest: rule.formTest && onField(rule.formTest, field, context),
  };
}

/** Compiles the rules in their order. Judges are the caller's, except in a lenient context, which refuses them. */
export function compileRules(
  verifier: ValidSpec['verifier'],
  source: Source,
  context: RuleContext,
): DeclaredRule[] {
  if (typeof verifier === 'function') {
    return [{ ...userRule(verifier, 'The verifier'), type: 'function', marked: undefined, source }];
  }
  return (verifier?.rules ?? []).flatMap((spec, index) =>
    spec.type === 'judge' && !context.lenient ? [] : [compileRule(spec, source.at('rules', index), context)],
  );
}
