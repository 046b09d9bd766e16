import { InputError } from '../core/errors.ts';
import { settingName } from '../core/settings.ts';
import type { NamedModel, Price } from '../model/types.ts';

/** A `provider:name`, or a model object. */
export type ModelChoice = string | NamedModel;

/** What every function that calls models accepts. */
export interface SharedOptions {
  /** The model of actions that name none. */
  model?: ModelChoice;
  /** Model objects, which protocols know by their `name`. */
  models?: readonly ModelChoice[];
  /** Dollars per million tokens, by model name. */
  prices?: Readonly<Record<string, Price>>;
  /** A ceiling on what this one call of the function newly pays. */
  budget?: { usd?: number; tokens?: number; calls?: number };
  /** The most calls in flight to each model. Defaults to 8. */
  concurrency?: number;
  /** Orders search rows and recorded samples. Defaults to 0. */
  seed?: number;
  /** The store's folder, `.espalier` by default, or `false` to keep nothing. */
  store?: string | false;
  signal?: AbortSignal;
  /** Gets a line that replaces the one before, unless that one was `lasting`. */
  onProgress?: (line: string, lasting?: boolean) => void;
  /** Gets each warning once. */
  onWarning?: (warning: string) => void;
  /** @internal Finds a model before the built-in prefixes do. */
  findModel?: (name: string) => Promise<NamedModel | undefined>;
}

/** What a certificate is asked to show. */
export interface Goal {
  /** The accuracy to exceed. */
  target: number;
  /** Defaults to 0.95. */
  confidence?: number;
  /** Under 1, the protocol may abstain, and must answer at least this share. Defaults to 1. */
  minCoverage?: number;
}

/** `name` is a setting's flag, or any other place. */
const outOfRange = (name: string, value: number, remedy: string) =>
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

export function requireBudget(budget: NonNullable<SharedOptions['budget']>): typeof budget {
  for (const [unit, limit = 0] of Object.entries(budget)) {
    if (!(limit >= 0)) throw outOfRange(`--budget-${unit}`, limit, 'Give a number of at least 0.');
  }
  return budget;
}

export function completeGoal({ target, confidence = 0.95, minCoverage = 1 }: Goal): Required<Goal> {
  return {
    target: requireShare('--target', target),
    confidence: requireShare('--confidence', confidence),
    minCoverage: requireShare('--min-coverage', minCoverage, { orOne: true }),
  };
}
