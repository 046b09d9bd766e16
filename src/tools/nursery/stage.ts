import { messageOf } from '../../core/errors.ts';
import { defineDomain } from '../../domain/define.ts';
import type { Domain } from '../../domain/types.ts';
import { makePlan, type SearchPlan } from '../../grow/plan.ts';
import { MOST_TREE_CALLS } from '../../grow/proposer/limits.ts';
import { Search } from '../../grow/search.ts';
import { Bench } from '../../measure/bench.ts';
import { splitDomain } from '../../measure/split.ts';
import type { NamedModel } from '../../model/types.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import type { Protocol } from '../../protocol/types.ts';
import { completeGoal, type ModelChoice } from '../../session/options.ts';
import { nameOf, Session } from '../../session/session.ts';
import { compiledDomain } from './domain.ts';
import { castOf } from './models.ts';
import { checkOptions, type NurseryGrowOptions } from './options.ts';

const DEFAULT_TARGET = 0.95;

/** The models, rows and budget of one run. */
export interface Stage {
  session: Session;
  agent: NamedModel | undefined;
  domain: Domain | undefined;
  /** Missing without a model. With a model and no domain it has no rows, and only checks proposals. */
  search: Search | undefined;
  /** `initialSpec`, ready to run. */
  initial: Protocol | undefined;
  /** Why nothing can be measured, if that is so. */
  obstacle: string | undefined;
}

async function loadedDomain(options: NurseryGrowOptions): Promise<{ domain?: Domain; obstacle?: string }> {
  const given = options.domain ?? options.domainSpec;
  if (!given) return { obstacle: 'No domain was given, so there are no instances.' };
  try {
    const domain = compiledDomain(given, options.jsEscapeHatch);
    await splitDomain(domain, { instances: 1 });
    return { domain };
  } catch (error) {
    return { obstacle: `The domain did not load, so there are no instances: ${messageOf(error)}` };
  }
}

function emptyPlan(session: Session, evaluator: ModelChoice, target: number): SearchPlan {
  return {
    bench: new Bench(defineDomain({}), session),
    goal: completeGoal({ target }),
    models: [session.model(nameOf(evaluator))],
    baseline: undefined,
    proposer: undefined,
    maxCalls: MOST_TREE_CALLS,
    scoring: [],
    training: [],
    experience: { examples: [], lessons: [] },
  };
}

/** Sets up the same search as `grow` does, and leaves the sealed rows behind. It calls no model. */
export async function openStage(options: NurseryGrowOptions, signal: AbortSignal): Promise<Stage> {
  const { budget, prices, concurrency, seed, store = false, instances, target = DEFAULT_TARGET } = options;
  checkOptions(options);
  const baseline = options.initialSpec ? parseProtocol(options.initialSpec, 'initialSpec') : undefined;
  const { agent, evaluator } = await castOf(options);
  const { domain, obstacle } = await loadedDomain(options);
  const session = new Session({ model: evaluator, budget, prices, concurrency, seed, store, signal });
  if (!evaluator) {
    const noModel = 'There is no model to measure with. Give `apiKey`, or `model` as provider:name.';
    const obstacles = [obstacle, noModel].filter(Boolean).join(' ');
    return { session, agent, domain, search: undefined, initial: baseline, obstacle: obstacles };
  }
  try {
    await session.load([evaluator, ...(agent ? [agent] : [])]);
    const { sealed, ...plan } = domain
      ? await makePlan(session, { domain, models: [evaluator], target, instances, baseline, certify: false })
      : { ...emptyPlan(session, evaluator, target), sealed: [] };
    const search = new Search(plan, sealed.length);
    return {
      session,
      agent: agent && session.model(agent.name),
      domain,
      search,
      initial: plan.baseline,
      obstacle,
    };
  } catch (error) {
    await session.close();
    throw error;
  }
}
