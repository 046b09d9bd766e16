import { formatCount, formatPercent } from '../core/format.ts';
import type { Trace } from '../measure/traces.ts';
import { mean } from '../stats/summary.ts';
import type { CurvePoint } from '../student/draft.ts';
import type { Candidate } from './candidate.ts';
import { gatedScores, thresholdsAt } from './moves/students/gates.ts';
import type { StudyView } from './study.ts';

const LEAST_GAIN = 0.003;
const CURVE_SHARES = [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];

/** The rows that one model, or the student, gave the answer to. */
export interface AnswerShare {
  /** A model's name, or `student`. */
  by: string;
  share: number;
  accuracy: number;
}

/** What happens when the student's least sure rows go elsewhere. */
export interface HandoverPoint {
  /** The share of rows that is handed over. */
  share: number;
  /** The student's accuracy on the rest. */
  kept: number;
  keptRows: number;
  /** The accuracy on all rows, or `null` where the fallback was not asked about so many. */
  overall: number | null;
  overallRows: number;
}

/** All its figures are out of fold: each row was answered by a fit that left it out. */
export interface StudentSummary {
  /** How many rows it learned from. */
  rows: number;
  embedder: string | null;
  accuracy: number;
  /** What `handover` hands to, in words. */
  fallback: string | null;
  handover: HandoverPoint[];
  learningCurve: CurvePoint[];
}

/** Who answers how much, the largest share first. */
export function answerShares(traces: readonly Trace[]): AnswerShare[] {
  return [...new Set(traces.flatMap(({ by }) => by ?? []))]
    .map((by) => {
      const theirs = traces.filter((trace) => trace.by === by);
      const accuracy = mean(theirs.map(({ outcome }) => Number(outcome === 'correct')));
      return { by, share: theirs.length / traces.length, accuracy };
    })
    .sort((a, b) => b.share - a.share);
}

/** The curve hands over to what the chosen protocol does, or else to the most accurate fallback that was tried. */
export function summarizeStudent(study: StudyView, chosen: Candidate): StudentSummary | null {
  const { student: alone, handovers, learningCurve = [] } = study.findings;
  if (!alone) return null;
  const tried = handovers.filter(({ fallback }) => fallback);
  const used = tried.filter(({ fallback }) => fallback === chosen.fallback);
  const accuracyOf = (scores: Candidate['scores']) => mean(scores.map(({ correct }) => correct));
  const [to] = (used.length > 0 ? used : tried).sort(
    (a, b) => b.widest - a.widest || accuracyOf(b.scores) - accuracyOf(a.scores),
  );
  const handover = thresholdsAt(alone, CURVE_SHARES).map((threshold, index) => {
    const kept = alone.scores.filter(({ confidence = 0 }) => index === 0 || confidence >= threshold);
    const scores =
      index === 0 ? alone.scores : to && threshold <= to.widest && gatedScores(alone, threshold, to.scores);
    return {
      share: 1 - kept.length / alone.scores.length,
      kept: accuracyOf(kept),
      keptRows: kept.length,
      overall: scores ? accuracyOf(scores) : null,
      overallRows: scores ? scores.length : 0,
    };
  });
  return {
    rows: (alone.protocol.student && study.measurer.outOfFold.get(alone.protocol.student)?.size) ?? 0,
    embedder: alone.protocol.student?.classifier.embedder?.name ?? null,
    accuracy: accuracyOf(alone.scores),
    fallback: to?.fallback?.edit ?? null,
    handover,
    learningCurve,
  };
}

/** Errors tend to fall by a like factor with each doubling of the rows, so the last doubling suggests the next. */
export function describeLearning({ learningCurve }: StudentSummary): string | false {
  const [before, last] = learningCurve.slice(-2);
  if (!before || !last) return false;
  const gain = last.accuracy - before.accuracy;
  const seen = `Going from ${formatCount(before.rows)} to ${formatCount(last.rows)} labelled rows took the student from ${formatPercent(before.accuracy)} to ${formatPercent(last.accuracy)}.`;
  const next = (gain * (1 - last.accuracy)) / (1 - before.accuracy || 1);
  return next < LEAST_GAIN
    ? `${seen} More of the same rows would add little.`
    : `${seen} Twice as many again might add about ${(next * 100).toFixed(1)} points.`;
}
