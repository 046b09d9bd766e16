import { InputError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { asText, type Json, ownPath } from '../core/json.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import type { FieldUse } from './rules/rule.ts';
import type { Source } from './source.ts';
import type { ValidSpec } from './spec.ts';
import { type DateOrder, ordersOf, timeOf } from './times.ts';
import type { Instance, Sampling } from './types.ts';

/** The inputs that a certificate is about. */
export type Population = 'distinct' | 'traffic' | 'groups' | 'newest';

export function samplingOf({ dataset: { repeats = 'distinct', group, time } = {} }: ValidSpec): Sampling {
  return { repeats, group, time };
}

export function populationOf({ repeats, group, time }: Sampling): Population {
  return group !== undefined ? 'groups' : time !== undefined ? 'newest' : repeats;
}

const cell = (instance: Instance, column: string) => (ownPath(instance, column) ?? '') as Json;

/** Two spellings of one name must not land on two sides, so case and outer spaces are ignored. */
export const groupOf = (instance: Instance, column: string): string =>
  asText(cell(instance, column)).trim().toLowerCase().normalize();

/** The columns that every row must fill. */
export function samplingUses(sampling: Sampling, dataset: Source): FieldUse[] {
  return (['group', 'time'] as const).flatMap((key) => {
    const path = sampling[key];
    return path === undefined ? [] : { path, source: dataset.at(key) };
  });
}

/** The time of each instance, once `assertSampled` has passed them. */
export function timesOf(instances: readonly Instance[], column: string): number[] {
  const values = instances.map((instance) => cell(instance, column));
  const [order = 'day first'] = ordersOf(values);
  return values.map((value) => timeOf(value, order) ?? 0);
}

function orderOf(rows: readonly PlacedRow[], column: string, source: Source): DateOrder {
  const [order, other] = ordersOf(rows.map(({ row }) => cell(row, column)));
  if (order && !other) return order;
  throw source.error(
    order
      ? `the dates in \`${column}\` could have the day or the month first`
      : `some dates in \`${column}\` have the day first, and some the month`,
    'Write them with the year first, as 2024-03-05.',
  );
}

/** Throws at the first row whose group or time is missing, or cannot be read. */
export function assertSampled(rows: readonly PlacedRow[], { group, time }: Sampling, dataset: Source): void {
  const nameless = group !== undefined && rows.find(({ row }) => groupOf(row, group) === '');
  if (nameless) {
    const remedy = 'Name the group. A row that belongs to none needs a name of its own.';
    throw new InputError(nameless.place, `\`${group}\` is empty`, remedy);
  }
  if (time === undefined) return;
  const order = orderOf(rows, time, dataset.at('time'));
  let isNumeric: boolean | undefined;
  for (const { row, place } of rows) {
    const value = cell(row, time);
    const fault = (problem: string) =>
      new InputError(
        place,
        `\`${time}\` is "${excerpt(asText(value))}", ${problem}`,
        'Give every row a date, such as 2024-03-05 or 2024-03-05 14:30, or give every row a number.',
      );
    const found = timeOf(value, order);
    if (found === undefined) throw fault('which is no time');
    isNumeric ??= found === Number(value);
    if (isNumeric !== (found === Number(value))) throw fault('so the column mixes dates and numbers');
  }
}
