import { asText, type Json, ownPath } from '../core/json.ts';
import { membersOf } from './answer/normalize.ts';
import { fieldOf } from './answer/shape.ts';
import { ENTRY } from './answer/slots.ts';
import type { ValueReader } from './answer/value-reader.ts';
import { isBlank } from './rules/rule.ts';
import { assemble, keyPartsOf } from './solution.ts';
import { type RuleSpec, rulesOf, type ValidSpec } from './spec.ts';
import type { Classes, Domain } from './types.ts';

/** Under these a normalised key still reads as itself, so it can stand for a label that no rule lists. */
const PLAIN_STEPS: unknown[] = ['text', 'trim', 'lowercase', 'exact', 'set'];

function listedBy(rule: RuleSpec): string[] | undefined {
  if (rule.runtime === false) return undefined;
  if (rule.type === 'one_of') return rule.values.map(asText);
  if (rule.type !== 'array_entry') return undefined;
  const inner = rule.rules.find(({ type, field }) => type === 'one_of' && field === undefined);
  return inner && listedBy(inner);
}

/** The rule that makes answers classes: a list for the whole answer, or for a field, or else a plain comparison. */
function classRuleOf(spec: ValidSpec): RuleSpec | undefined {
  const rules = rulesOf(spec);
  const listing = rules.filter(listedBy);
  const isPlain = [spec.normalize ?? 'text'].flat().every((step) => PLAIN_STEPS.includes(step));
  const comparing = isPlain ? rules.filter((rule) => rule.type === 'equals' && rule.fieldRef) : [];
  const candidates = listing.length > 0 ? listing : comparing;
  return candidates.find((rule) => rule.field === undefined) ?? candidates[0];
}

/** The fields of an answer that a rule asks for. `undefined` stands for some that it does not name. */
function fieldsAskedBy(rule: RuleSpec): (string | undefined)[] {
  if (fieldOf(rule) !== undefined) return [fieldOf(rule)];
  if (rule.type === 'json_parse' || rule.type === 'is_object') return [];
  if (rule.type === 'json_schema') return (rule.schema.required ?? []) as string[];
  if (rule.type !== 'fields' && rule.type !== 'required_fields') return [undefined];
  return Array.isArray(rule.fields) || !rule.fields ? (rule.fields ?? [undefined]) : Object.keys(rule.fields);
}

export function compileClasses(spec: ValidSpec, whole: ValueReader): Pick<Domain, 'classes' | 'keyLabelsOf'> {
  const rule = classRuleOf(spec);
  if (!rule) return { classes: undefined, keyLabelsOf: () => undefined };
  const { field } = rule;
  const labels = listedBy(rule);
  const several = rule.type === 'array_entry' || (!labels && [spec.normalize].flat().includes('set'));
  const reader = several ? whole.at(field).at(ENTRY) : whole.at(field);

  function labelOf(value: Json): string | undefined {
    if (!labels) return isBlank(value) || typeof value === 'object' ? undefined : reader.keyOf(value);
    const label = reader.labelOf(value);
    return label === undefined ? undefined : asText(label);
  }
  const isListed = labels && ((text: string) => labelOf(text) !== undefined);

  function labelsIn(answer: Json): string[] | undefined {
    const value = (field === undefined ? answer : ownPath(answer, field)) as Json | undefined;
    if (value === undefined || isBlank(value)) return undefined;
    const members = several ? membersOf(asText(value), isListed) : [value];
    const found = members.map(labelOf);
    return found.every((label) => label !== undefined) ? [...new Set(found)].sort() : undefined;
  }

  const asked = rulesOf(spec).flatMap(fieldsAskedBy);
  const classes: Classes = {
    labels,
    several,
    field,
    isWholeAnswer: field === undefined || asked.every((path) => path === field),
    labelOf,
    labelsOf: (answer) => labelsIn(answer.value),
    replyFor(given) {
      const spelt = given.map(
        (label) =>
          (rule.type === 'one_of' ? rule.values.find((value) => asText(value) === label) : null) ?? label,
      );
      return asText(assemble([[field?.split('.') ?? [], several ? spelt : (spelt[0] ?? '')]]));
    },
  };
  return {
    classes,
    keyLabelsOf(instance) {
      const parts = keyPartsOf(spec, instance, whole);
      return parts.length === 0 ? undefined : labelsIn(assemble(parts));
    },
  };
}
