import { InputError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { isRecord } from '../core/json.ts';
import { settingName } from '../core/settings.ts';
import { suggest } from '../core/suggest.ts';
import { callback, flagOf, type Option, type OptionTable } from './option-kinds.ts';
import { OPERATIONS, SHARED } from './option-tables.ts';

/** The options of all the functions that call models, so that one object can serve several of them. */
export const ALL_OPTIONS = new Map<string, Option>([
  ...Object.values<OptionTable>(OPERATIONS).flatMap((table) => Object.entries(table)),
  ['findModel', callback()],
]);

function describe(value: unknown): string {
  if (value instanceof Promise) return 'a promise';
  if (typeof value === 'string') return `"${excerpt(value, 30)}"`;
  if (typeof value === 'function') return 'a function';
  return isRecord(value) ? 'this object' : Array.isArray(value) ? 'this list' : String(value);
}

export function checkType(name: string, { fits, words }: Option, value: unknown): void {
  if (value !== undefined && !fits(value))
    throw new InputError(name, `it cannot be ${describe(value)}`, `Give ${words}.`);
}

export function checkRanges(table: OptionTable, values: object, prefix = ''): void {
  for (const [name, value] of Object.entries(values)) {
    const [option, path] = [table[name], prefix + name];
    if (!option || value === undefined) continue;
    option.requireRange?.(settingName(flagOf(path, option), path), value);
    if (option.parts) checkRanges(option.parts, value, `${path}.`);
  }
}

export function noSuchOption(name: string): InputError {
  const known = [...ALL_OPTIONS.keys()].filter((each) => each !== 'findModel').sort();
  const remedy = /budget/i.test(name) ? `Give \`budget\` ${SHARED.budget.words}.` : suggest(name, known);
  return new InputError(name, 'there is no such option', remedy);
}

/**
 * Refuses options that a type checker would, and those out of range. Left alone, a misspelt budget would be no
 * budget, and a misspelt split would open the sealed rows. Returns a warning for each limit that is ignored.
 */
export function checkOptions(operation: keyof typeof OPERATIONS, options: object): string[] {
  const table: OptionTable = OPERATIONS[operation];
  const given = new Map(Object.entries(options ?? {}).filter(([, value]) => value !== undefined));
  for (const [name, value] of given) {
    const option = ALL_OPTIONS.get(name);
    if (!option) throw noSuchOption(name);
    checkType(name, table[name] ?? option, value);
  }
  for (const [name, { required, words }] of Object.entries(table)) {
    if (required && !given.has(name)) throw new InputError(name, 'it is missing', `Give ${words}.`);
  }
  checkRanges(table, options);
  return [...given.keys()]
    .filter((name) => !table[name] && ALL_OPTIONS.get(name)?.limitsSpending)
    .map(
      (name) =>
        `\`${name}\` does not limit \`${operation}\`, which ignores it. To limit spending, give \`budget\`.`,
    );
}
