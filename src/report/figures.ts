import { html } from 'hono/html';
import type { Cost } from '../core/cost.ts';
import { formatCount, formatPercent, formatUsd, plural } from '../core/format.ts';
import type { Figures, GrowRecord } from '../grow/result.ts';
import type { Column } from './markup.ts';

/** Costs are quoted for this many tasks. */
export const BATCH = 1000;

export interface Unit {
  name: 'dollars' | 'tokens';
  /** `null` for dollars that are unknown. */
  of(cost: Cost): number | null;
  format(amount: number): string;
}

/** Tenths of a dollar read as cents: $0.60. */
export const withCents = (dollars: string): string => dollars.replace(/\.\d$/, '$&0');
const formatDollars = (usd: number) => withCents(formatUsd(usd));

const DOLLARS: Unit = { name: 'dollars', of: ({ usd }) => usd, format: formatDollars };
const TOKENS: Unit = {
  name: 'tokens',
  of: ({ tokens }) => tokens,
  format: (amount) => plural(Math.round(amount), 'token'),
};

/** Dollars, unless a price is unknown or everything is free. */
export function unitFor(compared: readonly Figures[]): Unit {
  const prices = compared.map(({ perTask }) => perTask.usd);
  return prices.includes(null) || prices.every((usd) => usd === 0) ? TOKENS : DOLLARS;
}

export function batchCost({ perTask }: Figures, unit: Unit): number {
  return (unit.of(perTask) ?? 0) * BATCH;
}

/** A top just under 100% is rounded up to it, where more digits would only be noise. */
export function formatInterval({ interval: [low, high] }: Figures): string {
  return `${formatPercent(low)}–${formatPercent(high > 0.999 ? 1 : high)}`;
}

const EVIDENCE = { measured: '', recorded: ' · recorded samples', simulated: ' · simulated model' };

/** How many rows some figures rest on, from the fewest to the most. */
export function rowRange(counts: readonly number[], noun = 'row'): string {
  const [fewest, most] = [Math.min(...counts), Math.max(...counts)];
  return `${fewest < most ? `${formatCount(fewest)} to ` : ''}${plural(most, noun)}`;
}

export const sizesOf = (figures: readonly Figures[]): number[] =>
  figures.flatMap(({ n }) => (n > 0 ? n : []));

export function sourceOf({ evidence }: GrowRecord, rows: Figures['rows'], ...counts: number[]): string {
  return `${rowRange(counts, `${rows} row`)}${EVIDENCE[evidence]}`;
}

/** The columns of a table of protocols, less those that would say nothing. */
export function figureColumns(
  all: readonly Figures[],
  { agreesWith }: GrowRecord,
): (Column<Figures> | false)[] {
  const hasDollars = all.some(({ perTask }) => perTask.usd);
  return [
    {
      heading: agreesWith ? 'Agreement' : 'Accuracy',
      cell: (each) => html`${formatPercent(each.accuracy)}<small>${formatInterval(each)}</small>`,
    },
    all.some(({ n }) => n !== all[0]?.n) && { heading: 'Rows', cell: ({ n }) => formatCount(n) },
    all.some(({ coverage }) => coverage < 1) && {
      heading: 'Answers',
      cell: ({ coverage }) => formatPercent(coverage),
    },
    { heading: 'Calls per task', kind: 'detail', cell: ({ perTask }) => formatCount(perTask.calls) },
    {
      heading: 'Tokens per task',
      kind: hasDollars ? 'detail' : 'number',
      cell: ({ perTask }) => `${perTask.estimated ? '~' : ''}${formatCount(perTask.tokens)}`,
    },
    all.some(({ latencyMs }) => latencyMs > 0) && {
      heading: 'Latency',
      kind: 'detail',
      cell: ({ latencyMs }) => `${(latencyMs / 1000).toFixed(2)} s`,
    },
    hasDollars && {
      heading: 'Per 1,000 tasks',
      cell: ({ perTask }) => (perTask.usd === null ? 'unknown' : formatDollars(perTask.usd * BATCH)),
    },
  ];
}
