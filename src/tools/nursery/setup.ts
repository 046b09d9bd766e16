import { messageOf } from '../../core/errors.ts';
import { defineDomain } from '../../domain/define.ts';
import type { Domain } from '../../domain/types.ts';
import { MOST_TREE_CALLS } from '../../grow/moves/proposer/limits.ts';
import { makePlan, type SearchPlan } from '../../grow/plan.ts';
import { Study } from '../../grow/study.ts';
import { Measurer } from '../../measure/measurer.ts';
import { splitDomain } from '../../measure/split.ts';
import type { NamedModel } from '../../model/types.ts';
import { NOTHING_LEARNED } from '../../protocol/artefacts.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import type { Protocol } from '../../protocol/types.ts';
import { completeGoal, type ModelChoice } from '../../session/options.ts';
import { nameOf, Session } from '../../session/session.ts';
import { blanksOf, compiledDomain } from './domain.ts';
import { castOf } from './models.ts';
import { checkOptions, type NurseryGrowOptions, searchOptionsIn } from './options.ts';

const DEFAULT_TARGET = 0.95;

/** The models, rows and budget of one run. */
export interface Setup {
  session: Session;
  agent: NamedModel | undefined;
  domain: Domain | undefined;
  /** Missing without a model. With a model and no domain it has no rows, and only checks proposals. */
  study: Study | undefined;
  /** `initialSpec`, ready to run. */
  initial: Protocol | undefined;
  /** Why nothing can be measured, if that is so. */
  obstacle: string | undefined;
}

async function loadedDomain(
  options: NurseryGrowOptions,
): Promise<{ domain?: Domain; obstacle?: string; warning?: string }> {
  const given = options.domain ?? options.domainSpec;
  if (!given) return { obstacle: 'No domain was given, so there are no instances.' };
  try {
    const domain = compiledDomain(given, options.jsEscapeHatch);
    await splitDomain(domain, { instances: 1 });
    const blank = Object.keys(blanksOf(given)).map((name) => `{{${name}}}`);
    const remedy = 'Give a `dataset` or an `instanceGenerator`.';
    return {
      domain,
      warning: blank[0] && `The default generator leaves ${blank.join(', ')} blank. ${remedy}`,
    };
  } catch (error) {
    return { obstacle: `The domain did not load, so there are no instances: ${messageOf(error)}` };
  }
}

function emptyPlan(session: Session, evaluator: ModelChoice, target: number): SearchPlan {
  return {
    measurer: new Measurer(defineDomain({}), session),
    goal: completeGoal({ target }),
    models: [session.model(nameOf(evaluator))],
    baseline: undefined,
    proposer: undefined,
    buysKeys: false,
    student: false,
    maxCalls: MOST_TREE_CALLS,
    scoring: [],
    training: [],
    siblings: [],
    sealedCount: 0,
    learned: NOTHING_LEARNED,
  };
}

/** Sets up the same search as `grow` does, and leaves the sealed rows behind. It calls no model. */
export async function openSetup(options: NurseryGrowOptions, signal: AbortSignal): Promise<Setup> {
  const { budget, prices, concurrency, seed, store = false, instances, target = DEFAULT_TARGET } = options;
  checkOptions(options);
  const search = searchOptionsIn(options);
  const baseline = options.initialSpec ? parseProtocol(options.initialSpec, 'initialSpec') : undefined;
  const { agent, evaluator } = await castOf(options);
  const { domain, obstacle, warning } = await loadedDomain(options);
  const session = new Session({
    ...search,
    model: evaluator,
    budget,
    prices,
    concurrency,
    seed,
    store,
    signal,
  });
  if (warning) session.warn(warning);
  if (!evaluator) {
    const noModel = 'There is no model to measure with. Give `apiKey`, or `model` as provider:name.';
    const obstacles = [obstacle, noModel].filter(Boolean).join(' ');
    return { session, agent, domain, study: undefined, initial: baseline, obstacle: obstacles };
  }
  try {
    await session.load([evaluator, ...(agent ? [agent] : [])]);
    const { sealed, ...plan } = domain
      ? await makePlan(session, {
          ...search,
          domain,
          models: [evaluator],
          target,
          instances,
          baseline,
          certify: false,
        })
      : { ...emptyPlan(session, evaluator, target), sealed: [] };
    const study = new Study(plan);
    return {
      session,
      agent: agent && session.model(agent.name),
      domain,
      study,
      initial: plan.baseline,
      obstacle,
    };
  } catch (error) {
    await session.close();
    throw error;
  }
}
