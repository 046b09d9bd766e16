const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);

const YEAR_FIRST =
  /^(?<year>\d{4})[-/.年] ?(?<month>\d\d?)[-/.月] ?(?<day>\d\d?)日?(?:[t ]00:00(?::00(?:\.0+)?)?z?)?$/;
const DAY_FIRST = /^(?<day>\d\d?)(?:st|nd|rd|th|\.)?(?: of)?[ -](?<month>[a-z]{3,9})\.?,?[ -](?<year>\d{4})$/;
const MONTH_FIRST = /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/;
/** With full stops the day always comes first. */
const DOTTED = /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})$/;
const EITHER_ORDER = /^(\d\d?)[-/](\d\d?)[-/](\d{4})$/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;

function isoDate(year: string, month: string, day: string): string | undefined {
  const index = /\d/.test(month) ? Number(month) - 1 : MONTHS.findIndex((name) => name.startsWith(month));
  const date = new Date(Date.UTC(Number(year), index, Number(day)));
  return date.getUTCMonth() === index ? date.toISOString().slice(0, 10) : undefined;
}

/** The day that a whole text names, as `2024-03-05`. `03/05/2024` may be two days, and so names none. */
export function dateOf(given: string): string | undefined {
  const text = given.trim().toLowerCase().replace(WEEKDAY, '');
  for (const form of [YEAR_FIRST, DAY_FIRST, MONTH_FIRST, DOTTED]) {
    const { year, month = '', day = '' } = form.exec(text)?.groups ?? {};
    if (year) return isoDate(year, month, day);
  }
  const [, first = '', second = '', year] = EITHER_ORDER.exec(text) ?? [];
  if (!year) return undefined;
  const [one, other] = [isoDate(year, first, second), isoDate(year, second, first)];
  return one && other && one !== other ? undefined : (one ?? other);
}
