import { type Certificate, subjectOf } from '../certify/certificate.ts';
import { type ClaimResult, testClaims } from '../certify/claims/claim.ts';
import { claimsOf } from '../certify/claims/index.ts';
import { goalIn, requireEnoughRows } from '../certify/goal.ts';
import { instancesToGenerate, testLadder } from '../certify/ladder.ts';
import { asVerdict, Look } from '../certify/looks.ts';
import { wordsFor } from '../certify/population.ts';
import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { fingerprint } from '../core/json.ts';
import { setting, settingName } from '../core/settings.ts';
import { type Grading, gradingOf } from '../domain/graders.ts';
import { populationOf } from '../domain/sampling.ts';
import { type Breakdown, breakdownOf } from '../measure/breakdown.ts';
import { type Constant, constantOf, constantWarnings } from '../measure/constant.ts';
import { type Evaluation, summarize } from '../measure/evaluation.ts';
import { exportTraces, prepareExport } from '../measure/export.ts';
import { type Grade, isFault, type RowResult } from '../measure/grader.ts';
import { Measurer, stopFor } from '../measure/measurer.ts';
import { rowsOutOfFold } from '../measure/out-of-fold.ts';
import { sampleWarnings } from '../measure/sample-warnings.ts';
import {
  isNewTraffic,
  oneOfEachGroup,
  type Row,
  sourcesOf,
  splitDomain,
  unseenBy,
} from '../measure/split.ts';
import { printProtocol } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';
import { checkOptions } from '../session/check-options.ts';
import type { Dated } from '../session/draw-dates.ts';
import type { CertifyOptions, EvaluateOptions } from '../session/options.ts';
import { claimedIn, completeGoal, type FullGoal } from '../session/options.ts';
import { type Evidence, inSession, type Session } from '../session/session.ts';
import { markSearched } from '../store/looks.ts';
import { gradedByPeople, loadInputs, protocolFrom, warnOfDrift, withExamples } from './inputs.ts';

const FAILURES_OF_EACH_KIND = 3;

export interface FailureExample {
  outcome: Grade;
  id?: string;
  output?: string;
  reason?: string;
}

export interface EvaluateResult extends Evaluation, Breakdown, Dated, Grading {
  /** How each claim that was asked for fares on these rows. */
  claims: ClaimResult[];
  /** `null` where rows have no key. */
  constant: Constant | null;
  /** What this call newly paid. */
  spent: Cost;
  evidence: Evidence;
  /** A few of each kind, from unsealed rows only. */
  failures: FailureExample[];
  warnings: string[];
}

export interface CertifyResult {
  status: 'certified' | 'not_certified';
  certificate: Certificate;
  outcomes: Evaluation['outcomes'];
  /** `null` where rows have no key. */
  constant: Constant | null;
  perTask: Cost;
  spent: Cost;
  /** How many draws of live models an earlier run had stored. */
  replayed: number;
  warnings: string[];
}

async function setUp(
  session: Session,
  options: EvaluateOptions & Pick<CertifyOptions, 'byPeople'>,
  side: 'search' | 'sealed' | 'all',
  asked: FullGoal,
  generated?: number,
) {
  const { protocol, domain: own } = await loadInputs(options, session);
  const domain = options.byPeople ? await gradedByPeople(own, session) : own;
  const goal = goalIn(domain, asked);
  if (goal.within === undefined && options.baseline !== undefined)
    session.warn(`${setting('--baseline')} is not used here without ${setting('--within')}.`);
  const baseline =
    goal.within && options.baseline && (await withExamples(protocolFrom(options.baseline), domain, options));
  const protocols = baseline ? [protocol, baseline] : [protocol];
  const measurer = new Measurer(domain, session);
  await measurer.prepare(protocols);
  const instances = options.instances ?? (domain.generated ? generated : undefined);
  const split = await splitDomain(domain, { sealed: options.sealed, instances });
  session.warn(...sampleWarnings(domain, split));
  const sources = sourcesOf(protocols);
  const taught = side === 'all' && isNewTraffic(domain, sources, split) ? [] : sources;
  const unseen = side === 'sealed' ? [] : unseenBy(taught, split.search, split);
  const isAllLearned = side === 'search' && unseen.length === 0;
  const search = oneOfEachGroup(isAllLearned ? await rowsOutOfFold(measurer, protocols, split) : unseen);
  const sealed = side === 'search' ? [] : unseenBy(taught, split.sealed, split);
  const rows = [...search, ...sealed];
  if (baseline) measurer.pairWith(baseline, rows);
  const subject = subjectOf(protocol, domain, session.defaultModel);
  const id = fingerprint([subject, rows.map(({ task }) => task.key)]);
  const share = { all: 1, sealed: split.sealedShare, search: 1 - split.sealedShare }[side];
  return { protocol, measurer, goal, rows, search, sealed, id, share };
}

function examplesOfFailure(scored: readonly RowResult[]): FailureExample[] {
  const counts = new Map<Grade, number>();
  return scored.flatMap(({ row, result, grade, reason }) => {
    const count = counts.get(grade) ?? 0;
    counts.set(grade, count + 1);
    if (grade === 'correct' || count >= FAILURES_OF_EACH_KIND) return [];
    return [{ outcome: grade, id: row.task.id, output: result.answer?.text, reason }];
  });
}

function keyWarnings(scored: readonly RowResult[]): string[] {
  const [first, ...others] = scored.flatMap(({ lacksKey }) => lacksKey ?? []);
  const rows = `${others.length + 1} of ${plural(scored.length, 'row')}`;
  return first
    ? [`The teacher gave no key for ${rows}, and nothing can agree with it there. The first: ${first}`]
    : [];
}

/** A fault on an unsealed row is counted and reported, unless the service took no row at all. */
async function measureUnsealed(
  measurer: Measurer,
  protocol: Protocol,
  rows: readonly Row[],
): Promise<RowResult[]> {
  const { session } = measurer;
  const scored = await measurer.measure(protocol, rows, { activity: 'Measuring', trace: true });
  const unpaired = scored.find(({ baseline }) => baseline && isFault(baseline.grade))?.baseline;
  if (unpaired)
    session.warn(`Where the baseline met a fault, that counted in its favour. The first: ${unpaired.reason}`);
  const faults = scored.filter(({ grade }) => isFault(grade));
  const [fault] = faults;
  if (fault && scored.every(({ grade }) => grade === 'provider_error')) throw stopFor(fault, 'every row');
  if (fault)
    session.warn(
      `${plural(faults.length, 'row')} met a fault, and counted as not correct. The first: ${fault.reason}`,
    );
  markSearched(
    session.store,
    rows.map(({ task }) => task.key),
  );
  return scored;
}

/** Measures one protocol. */
export async function evaluate(options: EvaluateOptions): Promise<EvaluateResult> {
  const warnings = checkOptions('evaluate', options);
  return inSession(options, async (session) => {
    session.warn(...warnings);
    const { confidence = 0.95, minCoverage = 1, split: side = 'search' } = options;
    if (options.export !== undefined) {
      if (side === 'sealed')
        throw new InputError(
          settingName('--export'),
          'sealed rows are never exported',
          'Measure the search rows.',
        );
      await prepareExport(options.export);
    }
    const claimed = claimedIn(options);
    const asked = { target: 0, confidence, minCoverage, ...claimed };
    const { protocol, measurer, goal, rows, search, sealed, id, share } = await setUp(
      session,
      options,
      side,
      asked,
    );
    if (rows.length === 0)
      throw new InputError(
        `${settingName('--split')} ${side}`,
        protocol.student ? "the protocol's student has learned from all its rows" : 'it holds no rows',
        protocol.student ? 'Give a domain with new rows, or choose `sealed`.' : 'Add rows, or choose `all`.',
      );
    if (Object.keys(claimed).length > 0)
      requireEnoughRows(goal, {
        domain: measurer.domain,
        rows,
        share,
        side,
      });
    const certified = warnOfDrift(session, options.protocol, protocol, measurer.domain)?.minCoverage ?? 1;
    if (certified < 1 && options.minCoverage === undefined) {
      session.warn(
        `Abstentions count as wrong here. To measure as the certificate does, set ${setting('--min-coverage')} ${certified}.`,
      );
    }

    const verdict = { protocols: [protocol], rows, fresh: options.fresh };
    const { onSearch, onSealed } = await asVerdict(measurer, verdict, async () => ({
      onSearch: await measureUnsealed(measurer, protocol, search),
      onSealed: await measurer.measure(protocol, sealed, {
        activity: 'Measuring sealed rows',
        trace: true,
        stopAtFault: true,
      }),
    }));
    if (sealed.length > 0) new Look(measurer, [protocol], sealed, goal).show(protocol, onSealed);

    const scored = [...onSearch, ...onSealed];
    const evaluation = summarize(scored, { confidence, minCoverage });
    const traces = await measurer.traces(scored);
    measurer.save(`eval-${id}`, 'eval', { protocol: printProtocol(protocol), evaluation }, traces);
    if (options.export !== undefined) exportTraces(options.export, traces.slice(0, onSearch.length));
    const constant = constantOf(measurer.domain, scored);
    session.warn(...keyWarnings(scored), ...constantWarnings(constant, evaluation));
    const failures = examplesOfFailure(onSearch);
    const grading = gradingOf(measurer.domain);
    return {
      ...evaluation,
      ...grading,
      ...breakdownOf(traces, { minCoverage, listsLabels: measurer.domain.classes?.labels !== undefined }),
      claims: testClaims(
        claimsOf({ ...goal, ...grading }),
        scored,
        1 - confidence,
        wordsFor(populationOf(measurer.domain.sampling)).unit,
      ),
      constant,
      spent: session.spent,
      evidence: session.evidence,
      ...session.dates.dated,
      failures,
      warnings: [...session.warnings],
    };
  });
}

/** Tests one protocol against a target, with no search. */
export async function certify(options: CertifyOptions): Promise<CertifyResult> {
  const warnings = checkOptions('certify', options);
  const side: string = options.byPeople ? 'all' : (options.split ?? 'sealed');
  if (side !== 'sealed' && side !== 'all')
    throw new InputError('split', 'search rows cannot certify', 'Give sealed, or all for fresh rows.');
  return inSession(options, async (session) => {
    session.warn(...warnings);
    const asked = completeGoal(options);
    const { protocol, measurer, goal, rows, id, share } = await setUp(
      session,
      options,
      side,
      asked,
      instancesToGenerate(asked),
    );
    requireEnoughRows(goal, { domain: measurer.domain, rows, share });
    const { certificate, evaluation, scored } = await asVerdict(
      measurer,
      { protocols: [protocol], rows, fresh: options.fresh },
      () => testLadder(measurer, [protocol], rows, goal),
    );
    measurer.save(
      `certify-${id}`,
      'certify',
      { protocol: printProtocol(protocol), certificate },
      await measurer.traces(scored),
    );
    const constant = constantOf(measurer.domain, scored);
    session.warn(...keyWarnings(scored), ...constantWarnings(constant, goal));
    const { outcomes, perTask } = evaluation;
    const status = certificate.certified ? 'certified' : 'not_certified';
    const { replayed } = session.dates.dated;
    return {
      status,
      certificate,
      outcomes,
      constant,
      perTask,
      spent: session.spent,
      replayed,
      warnings: [...session.warnings],
    };
  });
}
