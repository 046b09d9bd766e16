import type { MaybePromise } from '../core/json.ts';
import type { NamedModel } from '../model/types.ts';

export interface RoleContext {
  threadId: string;
  signal?: AbortSignal;
}

export interface RoleResult<Meta> {
  /** What the agent said. */
  content: string;
  meta: Meta;
}

/** The context may carry more, such as a workflow's steps. */
export type Role<Meta> = <Context extends RoleContext>(context: Context) => Promise<RoleResult<Meta>>;

/** A service that speaks Chat Completions. */
export interface LlmProvider {
  baseUrl: string;
  apiKey: string;
  model: string;
}

/** A service, a model, or a model's `provider:name`. */
export type ModelSource = LlmProvider | NamedModel | string;

/** Any `z.ZodType<T>` of Zod 4 or 3. Zod's own type would not compile against the caller's copy of Zod, if that is another. */
export type ZodSchema<T> = { _zod: { output: T } } | { _output: T; _def: object };

export interface MetaExtractConfig<T> {
  provider: ModelSource;
  schema: ZodSchema<T>;
}

export interface LlmMessage {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export type CliPromptFn = (threadId: string) => MaybePromise<string>;
export type LlmPromptFn = (threadId: string) => MaybePromise<LlmMessage[]>;

/** Laid over this process's environment. `undefined` removes a variable. */
export type SpawnEnv = Record<string, string | undefined>;

export interface ReActTool<Args = unknown> {
  name: string;
  description: string;
  schema: ZodSchema<Args>;
  /** The model is told what it returns (as JSON unless it is text), or the message of what it throws. */
  execute(args: Args, context: RoleContext): unknown;
}
