import type { Domain } from '../domain/types.ts';
import type { SplitOptions } from '../measure/split.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Goal, ModelChoice, SharedOptions } from '../session/options.ts';

export interface GrowOptions extends Omit<SharedOptions, 'model'>, SplitOptions, Goal {
  /** A domain, the path of its file, or `preset:NAME`. */
  domain: Domain | string;
  /** The models that protocols may use. The first also binds baseline actions that name none. */
  models: readonly ModelChoice[];
  /** Model objects that only a judge rule or the baseline names. No other protocol uses them. */
  extraModels?: readonly ModelChoice[];
  /** A protocol, or its path, to beat. It takes part in the search, and is shown beside the winner. */
  baseline?: Protocol | string;
  /** A model that writes instructions and trees from failures on training rows. No protocol calls it. */
  proposer?: ModelChoice;
  /** The path of a library from `learn`. Its lessons are tried in prompts, and its rows score nothing. */
  library?: string;
  /** The most model calls that one answer may take. */
  maxCallsPerTask?: number;
  /** The folder to write the protocol, its certificate and the front to. Without one, no file is written. */
  out?: string;
  /** `false` searches only, and leaves the sealed rows shut. */
  certify?: boolean;
  /** For a chain: choose the vote margin so that all of `steps` are projected right with probability `target`. */
  chain?: { steps: number; target: number };
}
