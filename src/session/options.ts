import type { NamedModel } from '../model/types.ts';
import { type OptionsOf, outOfRange, requireShare } from './option-kinds.ts';
import type * as tables from './option-tables.ts';

export { type ModelChoice, requireCount, requireShare } from './option-kinds.ts';

interface InternalOptions {
  /** @internal Finds a model before the built-in prefixes do. */
  findModel?: (name: string) => Promise<NamedModel | undefined>;
}

export interface SharedOptions
  extends OptionsOf<typeof tables.SHARED & typeof tables.MODELS>,
    InternalOptions {}
export interface SplitOptions extends OptionsOf<typeof tables.SPLIT> {}
/** What a certificate is asked to show. */
export interface Goal extends OptionsOf<typeof tables.GOAL> {}

/** A goal with its defaults filled in. A `target` of 0 claims nothing of accuracy; other claims are absent unless asked for. */
export interface FullGoal extends Required<Goal>, OptionsOf<typeof tables.CLAIMS> {}

export interface ProtocolOptions extends OptionsOf<typeof tables.PROTOCOL>, SplitOptions {}
export interface GrowOptions extends OptionsOf<typeof tables.GROW>, InternalOptions {}
export interface EvaluateOptions extends OptionsOf<typeof tables.EVALUATE>, InternalOptions {}
export interface CertifyOptions extends OptionsOf<typeof tables.CERTIFY>, InternalOptions {}
export interface RunOptions extends OptionsOf<typeof tables.RUN>, SplitOptions, InternalOptions {}
export interface ChainOptions extends OptionsOf<typeof tables.RUN_CHAIN>, SplitOptions, InternalOptions {}
export interface LearnOptions extends OptionsOf<typeof tables.LEARN>, InternalOptions {}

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
