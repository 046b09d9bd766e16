import { asText, ownPath } from '../core/json.ts';
import { isBlank } from './rules/rule.ts';
import type { Source } from './source.ts';
import { type RuleOf, type RuleSpec, rulesOf, type ValidSpec } from './spec.ts';
import type { Domain, Instance, Teacher } from './types.ts';

/** The field that a row gains when its teacher has answered. No dataset holds it. */
export const TEACHER_KEY = "teacher's answer";

const agreements = (spec: ValidSpec) =>
  rulesOf(spec).filter((rule): rule is RuleOf<'agrees'> => rule.type === 'agrees');

function asComparison(rule: RuleSpec): RuleSpec {
  if (rule.type !== 'agrees') return rule;
  const { model, fieldRef, ...common } = rule;
  return { ...common, type: 'equals', fieldRef: rule.field ? `${TEACHER_KEY}.${rule.field}` : TEACHER_KEY };
}

/** Agreeing is being equal to the teacher's answer, so all that reads or compares answers needs no other rule. */
export function withComparisons(spec: ValidSpec): ValidSpec {
  if (agreements(spec).length === 0) return spec;
  return { ...spec, verifier: { rules: rulesOf(spec).map(asComparison) } };
}

export function compileTeacher(spec: ValidSpec, domain: Source): Teacher | undefined {
  const [first, ...others] = agreements(spec);
  if (!first) return undefined;
  const { model, fieldRef } = first;
  const placeOf = (rule: RuleSpec) => domain.at('verifier', 'rules', rulesOf(spec).indexOf(rule));
  const odd = others.find((rule) => rule.model !== model || rule.fieldRef !== fieldRef);
  if (odd) {
    throw placeOf(odd).error(
      'a domain has one teacher',
      'Give each `agrees` rule the same `model` and `fieldRef`.',
    );
  }
  if (spec.chain)
    throw placeOf(first).error('a chain cannot have a teacher', 'Grade its steps with other rules.');
  return {
    model,
    logColumn: fieldRef,
    loggedReply(instance) {
      const logged = fieldRef === undefined ? undefined : ownPath(instance, fieldRef);
      return isBlank(logged) ? undefined : asText(logged);
    },
    withKey: (instance, { value }) => ({ ...instance, [TEACHER_KEY]: value }),
  };
}

export function modelsThatGrade({ judges, teacher }: Domain): string[] {
  return [...new Set([...judges, ...(teacher ? [teacher] : [])].map(({ model }) => model))];
}

/** The instance as its dataset holds it. */
export function withoutTeachersKey({ [TEACHER_KEY]: _, ...instance }: Instance): Instance {
  return instance;
}
