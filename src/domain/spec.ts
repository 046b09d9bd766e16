import { z } from 'zod';
import { isRecord, type Json, type JsonObject, type MaybePromise } from '../core/json.ts';
import type { Answer, Instance, Verdict } from './types.ts';

/** Declared as methods, so that a user's function may give its parameters narrower types. */
export interface UserFunctions<Row = Instance, Settings = JsonObject> {
  /** `output` is the answer's JSON, or else its text. */
  verify(output: Json, instance: Row, answer: Answer): MaybePromise<boolean | Verdict>;
  generate(seed: number, parameters: Settings): object;
  critique(verdict: Verdict, instance: Row): string | undefined;
  slice(instance: Row): string;
  normalize(text: string): unknown;
  start(parameters: Settings): object;
  next(state: Row, output: Json, answer: Answer): object | null;
  length(start: Row): number | undefined;
}

/** Functions that a specification may name. Any will do; parameters without a type get those of a rule's. */
export type EscapeHatches = Record<string, UserFunctions['verify'] | CallableFunction>;

const callable = <Role extends keyof UserFunctions>() =>
  z.custom<UserFunctions[Role]>((value) => typeof value === 'function', 'a function');
const name = z.string().min(1);
const json = z.custom<Json>((value) => value !== undefined, 'a value');
const jsonObject = z.custom<JsonObject>(isRecord, 'a map of keys and values');

const common = {
  field: name.optional(),
  code: name.optional(),
  message: z.string().optional(),
  runtime: z.boolean().optional(),
};

const rule = <const Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), ...common, ...shape });

const leafRules = [
  rule('json_parse', {}),
  rule('is_object', {}),
  rule('is_array', {}),
  rule('is_string', {}),
  rule('required_fields', { fields: z.array(name) }),
  rule('integer_range', { min: z.number().optional(), max: z.number().optional() }),
  rule('one_of', { values: z.array(json).min(1) }),
  rule('regex', { pattern: name, flags: z.string().optional() }),
  rule('json_schema', { schema: jsonObject }),
  rule('predicate', { predicate: name }),
  rule('equals', { value: json.optional(), fieldRef: name.optional() }),
  rule('number', {
    value: z.number().optional(),
    fieldRef: name.optional(),
    tolerance: z.number().min(0).optional(),
  }),
  rule('fields', {
    fieldRef: name.optional(),
    fields: z.union([z.array(name).min(1), z.record(z.string(), name)]).optional(),
    anyOrder: z.union([z.boolean(), z.array(name)]).optional(),
  }),
  rule('function', { name }),
  rule('code_exec', {
    codeField: name.optional(),
    entry: name.optional(),
    entryRef: name.optional(),
    tests: z.array(z.strictObject({ input: json, expected: json })).optional(),
    testsRef: name.optional(),
    script: name.optional(),
    scriptRef: name.optional(),
    timeoutMs: z.int().min(1).optional(),
  }),
  rule('agrees', { model: name, fieldRef: name.optional() }),
  rule('judge', { model: name, criterion: name, maxTokens: z.int().min(1).optional() }),
] as const;

type LeafRule = z.infer<(typeof leafRules)[number]>;
export type RuleSpec =
  LeafRule | ({ type: 'array_entry'; rules: RuleSpec[] } & Pick<LeafRule, keyof typeof common>);
export type RuleOf<Type extends RuleSpec['type']> = Extract<RuleSpec, { type: Type }>;

const anyRule: z.ZodType<RuleSpec> = z.discriminatedUnion('type', [
  ...leafRules,
  rule('array_entry', { rules: z.array(z.lazy(() => anyRule)) }),
]);

const normalizeStep = z.union([
  z.enum(['exact', 'trim', 'lowercase', 'text', 'number', 'set', 'json', 'python', 'math']),
  z.strictObject({ extract: name }),
  callable<'normalize'>(),
]);
export type NormalizeStep = z.infer<typeof normalizeStep>;

export const domainSchema = z.strictObject({
  name: name.optional(),
  description: z.string().optional(),
  type: name.optional(),
  capabilityRequirements: z.array(z.unknown()).optional(),
  system: name.optional(),
  turns: z
    .union([name, z.array(z.strictObject({ role: z.enum(['user', 'assistant']), content: name }))])
    .optional(),
  taskTemplate: name.optional(),
  visible: z.array(name).optional(),
  dataset: z
    .strictObject({
      path: name.optional(),
      encoding: name.optional(),
      rows: z.array(jsonObject).optional(),
      repeats: z.enum(['distinct', 'traffic']).optional(),
      group: name.optional(),
      time: name.optional(),
      labels: z.union([name, z.array(name)]).optional(),
    })
    .optional(),
  instanceGenerator: z
    .union([
      z.strictObject({ type: name.optional(), name: name.optional(), parameters: jsonObject.optional() }),
      callable<'generate'>(),
    ])
    .optional(),
  verifier: z
    .union([
      z.strictObject({ type: z.literal('composite').optional(), rules: z.array(anyRule) }),
      callable<'verify'>(),
    ])
    .optional(),
  critic: z
    .union([z.strictObject({ onFailure: z.record(z.string(), z.string()) }), callable<'critique'>()])
    .optional(),
  slices: z.union([z.record(z.string(), z.union([name, z.boolean()])), callable<'slice'>()]).optional(),
  normalize: z.union([normalizeStep, z.array(normalizeStep).min(1)]).optional(),
  maxTokens: z.int().min(1).optional(),
  solutionRef: name.optional(),
  chain: z
    .strictObject({
      start: z.union([name, callable<'start'>()]),
      next: z.union([name, callable<'next'>()]),
      length: z.union([name, callable<'length'>()]).optional(),
    })
    .optional(),
});

export type ValidSpec = z.infer<typeof domainSchema>;

/** Also takes read-only arrays, as `as const` makes them. */
type Frozen<T> = T extends CallableFunction
  ? T
  : T extends (infer Item)[]
    ? readonly Frozen<Item>[]
    : T extends object
      ? { [Key in keyof T]: Frozen<T[Key]> }
      : T;

type Data<Key extends keyof ValidSpec> = Frozen<Exclude<ValidSpec[Key], CallableFunction>>;

/**
 * A specification as a program writes it. `Row` and `Settings` are what its functions take an instance and their
 * `parameters` to be. Rows are any objects, since an interface is no `JsonObject`; they are checked when read.
 */
export interface DomainSpec<Row = Instance, Settings = JsonObject>
  extends Frozen<
    Omit<ValidSpec, 'dataset' | 'instanceGenerator' | 'verifier' | 'critic' | 'slices' | 'chain'>
  > {
  dataset?: Omit<NonNullable<ValidSpec['dataset']>, 'rows'> & { rows?: readonly object[] };
  instanceGenerator?: Data<'instanceGenerator'> | UserFunctions<Row, Settings>['generate'];
  verifier?: Data<'verifier'> | UserFunctions<Row>['verify'];
  critic?: Data<'critic'> | UserFunctions<Row>['critique'];
  slices?: Data<'slices'> | UserFunctions<Row>['slice'];
  chain?: {
    start: string | UserFunctions<Row, Settings>['start'];
    next: string | UserFunctions<Row>['next'];
    length?: string | UserFunctions<Row>['length'];
  };
}

export function rulesOf(spec: ValidSpec): RuleSpec[] {
  return typeof spec.verifier === 'object' ? spec.verifier.rules : [];
}
