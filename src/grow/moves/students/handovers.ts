import { formatPercent } from '../../../core/format.ts';
import { mean } from '../../../stats/summary.ts';
import { isPortable } from '../../build.ts';
import { type Candidate, frontOf, type RowScore } from '../../candidate.ts';
import type { Handover } from '../../findings.ts';
import { type Move, noCalls, type Rounds } from '../../move.ts';
import { ALL_BUT_CERTAIN } from '../../select.ts';
import type { StudyView } from '../../study.ts';
import { bestSingle } from '../single-calls.ts';
import { asksStudent, gate, gatedScores, thresholdsAt } from './gates.ts';

/** The shares of rows that are handed to a model in turn, until a gate is sure to pass. */
const WIDENING = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7];
/** The shares at which gates are forecast: each a twentieth more than the last, from 1% to about 90%. */
const FINE_SHARES = Array.from({ length: 93 }, (_, step) => 0.01 * 1.05 ** step);
/** Gates that hand over fewer rows share the draws of those above them, so even a long shot is worth a test. */
const LEAST_CHANCE = 0.002;
/** Each is written out with its own copy of the student. */
const MOST_GATES = 12;
/** A model gets no more rows once it has done no better than the student on this many. */
const FAIR_TRIAL = 50;

/** The price of the cheapest protocol that is all but certain to pass. */
function certainPrice(study: StudyView): number {
  const standings = study.finishers.map((each) => study.standing(each));
  return Math.min(
    ...standings.flatMap((each) => (study.odds.chance(each) >= ALL_BUT_CERTAIN ? each.price : [])),
  );
}

/** Whether the rows that the student keeps hold so few errors that a perfect fallback would meet the target. */
function couldPass(study: StudyView, alone: Candidate, threshold: number): boolean {
  const errors = alone.scores.map(({ confidence = 0, correct }) =>
    confidence >= threshold ? 1 - correct : 0,
  );
  return 1 - mean(errors) >= study.odds.aim;
}

/**
 * Hands more and more rows to a fallback that has not answered them all, and pays only for those. The fewer it hands
 * over, the more rows it is scored on, so each step costs at most one pass over the search rows.
 */
async function* widen(study: StudyView, alone: Candidate, fallback: Candidate | undefined): Rounds {
  const price = fallback ? study.standing(fallback).price : 0;
  const thresholds = thresholdsAt(alone, WIDENING);
  for (const [step, share] of WIDENING.entries()) {
    const threshold = thresholds[step] ?? 0;
    if (share * price >= certainPrice(study)) return;
    if (!couldPass(study, alone, threshold) && step < WIDENING.length - 1) continue;
    const [trial] = yield {
      proposals: [gate(study, alone, threshold, fallback)],
      activity: `Handing over ${formatPercent(share)} of rows`,
      trial: fallback ? Math.ceil(study.rows.length / share) : study.allRows.length,
    };
    if (!trial) return;
    const { scores } = trial.candidate;
    study.findings.handovers.push({ fallback, scores, widest: threshold });
    const gains = scores.flatMap(({ correct }, row) => {
      const own = alone.scores[row] as RowScore;
      return (own.confidence ?? 0) < threshold ? correct - own.correct : [];
    });
    if (fallback && gains.length >= FAIR_TRIAL && mean(gains) <= 0) return;
  }
}

/** From scores that are already known, the gates that no other beats and that may pass, the safest first. */
function promisingGates(study: StudyView, alone: Candidate, handovers: readonly Handover[]) {
  const thresholds = [...new Set(thresholdsAt(alone, FINE_SHARES))];
  const forecasts = handovers.flatMap((handover) =>
    thresholds
      .filter((threshold) => threshold <= handover.widest)
      .map((threshold) => {
        const scores = gatedScores(alone, threshold, handover.scores);
        return {
          handover,
          threshold,
          standing: study.standingOf(scores, (handover.fallback?.fitted ?? 0) + 1),
        };
      }),
  );
  const rivals = study
    .front()
    .map((each) => ({ handover: undefined, threshold: 0, standing: study.standing(each) }));
  const hopeful: typeof forecasts = [];
  for (const each of frontOf([...rivals, ...forecasts], ({ standing }) => standing).toReversed()) {
    const chance = study.odds.chance(each.standing);
    if (each.handover && chance >= LEAST_CHANCE) hopeful.unshift(each);
    if (chance >= ALL_BUT_CERTAIN) break;
  }
  const stride = Math.max(1, (hopeful.length - 1) / (MOST_GATES - 1));
  return hopeful.filter((_, place) => place === Math.round(Math.round(place / stride) * stride));
}

/** Proposes gates to all that has been measured since the last time. They replay stored draws. */
async function* fitGates(study: StudyView, alone: Candidate): Rounds {
  const { handovers } = study.findings;
  const fallbacks = study.front(study.finishers.filter(({ protocol }) => !asksStudent(protocol)));
  for (const fallback of fallbacks.filter((each) => isPortable(each.protocol, study.learned))) {
    if (!handovers.some(({ scores }) => scores === fallback.scores))
      handovers.push({ fallback, scores: fallback.scores, widest: 1 });
  }
  for (const { handover, threshold } of promisingGates(study, alone, handovers)) {
    const { fallback, scores } = handover;
    const proposals = [gate(study, alone, threshold, fallback)];
    yield { proposals, activity: 'Replaying gates', trial: scores.length, replays: fallback?.replays };
  }
}

/** Gates from the student to plain calls. They come before prompts and the pilot, which they may make needless. */
export const firstHandovers: Move = {
  name: 'gates to plain calls',
  mostCalls: ({ student, buysKeys, models, training, siblings }) =>
    student && !buysKeys ? models.map((model) => ({ model, calls: training.length + siblings.length })) : [],
  async *propose(study) {
    const { student } = study.findings;
    if (!student) return;
    if (study.goal.minCoverage < 1) yield* widen(study, student, undefined);
    const unfinished = study.models
      .flatMap((model) => bestSingle(study, model) ?? [])
      .filter(({ scores }) => scores.length < study.rows.length);
    for (const plain of unfinished.sort((a, b) => study.standing(a).price - study.standing(b).price))
      yield* widen(study, student, plain);
    yield* fitGates(study, student);
  },
};

/** Gates from the student to the prompts, votes and cascades that the search has found. */
export const laterHandovers: Move = {
  name: 'gates to grown protocols',
  mostCalls: noCalls,
  async *propose(study) {
    const { student } = study.findings;
    if (student) yield* fitGates(study, student);
  },
};
