import type { Certificate } from '../certify/certificate.ts';
import { followsFromRates } from '../certify/claims/claim.ts';
import { claimsOf, describeGoal } from '../certify/claims/index.ts';
import { testLadder } from '../certify/ladder.ts';
import { asVerdict } from '../certify/looks.ts';
import { NO_COST } from '../core/cost.ts';
import { StoppedError, stopOf } from '../core/errors.ts';
import { formatGoal } from '../core/format.ts';
import { fingerprint } from '../core/json.ts';
import { gradingOf } from '../domain/graders.ts';
import { constantOf, constantWarnings } from '../measure/constant.ts';
import type { RowResult } from '../measure/grader.ts';
import { printOutline, printProtocol } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';
import { checkOptions } from '../session/check-options.ts';
import { inSession } from '../session/session.ts';
import { ancestryOf, type Candidate } from './candidate.ts';
import { compare } from './compare.ts';
import { economicsOf, limitsOf, votingLimit } from './diagnosis.ts';
import { describePlan, type Estimate, estimate, rowCounts } from './estimate.ts';
import { explore } from './explore.ts';
import { bestSingle } from './moves/single-calls.ts';
import type { GrowOptions } from './options.ts';
import { prepareOutput, removeBestSoFar, writeBestSoFar, writeChosen, writeFront } from './output.ts';
import { makePlan, type Plan } from './plan.ts';
import {
  type Figures,
  type FrontEntry,
  type GrowRecord,
  type GrowResult,
  type Growth,
  sealedFigures,
  searchFigures,
} from './result.ts';
import { ladderOf, likelyWinner } from './select.ts';
import { answerShares, summarizeStudent } from './student-summary.ts';
import { Study } from './study.ts';

const CHOSEN = 'the grown protocol';
const FAR_BETTER = 0.1;

interface Decision {
  chosen: Candidate;
  certificate: Certificate | null;
  comparison: [Figures, ...Figures[]];
  onSealed?: RowResult[];
}

/** Checks the options, and runs `work` on the plan that they make. */
async function withPlan<T>(options: GrowOptions, work: (plan: Plan) => Promise<T> | T): Promise<T> {
  const warnings = checkOptions('grow', options);
  const { models, extraModels = [] } = options;
  return inSession({ ...options, model: models[0], models: [...models, ...extraModels] }, async (session) => {
    session.warn(...warnings);
    return work(await makePlan(session, options));
  });
}

function annotated({ protocol }: Candidate, { measurer, goal }: Plan): Protocol {
  const aim = claimsOf(goal).every(followsFromRates)
    ? `with a target of ${formatGoal(goal.target)}`
    : `so that it ${describeGoal({ ...goal, ...gradingOf(measurer.domain) })}`;
  return { ...protocol, notes: [`Grown for ${measurer.domain.name}, ${aim}.`] };
}

/** What a winner is shown beside: each plain call, each model's best single call where that is far better, and the baseline. */
function referencesOf(study: Study, chosen: Candidate): Candidate[] {
  const { plainCalls, baseline } = study.findings;
  const singles = plainCalls.flatMap((plain) => {
    const best = bestSingle(study, study.measurer.model(plain.action?.model));
    const isFairer = best && study.standing(best).accuracy >= study.standing(plain).accuracy + FAR_BETTER;
    return isFairer && best.protocol !== chosen.protocol ? [plain, best] : [plain];
  });
  return baseline ? [...singles, baseline] : singles;
}

/** Opens the sealed rows, unless the search rows have already put the target out of reach. */
async function decide(plan: Plan, study: Study, mayOpen: boolean): Promise<Decision> {
  const { measurer, sealed, goal } = plan;
  const front = study.front();
  const ladder = ladderOf(study, front);
  const [top, ...lower] = ladder;
  if (!top || !mayOpen) {
    const chosen = likelyWinner(study, front);
    return {
      chosen,
      certificate: null,
      comparison: [
        { ...searchFigures(chosen), name: CHOSEN },
        ...referencesOf(study, chosen).map(searchFigures),
      ],
    };
  }
  const protocols: [Protocol, ...Protocol[]] = [top.protocol, ...lower.map(({ protocol }) => protocol)];
  return asVerdict(measurer, { protocols, rows: sealed }, async () => {
    const searchPrice = study.pricing.of(study.cost);
    const outcome = await testLadder(measurer, protocols, sealed, goal);
    const chosen = ladder[outcome.chosen] ?? top;
    const read = outcome.scored.slice(0, plan.ampleRows).map(({ row }) => row);
    const comparison: Decision['comparison'] = [
      sealedFigures(CHOSEN, outcome.evaluation),
      ...(await compare(study, referencesOf(study, chosen), read, searchPrice)),
    ];
    return {
      chosen,
      certificate: outcome.certificate,
      comparison,
      onSealed: outcome.scored,
    };
  });
}

/** Tracing mostly replays stored draws. If it needs more and cannot have them, an earned certificate still stands. */
async function traced({ measurer, rows }: Study, { protocol }: Candidate, certificate: Certificate | null) {
  try {
    return await measurer.measure(protocol, rows, { activity: 'Tracing', trace: true });
  } catch (error) {
    if (!certificate?.certified || !(error instanceof StoppedError) || error.reason === 'storage')
      throw error;
    measurer.session.warn(`The report has no traces. ${error.message}`);
    return [];
  }
}

function frontEntries(front: readonly Candidate[], paths: readonly string[] = []): FrontEntry[] {
  return front.map((each, index) => ({
    protocol: paths[index] ?? null,
    ...searchFigures(each),
    outline: printOutline(each.protocol),
  }));
}

async function finish(plan: Plan, study: Study, options: GrowOptions): Promise<GrowResult> {
  const { measurer, goal, sealedShare } = plan;
  const { session, domain } = measurer;
  await explore(study);
  const front = study.front();
  const { arms, projections, proposals, explanation, objectionToStudent } = study.findings;
  const mayOpen = options.certify !== false;
  const { chosen, certificate, comparison, onSealed } = await decide(plan, study, mayOpen);
  const onSearch = await traced(study, chosen, certificate);
  const traces = await measurer.traces(onSearch);
  const constant = constantOf(domain, onSealed ?? onSearch);
  session.warn(...constantWarnings(constant, goal));

  const isShort = mayOpen ? !certificate?.certified : !study.isLikely(chosen);
  const voting = votingLimit(study);
  const text = printProtocol(annotated(chosen, plan));
  const { out } = options;
  const paths =
    out === undefined
      ? []
      : writeFront(
          out,
          front.map((each) => annotated(each, plan)),
          (warning) => session.warn(warning),
        );
  const outcome = {
    ...(certificate?.certified
      ? { status: 'certified' as const, certificate }
      : { status: 'not_certified' as const, certificate }),
    ...gradingOf(domain),
    text,
    perTask: comparison[0].perTask,
    spent: session.spent,
    front: frontEntries(front, paths),
    comparison,
    constant,
    ancestry: ancestryOf(chosen).map(searchFigures),
    answeredBy: answerShares(traces),
    student: summarizeStudent(study, chosen),
    teacher: study.findings.teacher ?? null,
    economics: traces.length > 0 ? economicsOf(arms, traces) : null,
    projection: projections.get(chosen) ?? null,
    ...(plan.proposer && { proposals }),
    explanation: [
      ...explanation,
      ...(voting ? [voting] : []),
      ...(isShort ? limitsOf(study, front[0] ?? chosen, traces, { sealedShare, certificate }) : []),
      ...(objectionToStudent ? [`A student was fitted and set aside: ${objectionToStudent}.`] : []),
    ],
    evidence: session.evidence,
    replayed: session.dates.dated.replayed,
  } satisfies Partial<Growth>;
  const record: GrowRecord = {
    ...outcome,
    mayOpen,
    domain: domain.name,
    isJudged: domain.judges.length > 0,
    listsLabels: domain.classes?.labels !== undefined,
    goal,
    rows: rowCounts(plan),
    searchCost: study.cost,
    references: referencesOf(study, chosen).map(searchFigures),
    candidates: study.candidates.length,
  };
  const run = fingerprint([domain.hash, text, goal, study.rows.map(({ task }) => task.key)]);
  measurer.save(run, 'grow', record, traces);
  if (out !== undefined) removeBestSoFar(out);
  return {
    ...outcome,
    run,
    protocol:
      out === undefined ? null : writeChosen(out, text, certificate, (warning) => session.warn(warning)),
    warnings: [...session.warnings],
  };
}

function stopped(plan: Plan, study: Study, error: StoppedError, out: string | undefined): GrowResult {
  const { session } = plan.measurer;
  const front = study.front();
  const best = front.length > 0 ? likelyWinner(study, front) : undefined;
  const text = best ? printProtocol(annotated(best, plan)) : null;
  const canWrite = out !== undefined && error.reason !== 'storage';
  return {
    status: 'stopped',
    stop: stopOf(error),
    run: null,
    protocol: text && canWrite ? writeBestSoFar(out, text) : null,
    text,
    certificate: null,
    perTask: best ? searchFigures(best).perTask : { ...NO_COST, usd: null },
    spent: session.spent,
    front: frontEntries(front),
    comparison: [],
    constant: null,
    ancestry: [],
    answeredBy: [],
    student: null,
    teacher: null,
    economics: null,
    projection: null,
    ...(plan.proposer && { proposals: study.findings.proposals }),
    explanation: [error.message],
    evidence: session.evidence,
    replayed: session.dates.dated.replayed,
    warnings: [...session.warnings],
  };
}

/**
 * Searches for the cheapest protocol that meets the target, and tests it on sealed rows. A spent budget or an
 * outage resolves with the status `stopped`, and the same call resumes. Bad input rejects with `InputError`.
 */
export function grow(options: GrowOptions): Promise<GrowResult> {
  return withPlan(options, async (plan) => {
    if (options.out !== undefined) prepareOutput(options.out);
    const { sealed, ...unsealed } = plan;
    const study = new Study(unsealed);
    plan.measurer.session.announce(describePlan(estimate(plan)));
    try {
      const search = () => finish(plan, study, options);
      // Unless all is to be fresh, the search replays draws of any age: it only chooses what is tested.
      const whole = { protocols: [], rows: plan.scoring, fresh: true };
      return await (options.fresh ? asVerdict(plan.measurer, whole, search) : search());
    } catch (error) {
      if (!(error instanceof StoppedError)) throw error;
      return stopped(plan, study, error, options.out);
    }
  });
}

/** What `grow` would do with these options. It calls no model and writes nothing. */
export function planGrow(options: GrowOptions): Promise<Estimate> {
  return withPlan(options, estimate);
}
