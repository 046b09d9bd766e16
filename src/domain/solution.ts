import { asText, isRecord, type Json, ownPath } from '../core/json.ts';
import { alternativesIn } from './answer/match.ts';
import type { ValueReader } from './answer/value-reader.ts';
import { expectedBy } from './rules/compare.ts';
import { expectedFields } from './rules/fields.ts';
import { type RuleSpec, rulesOf, type ValidSpec } from './spec.ts';
import type { Instance } from './types.ts';

type Part = [path: string[], value: Json];

/** The parts of a right answer that a rule knows. The empty path is the whole answer. */
function partsOf(rule: RuleSpec, instance: Instance): Part[] {
  if (rule.type !== 'equals' && rule.type !== 'number' && rule.type !== 'fields') return [];
  if (rule.fieldRef !== undefined && ownPath(instance, rule.fieldRef) === undefined) return [];
  const path = rule.field?.split('.') ?? [];
  if (rule.type !== 'fields') return [[path, expectedBy(rule, instance)]];
  return expectedFields(rule, instance).map(([name, value]) => [[...path, ...name.split('.')], value]);
}

/** All that the rules know of a right answer. */
export const keyPartsOf = (spec: ValidSpec, instance: Instance, whole: ValueReader): Part[] =>
  rulesOf(spec)
    .flatMap((rule) => partsOf(rule, instance))
    .map(([path, key]) => {
      const reader = whole.at(path.join('.') || undefined);
      // Unless a rule says that the answer is one value, a list may be the answer itself.
      return [path, (reader.slot.holds === 'one' ? alternativesIn(key, reader)?.[0] : undefined) ?? key];
    });

export function assemble(parts: readonly Part[]): Json {
  const whole = parts.find(([path]) => path.length === 0);
  if (whole) return whole[1];
  const below = (name: string) =>
    parts.flatMap(([[first, ...rest], value]): Part[] => (first === name ? [[rest, value]] : []));
  return Object.fromEntries(parts.map(([[name = '']]) => [name, assemble(below(name))]));
}

/** An answer put together from the keys, unless it would lack a field that some rule needs. */
export function solutionOf(spec: ValidSpec, instance: Instance, reader: ValueReader): string | undefined {
  if (spec.solutionRef !== undefined) return asText(ownPath(instance, spec.solutionRef) ?? '') || undefined;
  const rules = rulesOf(spec);
  const parts = keyPartsOf(spec, instance, reader);
  if (parts.length === 0) return undefined;
  const solution = assemble(parts);
  const needed = rules.flatMap((rule) => rule.field ?? (rule.type === 'required_fields' ? rule.fields : []));
  const isPartial = isRecord(solution) && needed.some((path) => ownPath(solution, path) === undefined);
  return isPartial ? undefined : asText(solution);
}
