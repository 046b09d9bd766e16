import { z } from 'zod';

const share = (meaning: string) => z.number().gt(0).max(1).describe(meaning);
const count = (meaning: string) => z.number().int().min(1).describe(meaning);
const amount = z.number().min(0);

const protocol = z.string().describe('The path of a .bt file.');
const domain = z.string().describe('The path of a domain file, or preset:NAME.');
const model = z.string().optional().describe('provider:name, for actions that name no model.');
const library = z
  .string()
  .optional()
  .describe('The path of lessons from `espalier learn`, for a protocol that asks for them and carries none.');

export const NEEDS_BUDGET = 'Give a budget with usd, tokens or calls, such as {"usd": 1}.';

const budget = z
  .strictObject(
    { usd: amount.optional(), tokens: amount.optional(), calls: amount.optional() },
    { error: ({ input }) => (input === undefined ? NEEDS_BUDGET : undefined) },
  )
  .refine((limits) => Object.keys(limits).length > 0, NEEDS_BUDGET)
  .describe(
    'The most that this call may newly spend: at least one of usd, tokens and calls. Stored draws are free.',
  );

const spending = {
  budget,
  prices: z
    .record(z.string(), z.strictObject({ input: amount, output: amount }))
    .optional()
    .describe('Dollars per million tokens, by model name, for models whose price is not known.'),
  concurrency: count('Calls in flight to each model. Default 8.').optional(),
  seed: z.number().int().optional().describe('Orders search rows and recorded samples. Default 0.'),
};

const measuring = {
  confidence: share('Of the lower bound. Default 0.95.').optional(),
  minCoverage: share('Under 1, the protocol may abstain. Default 1.').optional(),
  sealed: share('The share of rows kept for the certificate. Default 0.5.').optional(),
  instances: count('Measure on at most this many rows, or generate this many.').optional(),
};

export const CheckInput = z.strictObject({
  file: z.string().describe('The path of a .bt file or a domain file, or preset:NAME.'),
  domain: domain.optional().describe('With a protocol: also check that it fits this domain.'),
  library,
});

export const EvalInput = z.strictObject({
  protocol,
  domain,
  model,
  library,
  split: z
    .enum(['search', 'sealed', 'all'])
    .optional()
    .describe('Default search. Any other opens the sealed rows, which weakens every later certificate.'),
  ...measuring,
  ...spending,
});

export const RunInput = z.strictObject({
  protocol,
  domain,
  model,
  library,
  input: z
    .union([z.array(z.record(z.string(), z.unknown())), z.string()])
    .describe("Rows with the domain's visible fields, or the path of a data file of them."),
  out: z
    .string()
    .optional()
    .describe('A new file to write every answer to, as JSON Lines. Give it for many rows.'),
  ...spending,
});

export const GrowInput = z.strictObject({
  domain,
  models: z.array(z.string()).min(1).describe('provider:name of each model that protocols may use.'),
  target: share('The accuracy to certify, such as 0.9.'),
  baseline: protocol.optional().describe('The path of a protocol to beat.'),
  library: library.describe('The path of lessons from `espalier learn`, to try in prompts.'),
  maxCallsPerTask: count('The most calls that one answer may take. Default 32.').optional(),
  chain: z
    .strictObject({
      steps: count('Its length.'),
      target: share('The projected chance that every step is right.'),
    })
    .optional()
    .describe('For a domain that is a chain.'),
  out: z
    .string()
    .default('espalier-out')
    .describe('The folder for the protocol, certificate, front and report.'),
  certify: z.boolean().optional().describe('false searches only, and leaves the sealed rows shut.'),
  dryRun: z
    .boolean()
    .optional()
    .describe('Say what the search may cost, and call no model. It needs no budget.'),
  ...measuring,
  ...spending,
  budget: budget.optional().describe(`Required unless dryRun. ${budget.description}`),
});
