import { InputError } from '../../core/errors.ts';
import type { MaybePromise } from '../../core/json.ts';
import { checkRanges, checkType, noSuchOption } from '../../session/check-options.ts';
import { GROW } from '../../session/option-tables.ts';
import {
  type GrowOptions,
  type ModelChoice,
  requireCount,
  type SharedOptions,
} from '../../session/options.ts';
import { budgetNamesIn } from '../budget.ts';
import { type Adapter, isAdapter } from '../frames/frame.ts';
import type { Access, Responder } from '../models.ts';
import { summarizePackageInventory } from './inventory.ts';
import { completeProfile } from './profile.ts';
import type { NurseryToolOptions } from './tool.ts';

type SearchOptions = Pick<
  GrowOptions,
  'student' | 'embedder' | 'recall' | 'precision' | 'within' | 'latencyP95'
>;

/** Gets `{ role, apiKey, model }`, and all of `adapterConfig`. */
type ResponderFactory = (config: Record<string, unknown>) => MaybePromise<Responder>;

export interface NurseryGrowOptions
  extends Omit<NurseryToolOptions, 'solver' | 'initialOutputs'>,
    Access,
    Pick<SharedOptions, 'budget' | 'prices' | 'concurrency' | 'seed' | 'store'>,
    SearchOptions {
  /** The model that protocols run on: `provider:name`, a model object, or with `apiKey` a bare name. */
  model?: ModelChoice;
  /** The most rows, sealed ones included; or how many a generator makes. */
  instances?: number;
  /** The accuracy beyond which a dearer protocol is not worth racing. Defaults to 0.95. */
  target?: number;
  /** Defaults to 8. */
  maxIterations?: number;
  /** Another name for `maxIterations`. */
  maxImprovements?: number;
  /** How many rounds in a row may bring nothing. Defaults to 3. */
  patience?: number;
  /** Writes each step to the standard error stream. */
  debug?: boolean;
  /** The model that writes protocols. It, `agentFactory` or `createAdapter` turns on harness mode. */
  agentAdapter?: Responder;
  agentFactory?: ResponderFactory;
  /** The model that protocols run on, in place of `model`. */
  evaluatorAdapter?: Responder;
  evaluatorFactory?: ResponderFactory;
  /** Makes whichever of the two was not given. */
  createAdapter?: ResponderFactory;
  /** A tool that is asked before each promotion, and stops it with `{ accepted: false }`. */
  quorumAdapter?: Adapter;
  /** A tool that is asked about each valid proposal, and refuses it with `{ flagged: true, reason }`. */
  redflagAdapter?: Adapter;
  /** The harness's own tree. Defaults to `NURSERY_GROW_SPEC`. */
  spec?: string;
}

export function checkBudgetNames(options: NurseryGrowOptions): void {
  const name = budgetNamesIn(options).find((each) => each !== 'budget');
  if (name) throw noSuchOption(name);
}

export function refuseCallBudget(args: object): void {
  const [name] = budgetNamesIn(args);
  if (name)
    throw new InputError(name, 'a call cannot set a budget', 'Give `budget` to `createNurseryGrowTool`.');
}

/** Throws `InputError` for what would otherwise fail only after calls were paid for. */
export function checkOptions(options: NurseryGrowOptions): void {
  if (options.instances !== undefined) requireCount('instances', options.instances);
  if (typeof (options.initialSpec ?? '') !== 'string') {
    throw new InputError(
      'initialSpec',
      'this is no text',
      "Give a protocol's text, as `printProtocol` does.",
    );
  }
  for (const name of ['quorumAdapter', 'redflagAdapter'] as const) {
    if (!options[name] || isAdapter(options[name])) continue;
    throw new InputError(name, 'this is no tool', 'Give a duplex `{ source, sink }`.');
  }
  completeProfile(options.scoringProfile);
  summarizePackageInventory(options.packageInventory);
}

/** The options that go to the search unchanged. Throws `InputError` where `grow` would. */
export function searchOptionsIn(options: NurseryGrowOptions): SearchOptions {
  const { student, embedder, recall, precision, within, latencyP95 } = options;
  const search = { student, embedder, recall, precision, within, latencyP95 };
  for (const name of Object.keys(search) as (keyof SearchOptions)[])
    checkType(name, GROW[name], search[name]);
  checkRanges(GROW, search);
  if (within !== undefined && !options.initialSpec)
    throw new InputError('within', 'there is nothing to compare with', 'Give `initialSpec`.');
  return search;
}
