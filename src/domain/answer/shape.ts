import { asText, type JsonObject } from '../../core/json.ts';
import type { RuleOf, RuleSpec } from '../spec.ts';
import { type FieldDemand, schemaOfFields } from './schema.ts';
import { type Slots, slotsOf } from './slots.ts';

/** What the rules say about the form of an answer. It holds names and literals, never a row's values. */
export interface AnswerShape {
  kind: 'json' | 'code' | 'number' | 'text' | 'any';
  hasFields: boolean;
  /** The fields that a `fields` rule compares, when nothing else of the answer is graded. */
  comparedFields: string[] | undefined;
  slots: Slots;
  /** Whether every rule grades the reply's text, so that no JSON inside it is the answer. */
  gradesText: boolean;
  labels: string[] | undefined;
  schema: JsonObject | undefined;
}

/** The answer's fields that a `fields` rule names. */
export function namedFields(rule: RuleOf<'fields'>): string[] | undefined {
  return Array.isArray(rule.fields) ? rule.fields : rule.fields && Object.keys(rule.fields);
}

export function fieldOf(rule: RuleSpec): string | undefined {
  return (rule.type === 'code_exec' ? rule.codeField : undefined) ?? rule.field;
}

function wantsObject(rule: RuleSpec): boolean {
  const field = fieldOf(rule);
  if (field !== undefined) return !/^\d+(?:\.|$)/.test(field);
  if (rule.type === 'json_schema') return rule.schema.type === 'object' || 'properties' in rule.schema;
  return ['json_parse', 'is_object', 'required_fields', 'fields'].includes(rule.type);
}

function wantsJson(rule: RuleSpec): boolean {
  if (wantsObject(rule) || fieldOf(rule) !== undefined) return true;
  return rule.type === 'json_schema'
    ? rule.schema.type === 'array'
    : /^(is_array|array_entry)$/.test(rule.type);
}

function listedFields(rule: RuleSpec): string[] {
  if (rule.field !== undefined) return [];
  if (rule.type === 'fields') return namedFields(rule) ?? [];
  return rule.type === 'required_fields' ? rule.fields : [];
}

function schemaOfRules(rules: readonly RuleSpec[]): JsonObject | undefined {
  const listed = rules.flatMap(listedFields);
  if (listed.length === 0) return undefined;
  const schema = schemaOfFields([
    ...listed.map((path): FieldDemand => [path.split('.')]),
    ...rules.flatMap((rule): FieldDemand[] => {
      const path = fieldOf(rule);
      return path === undefined ? [] : [[path.split('.'), rule]];
    }),
  ]);
  return schema.type === 'object' ? schema : undefined;
}

function comparedFields(rules: readonly RuleSpec[]): string[] | undefined {
  const [only, ...others] = rules.filter(
    (rule) => !/^(json_parse|is_object|required_fields|json_schema|one_of)$/.test(rule.type),
  );
  return only?.type === 'fields' && only.field === undefined && others.length === 0
    ? namedFields(only)
    : undefined;
}

function kindOf(rules: readonly RuleSpec[]): AnswerShape['kind'] {
  const has = (type: RuleSpec['type']) => rules.some((rule) => rule.type === type);
  if (rules.some(wantsJson)) return 'json';
  if (has('code_exec')) return 'code';
  if (has('number')) return 'number';
  return has('is_string') ? 'text' : 'any';
}

export function shapeOf(rules: readonly RuleSpec[]): AnswerShape {
  const shown = rules.filter((rule) => rule.runtime !== false);
  const whole = shown.filter((rule) => rule.field === undefined);
  const labels = whole.find((rule) => rule.type === 'one_of')?.values.map(asText);
  return {
    kind: kindOf(rules),
    hasFields: rules.some(wantsObject),
    comparedFields: comparedFields(rules),
    slots: slotsOf(rules),
    gradesText: rules.length > 0 && rules.every(({ type }) => type === 'regex' || type === 'judge'),
    labels,
    schema: labels
      ? { enum: labels }
      : (whole.find((rule) => rule.type === 'json_schema')?.schema ?? schemaOfRules(shown)),
  };
}
