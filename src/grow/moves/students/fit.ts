import { formatPercent } from '../../../core/format.ts';
import { type Labelled, trainingOn } from '../../../measure/teaching.ts';
import { pValueAbove } from '../../../stats/binomial.ts';
import { countsOf } from '../../../stats/summary.ts';
import { learningCurve } from '../../../student/draft.ts';
import { fitStudent } from '../../../student/fit.ts';
import type { Prediction } from '../../../student/predict.ts';
import type { TrainingOptions } from '../../../student/training.ts';
import { singleCall } from '../../build.ts';
import { type Move, noCalls } from '../../move.ts';
import type { StudyView } from '../../study.ts';
import { STUDENT_ACTION } from './gates.ts';
import { spelt, teachingIn, teachingRows } from './rows.ts';

/** A student may be of use on just its surest rows, so it is judged on each of these shares of them. */
const SUREST_SHARES = [0.1, 0.3, 1];
/** How unlikely it must be that a constant answer would do as well. */
const MOST_CHANCE_OF_LUCK = 0.005;
/** Its surest rows must come this near to the accuracy that is needed. */
const NEAR_ENOUGH = 0.9;
/** With more labels than this, embeddings nearly always help, and a second fit without them is not worth its time. */
const FEW_LABELS = 10;

interface Outcome {
  key: string;
  confidence: number;
  isRight: boolean;
}

const rightIn = (outcomes: readonly Outcome[]) => outcomes.filter(({ isRight }) => isRight).length;

/** Why the student is of no use, if it is not. Answering some rows at random would also lower the cost. */
function objectionTo(outcomes: readonly Outcome[], aim: number): string | undefined {
  const constant =
    [...countsOf(outcomes.map(({ key }) => key)).values()].reduce((a, b) => Math.max(a, b), 0) /
    outcomes.length;
  const surestFirst = outcomes.toSorted((a, b) => b.confidence - a.confidence);
  const parts = SUREST_SHARES.map((share) => surestFirst.slice(0, Math.ceil(share * outcomes.length)));
  if (!parts.some((part) => pValueAbove(constant, rightIn(part), part.length) <= MOST_CHANCE_OF_LUCK))
    return `it does no better than giving every row the commonest answer, which scores ${formatPercent(constant)}`;
  const best = Math.max(...parts.map((part) => rightIn(part) / part.length));
  return best < NEAR_ENOUGH * aim
    ? `it scores only ${formatPercent(best)} on even its surest rows`
    : undefined;
}

/** `outcomes` leaves out the rows that were picked for their difficulty. */
async function fitted(study: StudyView, rows: readonly Labelled[], options: TrainingOptions) {
  const { embedder } = study.plan;
  const { student: classifier, outOfFold } = await fitStudent({
    ...options,
    embedder: embedder && { name: embedder.name, fingerprint: embedder.fingerprint },
    onProgress: (done, total) => study.measurer.session.progress('Fitting a student', done, total),
  });
  const random = new Set(study.allRows);
  const outcomes = rows.flatMap(({ row, labels }, index): Outcome[] => {
    const { confidence, labels: given } = outOfFold[index] as Prediction;
    return random.has(row)
      ? [{ key: spelt(labels), confidence, isRight: spelt(given) === spelt(labels) }]
      : [];
  });
  return { options, classifier, outOfFold, outcomes };
}

/** The student that does best out of fold. On a tie, the one that needs no embedder. */
async function bestFit(study: StudyView, rows: readonly Labelled[]) {
  const options = await trainingOn(teachingIn(study.plan), rows);
  const usual = await fitted(study, rows, options);
  if (options.features === 'ngrams' || usual.classifier.labels.length > FEW_LABELS) return usual;
  const plainer = await fitted(study, rows, { ...options, features: 'ngrams' });
  return rightIn(plainer.outcomes) >= rightIn(usual.outcomes) ? plainer : usual;
}

/** Fits a student to all unsealed rows. On each of them, the search then sees the answer of a fit that left it out. */
export const student: Move = {
  name: 'student',
  mostCalls: noCalls,
  async *propose(study) {
    const { plan, measurer, findings } = study;
    const rows = teachingRows(plan);
    if (rows.length === 0) return;
    const { options, classifier, outOfFold, outcomes } = await bestFit(study, rows);
    const objection = objectionTo(outcomes, study.odds.aim);
    if (objection) {
      findings.objectionToStudent = objection;
      return;
    }

    const keys = rows.map(({ row }) => row.task.key);
    // The rows that it passed over are no fair sample either: they are those that it was surest of.
    const considered = [...plan.scoring, ...plan.training, ...plan.siblings].map(({ task }) => task.key);
    const carried = { classifier, sources: [...new Set([...keys, ...considered])].sort() };
    measurer.outOfFold.set(carried, new Map(keys.map((key, index) => [key, outOfFold[index] as Prediction])));
    const protocol = singleCall({ ...study.learned, student: carried }, STUDENT_ACTION);
    const proposals = [{ protocol, edit: 'the student alone' }];
    const [trial] = yield { proposals, activity: 'Scoring the student', trial: study.allRows.length };
    measurer.session.progress('Drawing the learning curve');
    findings.learningCurve ??= await learningCurve(options);
    findings.student = trial?.candidate;
  },
};
