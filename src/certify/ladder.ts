import { gradingOf } from '../domain/graders.ts';
import { populationOf } from '../domain/sampling.ts';
import { type Evaluation, summarize } from '../measure/evaluation.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Measurer } from '../measure/measurer.ts';
import { GENERATED_INSTANCES, type Row } from '../measure/split.ts';
import type { Protocol } from '../protocol/types.ts';
import type { FullGoal } from '../session/options.ts';
import { countSearched } from '../store/looks.ts';
import { CERTIFICATE_FORMAT, type Certificate, subjectOf } from './certificate.ts';
import { testClaims } from './claims/claim.ts';
import { claimsOf } from './claims/index.ts';
import { asVerdict, confidenceAfter, Look } from './looks.ts';
import { wordsFor } from './population.ts';
import { readUntilSettled } from './reading.ts';

/** The fewest sealed rows on which a perfect score certifies the goal. */
export function sealedRowsNeeded(goal: FullGoal): number {
  return Math.max(...claimsOf(goal).map((claim) => claim.rowsNeeded()));
}

/** How many instances a generator makes by default: enough for its sealed half to allow some errors. */
export function instancesToGenerate(goal: FullGoal): number {
  return Math.max(GENERATED_INSTANCES, 8 * sealedRowsNeeded(goal));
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
 * the look's full risk, until one fails; all that passed then hold together. The order must not depend on these rows.
 * The last that passed is chosen, or the first if none did.
 */
export function testLadder(
  measurer: Measurer,
  ladder: readonly [Protocol, ...Protocol[]],
  rows: readonly Row[],
  goal: FullGoal,
): Promise<Certification> {
  const { domain, session } = measurer;
  const population = populationOf(domain.sampling);
  warnOfSearched(measurer, rows);
  const wanted = claimsOf({ ...goal, ...gradingOf(domain) });
  const look = new Look(measurer, ladder, rows, goal);

  const test = async (chosen: number, protocol: Protocol) => {
    const activity =
      ladder.length === 1 ? 'Certifying' : `Certifying protocol ${chosen + 1} of up to ${ladder.length}`;
    const reading = { claims: wanted, risk: look.riskDue(protocol), activity, trace: ladder.length === 1 };
    const { scored, riskShare } = await session.sightings.ofOneVersion(() =>
      readUntilSettled(measurer, protocol, rows, reading),
    );
    return look.test(protocol, scored, (risk) => {
      const claims = testClaims(wanted, scored, risk * riskShare, wordsFor(population).unit);
      return { chosen, protocol, scored, risk, claims, passed: claims.every(({ passed }) => passed) };
    });
  };

  return asVerdict(measurer, { protocols: ladder, rows }, async () => {
    let standing = await test(0, ladder[0]);
    for (const [index, protocol] of ladder.entries()) {
      if (index === 0 || !standing.passed) continue;
      const next = await test(index, protocol);
      if (!next.passed) break;
      standing = next;
    }

    const { chosen, protocol, scored, risk, claims, passed } = standing;
    const looks = look.count;
    const confidence = confidenceAfter(goal.confidence, looks);
    const certified = passed && confidence > 0;
    const evaluation = summarize(scored, { ...goal, confidence: 1 - risk });
    const { n, answered, correct, lowerBound } = evaluation;
    const certificate: Certificate = {
      format: CERTIFICATE_FORMAT,
      certified,
      target: goal.target,
      minCoverage: goal.minCoverage,
      ...(goal.recall && { recall: goal.recall }),
      ...(goal.precision && { precision: goal.precision }),
      ...(goal.latencyP95 && { latencyP95: goal.latencyP95 }),
      confidence,
      looks,
      n,
      answered,
      correct,
      lowerBound: certified ? goal.target : lowerBound,
      claims,
      ...(n < rows.length && { unread: rows.length - n }),
      ...(measurer.baseline && { baseline: subjectOf(measurer.baseline, domain, session.defaultModel) }),
      population,
      ...gradingOf(domain),
      graders: domain.graders,
      evidence: session.evidence,
      drawnAt: session.dates.dated.drawnAt,
      ...subjectOf(protocol, domain, session.defaultModel),
    };
    return { chosen, certificate, evaluation, scored };
  });
}
