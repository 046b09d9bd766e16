import type { MaybePromise } from '../../core/json.ts';
import type { ModelChoice, SharedOptions } from '../../measure/options.ts';
import type { Model, NamedModel } from '../../model/types.ts';
import type { Adapter } from '../frames/frame.ts';
import type { Access } from '../frames/keyed-model.ts';
import type { NurseryToolOptions } from './tool.ts';

/** An adapter duplex, a model function or a model object. */
export type Responder = Adapter | Model | NamedModel;

/** Gets `{ role, apiKey, model }`, and all of `adapterConfig`. */
type ResponderFactory = (config: Record<string, unknown>) => MaybePromise<Responder>;

export interface NurseryGrowOptions
  extends NurseryToolOptions,
    Access,
    Pick<SharedOptions, 'budget' | 'prices' | 'concurrency' | 'seed' | 'store'> {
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
