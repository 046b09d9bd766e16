import { z } from 'zod';
import { parseJson } from '../../core/json.ts';

const FLOAT = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** A finite decimal number, or `undefined`. `Number` alone would take "" and "0x10". */
export function parseFloatText(text: string): number | undefined {
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

const text = z.string();
const name = z.string().min(1);
const integer = text
  .regex(/^\+?\d+$/)
  .transform(Number)
  .pipe(z.int());
const float = text.transform(parseFloatText).pipe(z.number());
const optional = <T extends z.ZodType>(schema: T) =>
  z.preprocess((value) => (value === 'none' ? undefined : value), schema.optional()).optional();

const observation = z.enum(['improved', 'no_improvement', 'crashed', 'infra_failure']);
const reason = z.enum(['no_improvement', 'timeout', 'infra_failure']);
const outcome = z.enum([
  'accepted',
  'non_improvement',
  'disagreement',
  'stale',
  'policy_rejection',
  'infra_failure',
]);

export const annotationList = z
  .array(z.object({ category: text.regex(/\S/), task_id: text.nullish(), text: text.regex(/\S/) }))
  .min(1);

/**
 * The fields of each comment type, in the order in which they are written. An attempt's `candidate_sha`,
 * `sha_source` and `noise` are ours: other clients ignore extra fields, so a malformed one must not void the comment.
 */
export const FIELDS = {
  approval: z.object({ thesis: integer }),
  claim: z.object({ thesis: integer, node: name }),
  release: z.object({ thesis: integer, node: name, reason }),
  attempt: z.object({
    thesis: integer,
    branch: name,
    metric: float,
    baseline_metric: optional(float),
    observation,
    summary: text,
    annotations: optional(text.transform((json) => parseJson(json)).pipe(annotationList)),
    candidate_sha: text
      .regex(/^[\da-f]{40,64}$/)
      .optional()
      .catch(undefined),
    sha_source: z.literal('named').optional().catch(undefined),
    noise: float.pipe(z.number().min(0)).optional().catch(undefined),
  }),
  annotation: z.object({ thesis: integer, node: name }),
  'policy-pass': z.object({ thesis: integer, candidate_sha: name }),
  'review-claim': z.object({ thesis: integer, node: name }),
  review: z.object({
    thesis: integer,
    candidate_sha: name,
    base_sha: name,
    node: name,
    metric: float,
    baseline_metric: float,
    observation,
    env_sha: optional(name),
    timestamp: text.refine(
      (value) => z.iso.datetime({ offset: true }).safeParse(value.toUpperCase()).success,
    ),
  }),
  decision: z.object({ thesis: integer, candidate_sha: name, outcome, confirmations: integer }),
  'admin-note': z.object({
    action: z.enum(['release_claim', 'acknowledge_invalid', 'reopen_thesis']),
    target: text,
    note: text,
    related_comment_id: optional(integer),
  }),
};

export type EventType = keyof typeof FIELDS;
export type Fields<T extends EventType> = z.output<(typeof FIELDS)[T]>;
export type WireEvent = { [T in EventType]: { type: T } & Fields<T> }[EventType];
export type Observation = z.output<typeof observation>;
export type ReleaseReason = z.output<typeof reason>;
export type Outcome = z.output<typeof outcome>;

export function didNotRun(seen: Observation): seen is 'crashed' | 'infra_failure' {
  return seen === 'crashed' || seen === 'infra_failure';
}
