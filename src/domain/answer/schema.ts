import type { JsonObject } from '../../core/json.ts';
import type { RuleSpec } from '../spec.ts';

const ANY: JsonObject = {};

/** What a rule on one field says of its type. */
function typeIn(rule: RuleSpec): JsonObject | undefined {
  switch (rule.type) {
    case 'one_of':
      return rule.values.every((value) => typeof value === 'string')
        ? { type: 'string', enum: rule.values }
        : { enum: rule.values };
    case 'integer_range':
      return { type: 'integer' };
    case 'number':
      return { type: 'number' };
    case 'is_string':
    case 'code_exec':
      return { type: 'string' };
    default:
      return undefined;
  }
}

/** A field that a JSON answer must have, with the rule that reads it, if one does. */
export type FieldDemand = [path: string[], rule?: RuleSpec];

/** The schema of a value that has these fields. A number in a path may be an index, so it leaves that value free. */
export function schemaOfFields(demands: readonly FieldDemand[]): JsonObject {
  const names = [...new Set(demands.flatMap(([path]) => path.slice(0, 1)))];
  const own = demands.flatMap(([path, rule]) => (path.length === 0 && rule ? [rule] : []));
  if (names.length === 0) {
    const types = own.map(typeIn).filter((type) => type !== undefined);
    return types.find((type) => type.enum) ?? types[0] ?? ANY;
  }
  // A value that is also named as a whole may need more parts than those that are named.
  if (demands.some(([path]) => path.length === 0) || names.some((name) => /^\d+$/.test(name))) return ANY;
  const below = (name: string) =>
    demands.flatMap(([[first, ...rest], rule]): FieldDemand[] => (first === name ? [[rest, rule]] : []));
  return {
    type: 'object',
    properties: Object.fromEntries(names.map((name) => [name, schemaOfFields(below(name))])),
    required: names,
    additionalProperties: false,
  };
}
