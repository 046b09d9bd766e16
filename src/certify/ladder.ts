import { InputError } from '../core/errors.ts';
import { formatCount, formatGoal, plural } from '../core/format.ts';
import { fingerprint } from '../core/json.ts';
import { type Evaluation, summarize } from '../measure/evaluation.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Measurer } from '../measure/measurer.ts';
import { GENERATED_INSTANCES, type Row } from '../measure/split.ts';
import type { Protocol } from '../protocol/types.ts';
import type { Goal } from '../session/options.ts';
import { countSearched, type Looks, recordLook } from '../store/looks.ts';
import { CERTIFICATE_FORMAT, type Certificate, subjectOf } from './certificate.ts';
import { testClaims } from './claims/claim.ts';
import { claimsOf, listedClaims } from './claims/index.ts';

/** The fewest sealed rows on which a perfect score certifies the goal. */
export function sealedRowsNeeded(goal: Required<Goal>): number {
  return Math.max(...claimsOf(goal).map((claim) => claim.rowsNeeded()));
}

/** How many instances a generator makes by default: enough for its sealed half to allow some errors. */
export function instancesToGenerate(goal: Required<Goal>): number {
  return Math.max(GENERATED_INSTANCES, 8 * sealedRowsNeeded(goal));
}

/** Refuses a goal that even a perfect score could not certify. `share` is the part of all rows that is tested. */
export function requireEnoughRows(goal: Required<Goal>, tested: number, share: number): void {
  const needed = sealedRowsNeeded(goal);
  if (tested >= needed) return;
  const inAll = share < 1 ? `, so about ${formatCount(Math.ceil(needed / share))} distinct rows in all` : '';
  throw new InputError(
    claimsOf(goal).findLast((claim) => claim.rowsNeeded() === needed)?.askedAs ?? '',
    `even a perfect score on ${plural(tested, 'sealed row')} cannot certify it with ${formatGoal(goal.confidence)} confidence`,
    `It needs at least ${needed} sealed rows${inAll}, and more if any answer is wrong. Add rows, or lower the target.`,
  );
}

/**
 * Counts a test of these protocols on these rows. Call it once the first score is in, and before that is shown or
 * acted on: a run that ends sooner, as on a mistyped model name, has told nobody anything.
 */
export function look(
  measurer: Measurer,
  protocols: readonly Protocol[],
  scored: readonly RowResult[],
  goal: Goal & { confidence: number },
): Looks {
  const { domain, session } = measurer;
  const subjects = protocols.map((protocol) => subjectOf(protocol, domain, session.defaultModel));
  const filings = subjects.map(({ models, gradedBy }) => session.filingsOf([...models, ...gradedBy]));
  const keys = scored.map(({ row }) => row.task.key);
  // The grades count too, because a domain's hash cannot see what its functions have captured.
  const id = fingerprint([subjects, filings, goal, scored.map(({ row, grade }) => [row.instance, grade])]);
  return recordLook(
    session.store,
    id,
    1 - goal.confidence,
    keys.map((key) => key.slice(0, 16)),
  );
}

function warnOfSearched({ session }: Measurer, rows: readonly Row[]): void {
  const searched = countSearched(
    session.store,
    rows.map(({ task }) => task.key),
  );
  if (searched === 0) return;
  session.warn(
    `An earlier search or evaluation has read ${searched} of these rows. The certificate holds only if this protocol was not tuned on them.`,
  );
}

export interface Certification {
  /** The index of the protocol that the certificate is about. */
  chosen: number;
  certificate: Certificate;
  evaluation: Evaluation;
  scored: RowResult[];
}

/**
 * Fixed-sequence testing (Learn then Test, arXiv 2110.01052). The protocols are tested in the given order, each at
 * the full risk, until one fails; all that passed then hold together. The order must not depend on these rows.
 * The last that passed is chosen, or the first if none did.
 */
export async function testLadder(
  measurer: Measurer,
  ladder: readonly [Protocol, ...Protocol[]],
  rows: readonly Row[],
  goal: Required<Goal>,
): Promise<Certification> {
  warnOfSearched(measurer, rows);
  let looks: Looks | undefined;
  const test = async (chosen: number, protocol: Protocol): Promise<Certification> => {
    const activity =
      ladder.length === 1 ? 'Certifying' : `Certifying protocol ${chosen + 1} of up to ${ladder.length}`;
    const scored = await measurer.measure(protocol, rows, {
      activity,
      stopAtFault: true,
      trace: ladder.length === 1,
    });
    looks ??= look(measurer, ladder, scored, goal);
    const confidence = Math.max(0, Number((1 - looks.risk).toFixed(12)));
    const evaluation = summarize(scored, goal);
    const claims = testClaims(claimsOf(goal), scored, 1 - goal.confidence);
    const certified = confidence > 0 && claims.every(({ passed }) => passed);
    const { n, answered, correct, lowerBound } = evaluation;
    const certificate: Certificate = {
      format: CERTIFICATE_FORMAT,
      certified,
      target: goal.target,
      minCoverage: goal.minCoverage,
      confidence,
      looks: looks.count,
      n,
      answered,
      correct,
      lowerBound: certified ? goal.target : lowerBound,
      ...listedClaims(claims),
      evidence: measurer.session.evidence,
      ...subjectOf(protocol, measurer.domain, measurer.session.defaultModel),
    };
    return { chosen, certificate, evaluation, scored };
  };

  let standing = await test(0, ladder[0]);
  for (const [index, protocol] of ladder.entries()) {
    if (index === 0 || !standing.certificate.certified) continue;
    const next = await test(index, protocol);
    if (!next.certificate.certified) break;
    standing = next;
  }
  return standing;
}
