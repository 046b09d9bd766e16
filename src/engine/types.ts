import type { Cost } from '../core/cost.ts';
import type { Json, MaybePromise } from '../core/json.ts';
import type { Answer, DomainView, Fields } from '../domain/types.ts';
import type { Embedder } from '../model/embed/types.ts';
import type { NamedModel } from '../model/types.ts';
import type { CarriedStudent } from '../protocol/types.ts';
import type { Prediction } from '../student/predict.ts';

/** One thing to answer. It holds no answer key, so no protocol can read one. */
export interface Task {
  /** Identifies the instance in stored draws. */
  key: string;
  id?: string;
  fields: Fields;
}

/** A function that an action's `tool` line calls. It gets the symbols by name, without their `@`. */
export type HostTool = (call: {
  symbols: Record<string, Json>;
  fields: Fields;
  signal: AbortSignal | undefined;
}) => MaybePromise<Json | undefined>;

/** All that a protocol can reach. */
export interface Environment {
  domain: DomainView;
  /** The model of that name, or the default one. Throws `InputError` if there is none. */
  model(name: string | undefined): NamedModel;
  embedder?(name: string): Promise<Embedder>;
  /** For a student that a search has just fitted: by row key, the answer of a fit that left that row out. */
  outOfFold?: WeakMap<CarriedStudent, ReadonlyMap<string, Prediction>>;
  tools?: ReadonlyMap<string, HostTool>;
  /** Whether to record every step. */
  trace?: boolean;
  /** Whether answers and steps get OpenTelemetry spans. */
  spans?: boolean;
  /** Told why each time that a `fallback` moves on. Never set it where answers are scored: without it, none does. */
  onFallback?(reason: string): void;
}

/** What one node did. A trace lists steps in tree order, each before those below it. */
export interface Step {
  /** The node's index in `nodesOf(root)`. */
  node: number;
  label: string;
  depth: number;
  status: 'success' | 'failure' | 'abstained' | 'fault';
  /** Why it failed, or how a vote stood. */
  note?: string;
  model?: string;
  draw?: number;
  tokens?: number;
  /** What the model wrote. */
  reply?: string;
  /** The cleaned answer of an action, or the winner of a vote. */
  answer?: string;
}

export type Outcome =
  'answered' | 'abstained' | 'malformed' | 'truncated' | 'provider_error' | 'verifier_error';

export interface Result {
  outcome: Outcome;
  /** Present when the outcome is `answered`, and for a `malformed` answer that reached the end. */
  answer?: Answer;
  /** Why there is no answer. */
  reason?: string;
  /** What the answer costs in production, whether or not its draws were stored. */
  cost: Cost;
  /** The part of `cost.tokens` that was output. */
  outputTokens: number;
  /** Model time along the slowest path, as it was when the draws were made. */
  ms: number;
  /** The model that gave the answer, or `student`. */
  by?: string;
  /** The last confidence that an action measured. */
  confidence?: number;
  /** Why a `fallback` first moved on, if one did. */
  fallback?: string;
  /** Empty unless the environment asks for a trace. */
  steps: Step[];
}

export interface RunOptions {
  signal?: AbortSignal;
  /** First values that replace the declared ones, by name without the `@`. */
  symbols?: Record<string, Json>;
}

/**
 * A compiled protocol. A fault of one call or rule is an outcome. A stop (budget, quota, outage), bad
 * configuration or an abort rejects.
 */
export type Program = (task: Task, options?: RunOptions) => Promise<Result>;
