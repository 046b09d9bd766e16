import { z } from 'zod';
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

function jsonSchemaOf(schema: z.ZodType): JsonObject {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return rest as JsonObject;
}

/** Services take only objects as parameters, so any other schema travels under the key `value`. */
export function shapeOf<T>(given: ZodSchema<T>, place: string): Shape<T> {
  requireOption(typeof given === 'object' && given !== null && '_zod' in given, place, 'a Zod 4 schema');
  const schema = given as z.ZodType<T>;
  const direct = jsonSchemaOf(schema);
  const wrapped = direct.type !== 'object';
  return {
    parameters: wrapped ? jsonSchemaOf(z.object({ value: schema })) : direct,
    async read(json) {
      let parsed: unknown;
      try {
        parsed = JSON.parse(json);
      } catch (error) {
        return { problem: `not valid JSON (${messageOf(error)})` };
      }
      const inner = wrapped ? own(parsed, 'value') : undefined;
      const result = await z.safeParseAsync(schema, inner === undefined ? parsed : inner);
      return result.success ? { value: result.data } : { problem: z.prettifyError(result.error) };
    },
  };
}
