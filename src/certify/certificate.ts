import { statSync } from 'node:fs';
import { InputError } from '../core/errors.ts';
import { readTextFile, writeFileAtomic } from '../core/files.ts';
import { formatBound, formatGoal, plural } from '../core/format.ts';
import { canonicalJson, own, ownPath, sha256 } from '../core/json.ts';
import { changedGraders, type Grading, gradingCaveat, rightWord, scoreWord } from '../domain/graders.ts';
import type { Population } from '../domain/sampling.ts';
import { modelsThatGrade } from '../domain/teacher.ts';
import type { Domain } from '../domain/types.ts';
import { modelsOf } from '../protocol/bounds.ts';
import { protocolHash } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';
import { formatDrawnAt } from '../session/draw-dates.ts';
import type { FullGoal } from '../session/options.ts';
import type { Evidence } from '../session/session.ts';
import { type ClaimResult, describeClaims, followsFromRates } from './claims/claim.ts';
import { describeGoal } from './claims/index.ts';
import { wordsFor } from './population.ts';

export const CERTIFICATE_FORMAT = 1;

/** The result of testing one protocol on sealed rows. */
export interface Certificate extends Grading, Pick<FullGoal, 'recall' | 'precision' | 'latencyP95'> {
  format: number;
  certified: boolean;
  /** 0 if no accuracy was claimed. */
  target: number;
  minCoverage: number;
  /** The confidence asked for. From the second look at these rows on, it is that of twice the risk. */
  confidence: number;
  looks: number;
  n: number;
  answered: number;
  correct: number;
  /** The accuracy that is shown at `confidence`. If `certified`, it is the target: more would ignore the selection. */
  lowerBound: number;
  /** Every claim that was tested. The first release left it out. */
  claims?: ClaimResult[];
  /** The sealed rows that were not read, because the verdict was settled after `n`. */
  unread?: number;
  /** What the protocol was compared with, for a claim to be within some points of it. */
  baseline?: Subject;
  /** The inputs that it is about. The first release left it out, and knew only `distinct`. */
  population?: Population;
  evidence: Evidence;
  /** When a live model made the oldest draw, in ISO 8601. `null` without one; the first release left it out. */
  drawnAt?: string | null;
  models: string[];
  /** The models that graded answers: judges, and the teacher. */
  gradedBy: string[];
  /** The versions of the built-in graders that decided its verdicts. The first release left them out. */
  graders?: Record<string, number>;
  hashes: { protocol: string; domain: string; experience: string };
}

export interface Subject extends Pick<Certificate, 'models' | 'gradedBy' | 'hashes'> {}

/** What a certificate is about. */
export function subjectOf(protocol: Protocol, domain: Domain, defaultModel: string | undefined): Subject {
  return {
    models: [...new Set(modelsOf(protocol).flatMap((name) => name ?? defaultModel ?? []))].sort(),
    gradedBy: modelsThatGrade(domain),
    hashes: {
      protocol: protocolHash(protocol),
      domain: domain.hash,
      experience: sha256(canonicalJson([protocol.examples, protocol.lessons])),
    },
  };
}

/** One sentence for each way in which what will run differs from what was certified. */
export function mismatches(certificate: Certificate, subject: Subject): string[] {
  const { hashes, models, claims = [] } = certificate;
  const shortfall = claims.every(followsFromRates)
    ? `This protocol did not reach its target of ${formatGoal(certificate.target)}.`
    : 'This protocol did not pass all its claims.';
  const differences = [
    !certificate.certified && shortfall,
    hashes.experience !== subject.hashes.experience
      ? "The protocol's examples or lessons no longer match its certificate."
      : hashes.protocol !== subject.hashes.protocol && 'The protocol no longer matches its certificate.',
    hashes.domain !== subject.hashes.domain && 'The domain no longer matches the certificate.',
    canonicalJson(models) !== canonicalJson(subject.models) &&
      `The certificate is for ${models.join(', ')}, not ${subject.models.join(', ')}.`,
  ];
  return differences.filter((difference) => difference !== false);
}

/** A sentence if the domain is the one that was certified, but Espalier now grades its answers in another way. */
export function renewalNotice({ graders, hashes }: Certificate, domain: Domain): string | undefined {
  const changed = hashes.domain === domain.hash ? changedGraders(domain.graders, graders) : [];
  if (changed.length === 0) return undefined;
  return `This certificate should be renewed, because a grader that it used has changed (${changed.join(', ')}). Run \`espalier certify\` again.`;
}

export function writeCertificate(path: string, certificate: Certificate): void {
  writeFileAtomic(path, `${JSON.stringify(certificate, null, 2)}\n`);
}

function isCertificate(value: unknown): value is Certificate {
  const areAll = (type: string, keys: string[]) => keys.every((key) => typeof ownPath(value, key) === type);
  return (
    areAll('number', [
      'format',
      'target',
      'minCoverage',
      'confidence',
      'looks',
      'n',
      'answered',
      'correct',
      'lowerBound',
    ]) &&
    areAll('string', ['evidence', 'hashes.protocol', 'hashes.domain', 'hashes.experience']) &&
    areAll('boolean', ['certified']) &&
    ['models', 'gradedBy'].every((key) => Array.isArray(own(value, key)))
  );
}

export function readCertificate(path: string): Certificate {
  const text = readTextFile(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {}
  const format = own(value, 'format');
  if (typeof format === 'number' && format > CERTIFICATE_FORMAT) {
    throw new InputError(
      path,
      `it has format ${format}, and this Espalier reads up to ${CERTIFICATE_FORMAT}`,
      'Upgrade Espalier.',
    );
  }
  if (!isCertificate(value)) {
    throw new InputError(
      path,
      'this is no certificate',
      'Remove it, or make a new one with `espalier certify`.',
    );
  }
  return value;
}

/** The certificate that stands at a path that is about to be written, if one does. */
export function certificateAt(path: string): Certificate | undefined {
  try {
    return statSync(path).isFile() ? readCertificate(path) : undefined;
  } catch {
    return undefined;
  }
}

/** A warning, if an earlier certificate shows looks at what seem the same rows, of which this store knows nothing. */
export function forgottenLooks(earlier: Certificate | undefined, now: Certificate): string | undefined {
  if (earlier?.hashes.domain !== now.hashes.domain || earlier.n !== now.n) return undefined;
  if (earlier.looks <= now.looks) return undefined;
  return `The certificate that this replaces counted ${earlier.looks} looks, and this store knows of ${now.looks}. If the rows are the same, the new confidence is too high: use the earlier store, or fresh rows.`;
}

const EVIDENCE: Record<Evidence, string> = {
  measured: '',
  recorded: ', on recorded samples',
  simulated: ', on a simulated model',
};

/** The certificate in a sentence, and then what qualifies it. */
export function describeCertificate(certificate: Certificate): string[] {
  const { certified, minCoverage, confidence, looks, n, answered, correct, gradedBy, drawnAt } = certificate;
  const { unit, trial, caveat } = wordsFor(certificate.population);
  const score =
    minCoverage < 1
      ? `${correct} ${rightWord(certificate)} of ${answered} answered, of ${plural(n, `sealed ${trial}`)}`
      : `${correct} of ${plural(n, `sealed ${trial}`)}`;
  const basis = `with ${formatGoal(confidence)} confidence (${score}${EVIDENCE[certificate.evidence]})`;
  const claim =
    certificate.claims?.map(({ statement }) => statement).join(' and ') ?? describeGoal(certificate, unit);
  const gradingNote = gradingCaveat(certificate);
  const judges = gradedBy.filter((model) => model !== certificate.agreesWith);
  const bound = formatBound(certificate.lowerBound);
  const shown = certificate.checksOnlyForm
    ? `at least ${bound} well formed`
    : `an ${scoreWord(certificate)} of at least ${bound}`;
  const verdict = certified
    ? `Certified: this protocol ${claim}, ${basis}.`
    : `Not certified: the rows do not show that this protocol ${claim}. They show ${shown}, ${basis}.`;
  return [
    verdict,
    ...(gradingNote ? [gradingNote] : []),
    ...describeClaims(certificate.claims ?? []),
    ...(certificate.unread
      ? [`That settled it, so the other ${plural(certificate.unread, `sealed ${trial}`)} were not read.`]
      : []),
    ...(caveat ? [caveat] : []),
    ...(drawnAt ? [`It describes the models as they answered from ${formatDrawnAt(drawnAt)} on.`] : []),
    ...(judges.length > 0
      ? [`A model graded the answers (${judges.join(', ')}), so "right" means that it agreed.`]
      : []),
    ...(judges.some((judge) => certificate.models.includes(judge))
      ? ['A model that answers also grades, and may favour its own answers.']
      : []),
    ...(looks > 1
      ? [
          `This is look ${looks} at these rows. Each look has a stricter test than the last, so that their risks add up to less than twice what was asked. Certify on fresh rows to start again.`,
        ]
      : []),
  ];
}
