import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { fingerprint } from '../core/json.ts';
import { printProtocol } from '../protocol/print.ts';
import { countSearched } from '../store/looks.ts';
import { Bench, stopFor } from './bench.ts';
import { type Certificate, subjectOf } from './certificate.ts';
import { type Evaluation, summarize } from './evaluation.ts';
import { type Grade, isFault, type Scored } from './grader.ts';
import { loadInputs, type ProtocolOptions, warnOfDrift } from './inputs.ts';
import { climbLadder, look, requireEnoughRows } from './ladder.ts';
import { completeGoal, type Goal, requireShare, type SharedOptions } from './options.ts';
import { type Evidence, inSession, type Session } from './session.ts';
import { duplicatesWarning, splitDomain, unseenBy } from './split.ts';

const FAILURES_OF_EACH_KIND = 3;

export interface EvaluateOptions extends SharedOptions, ProtocolOptions, Omit<Goal, 'target'> {
  /** Defaults to `search`. Any other opens sealed rows, and counts as a look at them. */
  split?: 'search' | 'sealed' | 'all';
}

export interface FailureExample {
  outcome: Grade;
  id?: string;
  output?: string;
  reason?: string;
}

export interface EvaluateResult extends Evaluation {
  /** What this call newly paid. */
  spent: Cost;
  evidence: Evidence;
  /** A few of each kind, from unsealed rows only. */
  failures: FailureExample[];
  warnings: string[];
}

export interface CertifyOptions extends SharedOptions, ProtocolOptions, Goal {
  /** Defaults to `sealed`. Use `all` for fresh rows that nothing was tuned on. */
  split?: 'sealed' | 'all';
}

export interface CertifyResult {
  status: 'certified' | 'not_certified';
  certificate: Certificate;
  outcomes: Evaluation['outcomes'];
  perTask: Cost;
  spent: Cost;
  warnings: string[];
}

async function setUp(session: Session, options: EvaluateOptions, side: 'search' | 'sealed' | 'all') {
  const { protocol, domain } = await loadInputs(options);
  const bench = new Bench(domain, session);
  await bench.prepare([protocol]);
  const split = await splitDomain(domain, options);
  const warning = duplicatesWarning(split);
  if (warning) session.warn(warning);
  const search = side === 'sealed' ? [] : unseenBy([protocol], split.search);
  const sealed = side === 'search' ? [] : unseenBy([protocol], split.sealed);
  const rows = [...search, ...sealed];
  const subject = subjectOf(protocol, domain, session.defaultModel);
  const id = fingerprint([subject, rows.map(({ task }) => task.key)]);
  return { protocol, bench, rows, search, sealed, id, share: side === 'all' ? 1 : split.sealedShare };
}

function examplesOfFailure(scored: readonly Scored[]): FailureExample[] {
  const counts = new Map<Grade, number>();
  return scored.flatMap(({ row, result, grade, reason }) => {
    const count = counts.get(grade) ?? 0;
    counts.set(grade, count + 1);
    if (grade === 'correct' || count >= FAILURES_OF_EACH_KIND) return [];
    return [{ outcome: grade, id: row.task.id, output: result.answer?.text, reason }];
  });
}

/** Measures one protocol. */
export function evaluate(options: EvaluateOptions): Promise<EvaluateResult> {
  return inSession(options, async (session) => {
    const confidence = requireShare('--confidence', options.confidence ?? 0.95);
    const minCoverage = requireShare('--min-coverage', options.minCoverage ?? 1, { orOne: true });
    const side = options.split ?? 'search';
    const { protocol, bench, rows, search, sealed, id } = await setUp(session, options, side);
    if (rows.length === 0)
      throw new InputError(`--split ${side}`, 'it holds no rows', 'Add rows, or use --split all.');
    warnOfDrift(session, options.protocol, protocol, bench.domain);
    if (sealed.length > 0) look(bench, [protocol], sealed, { target: 0, confidence, minCoverage });

    const scored = await bench.measure(protocol, rows, { stage: 'Measuring', trace: true });
    const faults = scored.filter(({ grade }) => isFault(grade));
    const [fault] = faults;
    if (fault && faults.length === rows.length && fault.grade === 'provider_error')
      throw stopFor(fault, 'every row');
    const sealedFault = side === 'sealed' && faults.find(({ grade }) => grade === 'provider_error');
    if (sealedFault) throw stopFor(sealedFault, 'a sealed row');
    if (fault)
      session.warn(
        `${plural(faults.length, 'row')} met a fault, and counted as not correct. The first: ${fault.reason}`,
      );

    const evaluation = summarize(scored, { confidence, minCoverage });
    bench.save(
      `eval-${id}`,
      'eval',
      { protocol: printProtocol(protocol), evaluation },
      await bench.traces(scored),
    );
    const failures = examplesOfFailure(scored.slice(0, search.length));
    return {
      ...evaluation,
      spent: session.spent,
      evidence: session.evidence,
      failures,
      warnings: [...session.warnings],
    };
  });
}

/** Tests one protocol against a target, with no search. */
export function certify(options: CertifyOptions): Promise<CertifyResult> {
  return inSession(options, async (session) => {
    const goal = completeGoal(options);
    const { protocol, bench, rows, id, share } = await setUp(session, options, options.split ?? 'sealed');
    requireEnoughRows(goal, rows.length, share);
    const searched = countSearched(
      session.store,
      rows.map(({ task }) => task.key),
    );
    if (searched > 0) {
      session.warn(
        `A search has read ${searched} of these rows. The certificate holds only if this protocol was not tuned on them.`,
      );
    }
    const { certificate, evaluation, scored } = await climbLadder(bench, [protocol], rows, goal);
    bench.save(
      `certify-${id}`,
      'certify',
      { protocol: printProtocol(protocol), certificate },
      await bench.traces(scored),
    );
    const { outcomes, perTask } = evaluation;
    const status = certificate.certified ? 'certified' : 'not_certified';
    return { status, certificate, outcomes, perTask, spent: session.spent, warnings: [...session.warnings] };
  });
}
