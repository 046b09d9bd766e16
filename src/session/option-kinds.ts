import type { ZodType, z as zod } from 'zod';
import { InputError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { settingName } from '../core/settings.ts';
import type { Domain } from '../domain/types.ts';
import { isPrice } from '../model/prices.ts';
import type { NamedModel, Price } from '../model/types.ts';
import type { Protocol } from '../protocol/types.ts';

/** One option, from which its type, its check, its flag and its MCP argument all derive. */
export interface Option<Value = unknown> {
  /** Never set. It carries the type. */
  value?: Value;
  fits(value: unknown): boolean;
  /** What fits, as it follows "Give". */
  words: string;
  /** Throws for a value that fits and is out of range. `name` is the setting as its user wrote it. */
  requireRange?(name: string, value: unknown): unknown;
  required?: boolean;
  /** A function that ignores such an option warns of it. */
  limitsSpending?: boolean;
  /** For `--help` and MCP. An option without it or `helpIfFalse` is for programs alone. */
  help?: string;
  /** Adds the flag `--no-NAME`. */
  helpIfFalse?: string;
  /** Only where the flag is not the option's name in kebab case. */
  flag?: string;
  /** What follows the flag, such as `<n>`. A switch has none. */
  takes?: string;
  /** Reads a flag's text, or throws the remedy. `earlier` is from the same flag, if it was repeated. */
  parse?(text: string, earlier: unknown): unknown;
  repeatable?: boolean;
  /** The options whose flags may not be given with this one's. */
  conflicts?: readonly string[];
  /** The first is the default. */
  choices?: readonly string[];
  /** What the command line and MCP give when the user gives nothing. */
  preset?: string | number;
  /** The fields of an object, each of which has a flag of its own. */
  parts?: OptionTable;
  /** It is handed zod, which is too slow to load at start-up. Without it, MCP takes a string. */
  schema?(z: typeof zod): ZodType;
}

export type OptionTable = Record<string, Option>;
type Details = Partial<Omit<Option, 'value'>>;

type ValueOf<Entry> = Entry extends Option<infer Value> ? Value : never;

/** What a program gives. Each option keeps the doc comment of its entry. */
export type OptionsOf<Table, Present = { required: true }> = {
  [Name in keyof Table as Table[Name] extends Present ? Name : never]: ValueOf<Table[Name]>;
} & {
  [Name in keyof Table as Table[Name] extends Present ? never : Name]?: ValueOf<Table[Name]>;
};

type AsText<Value> = string extends Value
  ? Extract<Value, string | false | undefined>
  : Value extends readonly (infer Item)[]
    ? AsText<Item>[]
    : Value;
type AllAsText<Options> = { [Name in keyof Options]: AsText<Options[Name]> };

/** What the command line and MCP give: names and paths in place of objects, and presets filled in. */
export type TextOptionsOf<Table> = AllAsText<OptionsOf<Table, { required: true } | { preset: unknown }>>;

/** A `provider:name`, or a model object. */
export type ModelChoice = string | NamedModel;

/** Makes the function that declares options of one kind. */
export const kind =
  <Value>(base: Option<Value>) =>
  <const More extends Details = object>(help?: string, more?: More) =>
    ({ ...base, help, ...more }) as Option<Value> & More;

/** `name` is a setting's flag, or any other place. */
export const outOfRange = (name: string, value: number, remedy: string) =>
  new InputError(name.startsWith('--') ? settingName(name) : name, `${value} is out of range`, remedy);

export function requireShare(flag: string, value: number, { orOne = false } = {}): number {
  if (typeof value === 'number' && value > 0 && (value < 1 || (orOne && value === 1))) return value;
  const remedy =
    value > 1 && value < 100
      ? `For ${value}%, write ${Number((value / 100).toPrecision(12))}.`
      : `Give a number above 0 and ${orOne ? 'at most' : 'below'} 1, such as 0.9.`;
  throw outOfRange(flag, value, remedy);
}

export function requireCount(flag: string, value: number): number {
  if (Number.isInteger(value) && value >= 1) return value;
  throw outOfRange(flag, value, 'Give a whole number of at least 1.');
}

function numberFrom(text: string): number {
  const value = Number(text);
  if (/^\d+(\.\d+)?%$/.test(text))
    throw new Error(`For ${text}, write ${Number(`${text.slice(0, -1)}e-2`)}.`);
  if (text.trim() === '' || !Number.isFinite(value))
    throw new Error('Give a plain number, such as 0.9 or 100.');
  return value;
}

export const has = (value: unknown, key: string, type: string) =>
  isRecord(value) && typeof value[key] === type;
const isText = (value: unknown) => typeof value === 'string';
export const isModel = (value: unknown): value is NamedModel =>
  has(value, 'name', 'string') && has(value, 'call', 'function');

const NUMBER: Option<number> = {
  fits: (value) => typeof value === 'number',
  words: 'a number',
  takes: '<n>',
  parse: numberFrom,
};
const SHARE: Option<number> = { ...NUMBER, takes: '<p>', schema: (z) => z.number().gt(0).max(1) };

export const integer = kind({ ...NUMBER, schema: (z) => z.number().int() });
export const amount = kind({ ...NUMBER, schema: (z) => z.number().min(0) });
export const count = kind({ ...NUMBER, requireRange: requireCount, schema: (z) => z.number().int().min(1) });
export const share = kind({ ...SHARE, requireRange: requireShare });
export const shareOrOne = kind({
  ...SHARE,
  requireRange: (name, value: number) => requireShare(name, value, { orOne: true }),
});

export const text = kind<string>({ fits: isText, words: 'a string', takes: '<name>' });
export const texts = kind<readonly string[]>({
  fits: (value) => Array.isArray(value) && value.every(isText),
  words: 'a list of strings',
  parse: (text, earlier: string[] = []) => [...earlier, text],
  schema: (z) => z.array(z.string()),
});
export const path = kind<string>({ fits: isText, words: 'a path', takes: '<file>' });

export const toggle = kind<boolean>({
  fits: (value) => typeof value === 'boolean',
  words: 'true or false',
  schema: (z) => z.boolean(),
});

export const model = kind<ModelChoice>({
  fits: (value) => isText(value) || isModel(value),
  words: 'a provider:name, or an object with a `name` and a `call` function',
  takes: '<model>',
});

export const models = kind<readonly ModelChoice[]>({
  fits: (value) => Array.isArray(value) && value.every(model().fits),
  words: `a list, with each model as ${model().words}`,
  takes: '<model...>',
  schema: (z) => z.array(z.string()).min(1),
});

export const protocol = kind<Protocol | string>({
  fits: (value) => (isText(value) ? !value.includes('\n') : has(value, 'root', 'object')),
  words: 'the path of a .bt file, or what parseProtocol(text) returns',
  takes: '<protocol>',
});

export const domain = kind<Domain | string>({
  fits: (value) => isText(value) || has(value, 'grade', 'function'),
  words:
    'the path of a domain file, preset:NAME, or what defineDomain(spec) or `await loadDomain(path)` returns',
  takes: '<domain>',
});

export const PRICE_EXAMPLE = 'MODEL=IN,OUT in dollars per million tokens, such as openai:my-model=0.1,0.4';

const RATES = ['input', 'output', 'cachedInput', 'cacheWrite'];

export const price = kind<Price>({
  fits: isPrice,
  words: 'dollars per million tokens',
  parse(text) {
    const rates = text.split(',').map((each) => (each.trim() ? Number(each) : -1));
    const given = Object.fromEntries(rates.map((rate, at) => [RATES[at], rate]));
    if (rates.length <= RATES.length && isPrice(given)) return given;
    throw new Error(`Write it as ${PRICE_EXAMPLE}.`);
  },
  schema(z) {
    const rate = z.number().min(0);
    return z.strictObject({
      input: rate,
      output: rate,
      cachedInput: rate.optional(),
      cacheWrite: rate.optional(),
    });
  },
});

export const callback = <Value>(): Option<Value> => ({
  fits: (value) => typeof value === 'function',
  words: 'a function',
});

export const choice = <const Choice extends string>(choices: readonly Choice[]) =>
  kind<Choice>({
    fits: (value) => choices.some((each) => each === value),
    words: `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`,
    choices,
    schema: (z) => z.enum(choices),
  });

export const orFalse = <Value>(option: Option<Value>): Option<Value | false> => ({
  ...option,
  fits: (value) => value === false || option.fits(value),
  words: `${option.words}, or false`,
});

/** Values by name. The flag is repeated, as `NAME=VALUE`; `example` shows how. */
export const byName = <Value>(each: Option<Value>, example: string) =>
  kind<Record<string, Value>>({
    fits: (value) => isRecord(value) && Object.values(value).every(each.fits),
    words: `an object, with ${each.words} under each name`,
    requireRange: (name, values: object) =>
      Object.entries(values).map(([key, value]) => each.requireRange?.(`${name} ${key}`, value)),
    repeatable: true,
    parse(text, earlier?: object) {
      const at = text.lastIndexOf('=');
      if (at <= 0) throw new Error(`Write it as ${example}.`);
      const value = text.slice(at + 1);
      return { ...earlier, [text.slice(0, at)]: each.parse ? each.parse(value, undefined) : value };
    },
    schema: (z) => z.record(z.string(), each.schema?.(z) ?? z.string()),
  });

/** An object with these fields. Their flags are `--NAME-FIELD`. */
export const group = <Parts extends OptionTable>(parts: Parts, check: Pick<Option, 'fits' | 'words'>) =>
  ({ ...check, parts }) as Option<{ [Name in keyof OptionsOf<Parts>]: OptionsOf<Parts>[Name] }> & {
    parts: Parts;
  };

/** The flag of the option at `path`, such as `budget.usd`. */
export const flagOf = (path: string, { flag }: Option) =>
  flag ?? `--${path.replace(/\.|(?=[A-Z])/g, '-').toLowerCase()}`;
