import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import { defaultCap } from '../engine/requests.ts';
import { Bench } from '../measure/bench.ts';
import { domainFrom, examplesFrom, protocolFrom, withExamples } from '../measure/inputs.ts';
import { requireEnoughRows, sealedRowsNeeded } from '../measure/ladder.ts';
import { completeGoal, type Goal, requireCount, requireShare } from '../measure/options.ts';
import { nameOf, type Session } from '../measure/session.ts';
import { duplicatesWarning, type Row, splitDomain, unseenBy } from '../measure/split.ts';
import { worstUsage } from '../model/tokens.ts';
import type { NamedModel } from '../model/types.ts';
import { worstCaseCalls } from '../protocol/bounds.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Experience } from './build.ts';
import type { GrowOptions } from './options.ts';
import { mostAdded, widened } from './proposer/limits.ts';

const DEFAULT_MAX_CALLS = 32;
const FEWEST_SEARCH_ROWS = 4;
/** Paid search rows stop at this many, or at enough to expect 40 errors at the target if that is more. */
const AMPLE_SEARCH_ROWS = 400;
const AMPLE_ERRORS = 40;
/** The first batch of every race. */
export const FIRST_BATCH = 16;
/** The most that the pilot and the edits of one search draw from one model for one row, beyond its protocols' own calls. */
const SEARCH_DRAWS_PER_ROW = 96;
/** The most examples in one prompt. */
export const MOST_EXAMPLES = 16;

/** All that is settled before anything is spent. It holds the sealed rows, which `Search` is never given. */
export interface Plan {
  bench: Bench;
  goal: Required<Goal>;
  models: NamedModel[];
  baseline: Protocol | undefined;
  proposer: NamedModel | undefined;
  maxCalls: number;
  /** The rows that score candidates, in the order in which races take them. */
  scoring: Row[];
  training: Row[];
  sealed: Row[];
  sealedShare: number;
  experience: Experience;
}

function checkChain({ chain }: GrowOptions): void {
  if (!chain) return;
  requireCount('--steps', chain.steps);
  requireShare('--chain-target', chain.target);
}

export async function makePlan(session: Session, options: GrowOptions): Promise<Plan> {
  const goal = completeGoal(options);
  const maxCalls = requireCount('--max-calls-per-task', options.maxCallsPerTask ?? DEFAULT_MAX_CALLS);
  checkChain(options);
  if (!options.models?.length)
    throw new InputError('--model', 'no model was given', 'Name one, such as openai:gpt-4.1-nano.');
  const domain = await domainFrom(options.domain);
  const instances =
    options.instances ?? (domain.generated ? Math.max(600, 8 * sealedRowsNeeded(goal)) : undefined);
  const splitOptions = { sealed: options.sealed, instances };
  const baseline =
    options.baseline === undefined
      ? undefined
      : await withExamples(protocolFrom(options.baseline), domain, splitOptions);
  const split = await splitDomain(domain, splitOptions);
  const warning = duplicatesWarning(split);
  if (warning) session.warn(warning);
  const unseen = (rows: Row[]) => unseenBy(baseline ? [baseline] : [], rows);
  const sealed = unseen(split.sealed);
  if (options.certify !== false) requireEnoughRows(goal, sealed.length, split.sealedShare);

  const bench = new Bench(domain, session);
  await session.load([...options.models, ...(options.proposer === undefined ? [] : [options.proposer])]);
  const proposer = options.proposer === undefined ? undefined : session.model(nameOf(options.proposer));
  if (proposer?.ignoresPrompt)
    throw new InputError('--proposer', `${proposer.name} replays recorded samples`, 'Name a live model.');
  await bench.prepare(baseline ? [baseline] : []);
  const models = [...new Set(options.models.map(nameOf))].map((name) => session.model(name));
  const editsPrompts = models.some(({ ignoresPrompt }) => !ignoresPrompt);
  const reserved = new Set(editsPrompts ? split.training : []);
  const scorable = unseen(split.search).filter((row) => !reserved.has(row));
  if (scorable.length < FEWEST_SEARCH_ROWS) {
    throw new InputError(
      '--sealed',
      `it leaves ${scorable.length} rows to search on`,
      'Add rows, or seal a smaller share.',
    );
  }
  const ample = editsPrompts
    ? Math.max(AMPLE_SEARCH_ROWS, Math.ceil(AMPLE_ERRORS / (1 - goal.target)))
    : scorable.length;
  const training = [...reserved, ...scorable.slice(ample)];
  const scoring = shuffled(seededRandom('race', session.seed), scorable.slice(0, ample));
  const experience = { examples: examplesFrom(domain, training), lessons: [] };
  return {
    bench,
    goal,
    models,
    baseline,
    proposer,
    maxCalls,
    scoring,
    training,
    sealed,
    sealedShare: split.sealedShare,
    experience,
  };
}

export interface Estimate {
  rows: { search: number; training: number; sealed: number };
  /** With an empty store. Stored draws make it less. */
  least: Cost;
  /** A ceiling: every edit survives its race, and every call has the longest prompt and fills its cap. */
  most: Cost;
}

export function rowCounts({ scoring, training, sealed }: Plan): Estimate['rows'] {
  return { search: scoring.length, training: training.length, sealed: sealed.length };
}

function costOfCall(model: NamedModel, usage: { inputTokens: number; outputTokens: number }): Cost {
  return {
    calls: 1,
    tokens: usage.inputTokens + usage.outputTokens,
    usd: model.priceOf?.({ usage }) ?? null,
  };
}

/** What the run may cost, with no call made. */
export function estimate(plan: Plan): Estimate {
  const { bench, models, baseline, proposer, maxCalls, scoring, training, sealed } = plan;
  const { domain, session } = bench;
  const longest = [...scoring, ...training]
    .map(({ task }) => domain.render(task.fields))
    .reduce((most, text) => (text.length > most.length ? text : most), '');
  const worstCall = (model: NamedModel) => {
    const messages = Array.from({ length: 2 * MOST_EXAMPLES + 2 }, () => ({
      role: 'user' as const,
      content: longest,
    }));
    const usual = { messages, maxTokens: defaultCap(model, domain) };
    const request = proposer ? widened(usual) : usual;
    const usages = model.worstCase
      ? [...scoring, ...sealed].flatMap(({ task }) => model.worstCase?.(request, { instance: task }) ?? [])
      : [worstUsage(request)];
    const most = (side: 'inputTokens' | 'outputTokens') =>
      usages.reduce((high, usage) => Math.max(high, usage[side]), 0);
    return costOfCall(model, { inputTokens: most('inputTokens'), outputTokens: most('outputTokens') });
  };
  const total = (costs: Cost[]) => costs.reduce(addCost, NO_COST);
  const rows = scoring.length + sealed.length;
  const sizes = { models: models.length, scoring: scoring.length, training: training.length, maxCalls };
  const added = proposer && mostAdded(proposer, sizes);
  const proposing = added ? scaleCost(costOfCall(proposer, added.usage), added.calls) : NO_COST;
  const drawsPerModel =
    (added?.drawsPerModel ?? 0) +
    scoring.length * SEARCH_DRAWS_PER_ROW +
    rows * (1 + 2 * maxCalls + (baseline ? worstCaseCalls(baseline) : 0));
  const paid = total(models.map((model) => scaleCost(worstCall(model), drawsPerModel)));
  const graded = domain.judges.map(({ model }) => scaleCost(worstCall(session.liveModel(model)), paid.calls));
  const firstBatch = Math.min(FIRST_BATCH, scoring.length);
  return {
    rows: rowCounts(plan),
    least: total(
      models.map((model) => scaleCost(costOfCall(model, { inputTokens: 1, outputTokens: 0 }), firstBatch)),
    ),
    most: total([paid, proposing, ...graded]),
  };
}
