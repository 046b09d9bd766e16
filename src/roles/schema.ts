import { z } from 'zod';
import type { ZodTypeAny as Zod3Type } from 'zod/v3';
import { messageOf } from '../core/errors.ts';
import { type JsonObject, own } from '../core/json.ts';
import { requireOption } from './errors.ts';
import type { ZodSchema } from './types.ts';

export type Checked<T> = { value: T } | { problem: string };

/** A Zod schema as the parameters of a tool. */
export interface Shape<T> {
  parameters: JsonObject;
  /** Parses and validates JSON text. A problem is worded for the model that wrote it. */
  read(json: string): Promise<Checked<T>>;
}

/** What is needed of a schema, whichever Zod made it. */
interface Validator<T> {
  jsonSchema(wrapped: boolean): Promise<object>;
  check(value: unknown): Promise<{ success: true; data: T } | { success: false; error: { issues: Issue[] } }>;
}

type Issue = { message: string; path: PropertyKey[] };

function fromZod4<T>(schema: z.ZodType<T>): Validator<T> {
  return {
    jsonSchema: async (wrapped) =>
      z.toJSONSchema(wrapped ? z.object({ value: schema }) : schema, { io: 'input', unrepresentable: 'any' }),
    check: (value) => z.safeParseAsync(schema, value),
  };
}

function fromZod3<T>(schema: Zod3Type): Validator<T> {
  return {
    async jsonSchema(wrapped) {
      const [{ zodSchema }, { object }] = await Promise.all([
        import('@ai-sdk/provider-utils'),
        import('zod/v3'),
      ]);
      return zodSchema(wrapped ? object({ value: schema }) : schema).jsonSchema;
    },
    check: (value) => schema.safeParseAsync(value),
  };
}

/** Services take only objects as parameters, so any other schema travels under the key `value`. */
async function shapeOf<T>({ jsonSchema, check }: Validator<T>): Promise<Shape<T>> {
  const direct = await jsonSchema(false);
  const wrapped = own(direct, 'type') !== 'object';
  const { $schema: _dialect, ...parameters } = (wrapped ? await jsonSchema(true) : direct) as JsonObject;
  return {
    parameters,
    async read(json) {
      let parsed: unknown;
      try {
        parsed = JSON.parse(json);
      } catch (error) {
        return { problem: `not valid JSON (${messageOf(error)})` };
      }
      const inner = wrapped ? own(parsed, 'value') : undefined;
      const result = await check(inner === undefined ? parsed : inner);
      return result.success ? { value: result.data } : { problem: z.prettifyError(result.error) };
    },
  };
}

/** Refuses at once what is no Zod schema, and converts it when it is first needed. */
export function shapeOpener<T>(given: ZodSchema<T>, place: string): () => Promise<Shape<T>> {
  const isSchema = typeof given === 'object' && given !== null && ('_zod' in given || '_def' in given);
  requireOption(isSchema, place, 'a Zod schema');
  const validator = '_zod' in given ? fromZod4(given as z.ZodType<T>) : fromZod3<T>(given as Zod3Type);
  let shape: Promise<Shape<T>> | undefined;
  return () => {
    shape ??= shapeOf(validator);
    return shape;
  };
}
