import { countsOf } from '../stats/summary.ts';

/** How many items have each key, the commonest first. */
export function countsBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): [string, number][] {
  return [...countsOf(items.map(keyOf))].sort((a, b) => b[1] - a[1]);
}
