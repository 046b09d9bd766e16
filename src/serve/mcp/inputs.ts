import { z } from 'zod';
import {
  type Option,
  type OptionTable,
  path,
  type TextOptionsOf,
  toggle,
} from '../../session/option-kinds.ts';
import { EVALUATE, GROW, PROTOCOL, RUN, SHARED } from '../../session/option-tables.ts';

export const NEEDS_BUDGET = 'Give a budget with usd, tokens or calls, such as {"usd": 1}.';

/** The store is chosen by whoever starts the server. The eval tool writes no file, and the grow tool offers no proposer. */
const WITHHELD = ['store', 'export', 'proposer'];

function argumentFor({ help, helpIfFalse, parts, schema, preset, required }: Option): z.ZodType | undefined {
  if (!help && !helpIfFalse && !parts) return undefined;
  const value = parts ? z.strictObject(shapeOf(parts)) : (schema?.(z) ?? z.string());
  const argument = preset !== undefined ? value.default(preset) : required ? value : value.optional();
  return argument.describe([help, helpIfFalse && `false: ${helpIfFalse}`].filter(Boolean).join('; '));
}

function shapeOf(table: OptionTable): Record<string, z.ZodType> {
  const entries = Object.entries(table).flatMap(([name, option]) => {
    const argument = argumentFor(option);
    return argument && !WITHHELD.includes(name) ? [[name, argument]] : [];
  });
  return Object.fromEntries(entries);
}

/** A tool's arguments: one for each option that has help. */
function inputOf<Table extends OptionTable>(table: Table, replaced: Record<string, z.ZodType> = {}) {
  const input: z.ZodType = z.strictObject({ ...shapeOf(table), ...replaced });
  return input as z.ZodType<TextOptionsOf<Table>>;
}

/** A program may spend without a limit. A model that calls these tools may not. */
const budget = z
  .strictObject(shapeOf(SHARED.budget.parts), {
    error: ({ input }) => (input === undefined ? NEEDS_BUDGET : undefined),
  })
  .refine((limits) => Object.keys(limits).length > 0, NEEDS_BUDGET)
  .describe(
    'The most that this call may newly spend: at least one of usd, tokens and calls. Stored draws are free.',
  );

export const CheckInput = inputOf({
  file: path('a .bt file, a domain file, or preset:NAME', { required: true }),
  domain: path('with a protocol: also check that it fits this domain file, or preset:NAME'),
  library: PROTOCOL.library,
});

export const EvalInput = inputOf(EVALUATE, { budget });

export const RunInput = inputOf(
  {
    ...RUN,
    out: path(
      'a new file to write every answer to: JSON Lines, or beside its row in a .csv or .xlsx; give it for many rows',
    ),
  },
  { budget },
);

export const GrowInput = inputOf(
  { ...GROW, dryRun: toggle('say what the search may cost, and call no model; it needs no budget') },
  { budget: budget.optional().describe(`Required unless dryRun. ${budget.description}`) },
);
