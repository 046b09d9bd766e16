import type { Json } from '../../core/json.ts';
import type { RuleSpec } from '../spec.ts';

/** What the rules say of one place in an answer. */
export interface Slot {
  /** Whether a rule reads the value that is found there, and not all the text around it. */
  compared?: boolean;
  /** Whether a `fields` rule compares all that is inside it. */
  deep?: boolean;
  labels?: Json[];
  numeric?: boolean;
  /** Whether it must be one value or a list, if a rule says. */
  holds?: 'one' | 'list';
}

/** By path: the empty one is the whole answer, and `ENTRY` stands for every entry of an array. */
export type Slots = ReadonlyMap<string, Slot>;
export const ENTRY = '*';

export const pathBelow = (path: string, field = ''): string =>
  path && field ? `${path}.${field}` : path + field;

function demandsOf(rule: RuleSpec, base: string): [path: string, slot: Slot][] {
  const path = pathBelow(base, rule.field);
  switch (rule.type) {
    case 'equals':
      return [[path, { compared: true }]];
    case 'number':
      return [[path, { compared: true, numeric: true, holds: 'one' }]];
    case 'integer_range':
      return [[path, { compared: true, holds: 'one' }]];
    case 'one_of':
      return [[path, { compared: true, labels: rule.values, holds: 'one' }]];
    case 'is_string':
      return [[path, { holds: 'one' }]];
    case 'is_array':
      return [[path, { holds: 'list' }]];
    case 'json_schema':
      return rule.schema.type === 'array' ? [[path, { holds: 'list' }]] : [];
    case 'array_entry':
      return [
        [path, { holds: 'list' }],
        ...rule.rules.flatMap((inner) => demandsOf(inner, pathBelow(path, ENTRY))),
      ];
    case 'fields': {
      const names = Array.isArray(rule.fields) ? rule.fields : Object.keys(rule.fields ?? { '': '' });
      return names.map((name) => [pathBelow(path, name), { deep: true }]);
    }
    default:
      return [];
  }
}

export function slotsOf(rules: readonly RuleSpec[]): Slots {
  const slots = new Map<string, Slot>();
  for (const [path, slot] of rules.flatMap((rule) => demandsOf(rule, ''))) {
    const known = slots.get(path);
    // Of two lists of labels, the longer is more likely to hold the other.
    const labels = (known?.labels?.length ?? 0) > (slot.labels?.length ?? 0) ? known?.labels : slot.labels;
    slots.set(path, { ...known, ...slot, labels });
  }
  return slots;
}
