import { addCost, type Cost, NO_COST, scaleCost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import { judgeCap } from '../engine/calls.ts';
import { defaultCap } from '../engine/requests.ts';
import { frozen } from '../experience/library.ts';
import { readLibrary } from '../experience/library-file.ts';
import { Bench } from '../measure/bench.ts';
import { domainFrom, examplesFrom, lacksLessons, protocolFrom, withExamples } from '../measure/inputs.ts';
import { instancesToGenerate, requireEnoughRows } from '../measure/ladder.ts';
import { completeGoal, type Goal, requireCount, requireShare } from '../measure/options.ts';
import { nameOf, type Session } from '../measure/session.ts';
import { duplicatesWarning, type Row, splitDomain, unseenBy } from '../measure/split.ts';
import { worstUsage } from '../model/tokens.ts';
import type { ModelRequest, NamedModel } from '../model/types.ts';
import { modelsOf, worstCaseCalls } from '../protocol/bounds.ts';
import { printProtocol } from '../protocol/print.ts';
import { actionsOf, type Protocol } from '../protocol/types.ts';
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
/** The most orders in which the draws of one row are replayed. */
const MOST_REPLAYS = 24;
/** Room in a prompt, in tokens, for lessons, a critique and a judge's instructions. */
const OWN_WORDS = 4000;
/** The most replies that a judge or a repair quotes. */
const QUOTED_REPLIES = 3;
const TERSE_VERDICT_CAP = 128;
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
  const instances = options.instances ?? (domain.generated ? instancesToGenerate(goal) : undefined);
  const splitOptions = { sealed: options.sealed, instances };
  const library = options.library === undefined ? undefined : readLibrary(options.library, domain.fieldsOf);
  const lessons = frozen(library?.lessons ?? []);
  const withLessons = (protocol: Protocol) => (lacksLessons(protocol) ? { ...protocol, lessons } : protocol);
  const baseline =
    options.baseline === undefined
      ? undefined
      : await withExamples(withLessons(protocolFrom(options.baseline)), domain, splitOptions);
  const split = await splitDomain(domain, splitOptions);
  const warning = duplicatesWarning(split);
  if (warning) session.warn(warning);
  const unseen = (rows: Row[]) =>
    unseenBy([{ examples: [], lessons }, ...(baseline ? [baseline] : [])], rows).filter(
      ({ task }) => !library?.rows.has(task.key),
    );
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
  const experience = { examples: examplesFrom(domain, training), lessons };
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

/** A request that is no smaller than any that the search, a judge or the protocol `given` sends to a model. */
function widestRequest(
  { bench, models, experience, scoring, training, sealed }: Plan,
  model: NamedModel,
  given?: Protocol,
): ModelRequest {
  const { domain } = bench;
  const rows = [...scoring, ...training, ...sealed];
  const longest = (texts: string[]) =>
    texts.reduce((most, text) => (Buffer.byteLength(text) > Buffer.byteLength(most) ? text : most), '');
  const actions = given ? actionsOf(given) : [];
  const capOf = (each: NamedModel) =>
    Math.max(defaultCap(each, domain), ...actions.map(({ maxTokens = 0 }) => maxTokens));
  const turns = Math.max(
    MOST_EXAMPLES + 2,
    ...actions.map(({ examples, repeat = 1 }) => (examples?.count ?? 0) + repeat),
  );
  const turn = [
    longest(rows.map(({ task }) => domain.render(task.fields))),
    longest(experience.examples.map(({ answer }) => answer)),
  ];
  const contents = [
    ...Array.from({ length: turns }, () => turn).flat(),
    ' '.repeat(OWN_WORDS + QUOTED_REPLIES * Math.max(...[model, ...models].map(capOf))),
    ...domain.judges.map((rule) => longest(rows.map(({ instance }) => rule.criterion(instance)))),
    given ? printProtocol(given) : '',
  ];
  return {
    messages: contents.map((content) => ({ role: 'user', content })),
    maxTokens: Math.max(capOf(model), judgeCap(model) ?? TERSE_VERDICT_CAP),
    schema: domain.answerSchema,
  };
}

/** What the run may cost, with no call made. Retries of failed calls come on top. */
export function estimate(plan: Plan): Estimate {
  const { bench, models, baseline, proposer, maxCalls, scoring, training, sealed } = plan;
  const { domain, session } = bench;
  const worstCall = (model: NamedModel, given?: Protocol) => {
    const usual = widestRequest(plan, model, given);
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
  const drawsPerModel = (added?.drawsPerModel ?? 0) + rows * (SEARCH_DRAWS_PER_ROW + maxCalls);
  const baselineCalls = baseline ? worstCaseCalls(baseline) * (scoring.length * MOST_REPLAYS + rows) : 0;
  const paid = total([
    ...models.map((model) => scaleCost(worstCall(model), drawsPerModel)),
    ...(baseline ? modelsOf(baseline) : []).map((name) =>
      scaleCost(worstCall(session.liveModel(name), baseline), baselineCalls),
    ),
  ]);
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
