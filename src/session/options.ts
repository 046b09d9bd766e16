import { InputError } from '../core/errors.ts';
import { isRecord } from '../core/json.ts';
import { setting, settingName } from '../core/settings.ts';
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
export interface OpenOptions extends OptionsOf<typeof tables.OPEN>, InternalOptions {}
export interface LabelOptions extends OptionsOf<typeof tables.LABEL> {}
export interface LearnOptions extends OptionsOf<typeof tables.LEARN>, InternalOptions {}

export function requireBudget(budget: NonNullable<SharedOptions['budget']>): typeof budget {
  for (const [unit, limit = 0] of Object.entries(budget)) {
    if (!(limit >= 0)) throw outOfRange(`--budget-${unit}`, limit, 'Give a number of at least 0.');
  }
  return budget;
}

type Claimed = OptionsOf<typeof tables.CLAIMS> & { baseline?: unknown };

/** The claims beside accuracy that some options ask for. It has no member for the others, since looks are filed by it. */
export function claimedIn({ recall, precision, within, latencyP95, baseline }: Claimed): Claimed {
  if (within !== undefined && baseline === undefined) {
    throw new InputError(
      `${settingName('--within')} ${within}`,
      'there is nothing to compare with',
      `Give ${setting('--baseline')} the protocol that you run today.`,
    );
  }
  const isGiven = (value: unknown) => (isRecord(value) ? Object.keys(value).length > 0 : value !== undefined);
  const claimed = Object.entries({ recall, precision, within, latencyP95 });
  return Object.fromEntries(claimed.filter(([, value]) => isGiven(value)));
}

export function completeGoal(options: Goal & Claimed): FullGoal {
  const { target, confidence = 0.95, minCoverage = 1 } = options;
  const claimed = claimedIn(options);
  if (target === undefined && Object.keys(claimed).length === 0) {
    const others = ['--recall', '--precision', '--within'].map((flag) => setting(flag)).join(', ');
    const remedy = `Give a number, such as 0.9, or else claim ${others} or ${setting('--latency-p95')}.`;
    throw new InputError(settingName('--target'), 'it is missing', remedy);
  }
  return {
    target: target === undefined ? 0 : requireShare('--target', target),
    confidence: requireShare('--confidence', confidence),
    minCoverage: requireShare('--min-coverage', minCoverage, { orOne: true }),
    ...claimed,
  };
}
