import { InputError } from '../../core/errors.ts';
import { claimNext, withdrawLostClaims } from '../commands/claim.ts';
import { actorOf, type Context, programOf, type Report } from '../commands/context.ts';
import { init, shareOfMachine } from '../commands/node.ts';
import { review, reviewClaim } from '../commands/review.ts';
import { fetchMain, pullMain } from '../commands/upstream.ts';
import { dutiesIn, readView, requireDone, type View } from '../commands/view.ts';
import { Refusal } from '../errors.ts';
import { readPreparation } from '../project/prepare.ts';
import { isRipe, reviewableBy } from '../state/duties.ts';
import { claimableBy, workInHand } from '../state/queries.ts';
import { type AgentFlags, agentTimeoutMs, configuredAgent, missingAgent } from './agent.ts';
import { experimentBrief } from './briefs.ts';
import { LoopBudget } from './budget.ts';
import { compare, describeFailure, type Measurement, measure, readEvaluator } from './evaluate.ts';
import { type Experimenter, type ExperimentSetup, pursue } from './experiment.ts';
import { growProtocol } from './growing.ts';
import { type LoopFlags, previewRound, runRounds } from './rounds.ts';

interface ContributeFlags extends LoopFlags, AgentFlags {
  review?: boolean;
  maxParallel?: number;
  attempts: number;
  searchBudgetUsd?: number;
}

const GROW_TIMEOUT_SECONDS = 3600;
/** A broken agent would otherwise claim and give up the whole queue. */
const MOST_FAILURES_IN_A_ROW = 3;

function chooseExperimenter(
  context: Context,
  flags: ContributeFlags,
  budget: LoopBudget,
): Experimenter | undefined {
  const agent = configuredAgent(context, flags, budget);
  const { protocol } = programOf(context);
  if (flags.searchBudgetUsd !== undefined && (agent || !protocol)) {
    const problem = 'it caps only `grow`, which runs in a protocol project on a node with no agent';
    throw new InputError('--search-budget-usd', problem, "Leave it out, and use the agent's own limit.");
  }
  if (agent)
    return (view, thesis, folder) =>
      agent(
        experimentBrief(view, thesis, readPreparation(context.root), context.node.resourcePolicy),
        folder,
      );
  if (!protocol) return undefined;
  const limits = {
    timeoutMs: agentTimeoutMs(context, flags, GROW_TIMEOUT_SECONDS),
    budgetUsd: flags.searchBudgetUsd,
    budget,
  };
  return ({ program }, thesis, folder) =>
    growProtocol(context, program.protocol ?? protocol, { thesis, folder, program, ...limits });
}

/** How many experiments run at once: as configured, or as many evaluators as fit in the node's capacity. */
function slotsOf(context: Context, flags: ContributeFlags): number {
  const { cores, memoryGb } = readPreparation(context.root);
  const share = shareOfMachine(context.node.capacity);
  const fitting = cores
    ? Math.min(share.cores / cores, memoryGb ? share.memory_gb / memoryGb : share.cores / cores)
    : 1;
  return flags.maxParallel ?? context.node.subAgents ?? Math.max(1, Math.floor(fitting));
}

/** Parallel experiments share the measurement of their base. */
function measuringOnce(context: Context, view: View, budget: LoopBudget): ExperimentSetup['measure'] {
  const evaluator = readEvaluator(context, view.program, budget);
  const known = new Map<string, Promise<Measurement>>();
  return (commit) => {
    const measurement = known.get(commit) ?? measure(context, evaluator, commit);
    known.set(commit, measurement);
    return measurement;
  };
}

async function reviewCandidates(
  setup: Omit<ExperimentSetup, 'experimenter'>,
  { state, program }: View,
): Promise<void> {
  const { context, round } = setup;
  for (const { pull } of reviewableBy(state, context.login).filter(
    (candidate) => !isRipe(candidate, program),
  )) {
    await round.step(async () => {
      const { json } = await reviewClaim(context, pull.number);
      const sha = String(json.candidate_sha);
      const base = await setup.measure(String(json.base_sha));
      const head = await setup.measure(sha);
      round.did(
        await review(context, pull.number, { ...compare(head, base, program), sha, envSha: head.envSha }),
      );
    });
  }
}

/** The theses to work on now. Nothing is claimed on a machine where the evaluator does not run. */
async function takeWork(
  setup: ExperimentSetup,
  view: View,
  slots: number,
  budget: LoopBudget,
): Promise<number[]> {
  const { context, round, main } = setup;
  const held = workInHand(view.state, actorOf(context)).map(({ issue }) => issue.number);
  const { blocking, advisory } = dutiesIn(context, view);
  const nothingNew =
    claimableBy(view.state, actorOf(context)).length === 0 ||
    advisory.some(({ category }) => category === 'no-claimable-work');
  if (held.length >= slots || nothingNew || (held.length > 0 && blocking.length > 0))
    return held.slice(0, slots);
  requireDone(blocking);
  const { failure } = await setup.measure(main);
  if (failure)
    throw new Refusal(
      `Nothing is claimed, because on ${view.program.mainBranch} ${describeFailure(failure)}`,
    );
  if (held.length === 0) budget.requireRoom();
  const affordable = Math.min(slots, budget.left('calls')) - held.length;
  const claims = await claimNext(context, await readView(context), affordable, main);
  for (const { issue } of claims) round.did({ text: `Claimed thesis #${issue}.` });
  return [...held, ...claims.map(({ issue }) => issue)];
}

async function withNodeName(context: Context): Promise<Context> {
  if (context.node.id) return context;
  const { json, text } = await init(context, {});
  context.host.note(text);
  return { ...context, node: { ...context.node, id: String(json.node_id) } };
}

export async function contribute(unnamed: Context, flags: ContributeFlags): Promise<Report> {
  const budget = new LoopBudget(flags);
  const experimenter = chooseExperimenter(unnamed, flags, budget);
  if (!experimenter && !flags.review) throw missingAgent();
  readEvaluator(unnamed, programOf(unnamed), budget);
  if (unnamed.dryRun) {
    return previewRound(unnamed, ({ state }) =>
      claimableBy(state, { node: unnamed.node.id, author: unnamed.login }).map(
        ({ issue }) => `Thesis #${issue.number} can be claimed.`,
      ),
    );
  }
  const context = await withNodeName(unnamed);
  let failuresInARow = 0;
  return runRounds(context, flags, budget, async (round) => {
    await round.step(() => pullMain(context, programOf(context)));
    const view = await readView(context);
    await withdrawLostClaims(context, view);
    const main = await fetchMain(context, view.program);
    const shared = {
      context,
      round,
      main,
      attempts: flags.attempts,
      measure: measuringOnce(context, view, budget),
    };
    if (flags.review) await reviewCandidates(shared, view);
    if (!experimenter) return;
    const setup = { ...shared, experimenter };
    const issues = await takeWork(setup, view, slotsOf(context, flags), budget);
    const work = issues.map((issue) =>
      round.step(async () => {
        failuresInARow = (await pursue(setup, issue)).experimenterFailed ? failuresInARow + 1 : 0;
      }),
    );
    // Every experiment ends before an error in one is raised.
    await Promise.allSettled(work);
    await Promise.all(work);
    round.busy = issues.length > 0;
    if (failuresInARow >= MOST_FAILURES_IN_A_ROW) {
      throw new InputError(
        'contribute',
        `${failuresInARow} experiments in a row did not finish`,
        'Correct the errors above.',
      );
    }
  });
}
