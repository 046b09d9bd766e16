import type { Json } from '../core/json.ts';
import { dateOf } from './answer/dates.ts';

/** A time of day at the end of a text, with its zone. */
const CLOCK =
  /(?:t|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(am|pm)? ?(?:z|utc|gmt)?(?: ?([+-])(\d\d):?(\d\d)?)?$/;
const EITHER_ORDER = /^(\d\d?)[-/](\d\d?)[-/](\d\d|\d{4})$/;
const MINUTE_MS = 60_000;

export type DateOrder = 'day first' | 'month first';

function partsOf(value: Json): { day: string; clockMs: number } {
  const text = String(value).trim().toLowerCase();
  const clock = CLOCK.exec(text);
  if (!clock) return { day: text, clockMs: 0 };
  const [, hour, minute, second = '0', half, sign = '+', zoneHours = 0, zoneMinutes = 0] = clock;
  const hours = half ? (Number(hour) % 12) + (half === 'pm' ? 12 : 0) : Number(hour);
  const zone = Number(`${sign}1`) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const minutes = hours * 60 + Number(minute) - zone;
  return {
    day: text.slice(0, clock.index),
    clockMs: minutes * MINUTE_MS + Number(second.replace(',', '.')) * 1000,
  };
}

/** The orders in which every date like `03/05/2024` among these values can be read. */
export function ordersOf(values: readonly Json[]): DateOrder[] {
  const dates = values.flatMap((value) =>
    [EITHER_ORDER.exec(partsOf(value).day)].filter((found) => found !== null),
  );
  if (dates.length === 0) return ['day first'];
  const canBeMonth = (part: number) => dates.every((date) => Number(date[part]) <= 12);
  return [
    ...(canBeMonth(2) ? ['day first' as const] : []),
    ...(canBeMonth(1) ? ['month first' as const] : []),
  ];
}

/** A number that puts a value in order of time: the value itself, if it is a number, or else its milliseconds. */
export function timeOf(value: Json, order: DateOrder): number | undefined {
  if (typeof value !== 'string') return typeof value === 'number' ? value : undefined;
  if (/^\s*-?\d+(\.\d+)?\s*$/.test(value)) return Number(value);
  const { day, clockMs } = partsOf(value);
  const spelt = day
    .replace(EITHER_ORDER, (_, first, second, year) =>
      [year.padStart(4, '20'), ...(order === 'day first' ? [second, first] : [first, second])].join('-'),
    )
    .replace(/^\d{4}-\d\d$/, '$&-01');
  const date = dateOf(spelt);
  return date === undefined ? undefined : Date.parse(date) + clockMs;
}
