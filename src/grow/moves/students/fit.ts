import { ProviderError, StoppedError } from '../../../core/errors.ts';
import { formatPercent } from '../../../core/format.ts';
import type { Domain } from '../../../domain/types.ts';
import { embeddingOf } from '../../../engine/insight.ts';
import { TEXTS_AT_ONCE } from '../../../experience/meaning.ts';
import { runRows } from '../../../measure/row-runner.ts';
import type { Row } from '../../../measure/split.ts';
import type { Embedder } from '../../../model/embed/types.ts';
import type { Session } from '../../../session/session.ts';
import { pValueAbove } from '../../../stats/binomial.ts';
import { learningCurve } from '../../../student/draft.ts';
import { fitStudent } from '../../../student/fit.ts';
import type { Prediction } from '../../../student/predict.ts';
import { MOST_LABELS, type TrainingOptions } from '../../../student/training.ts';
import { singleCall } from '../../build.ts';
import { type Move, noCalls } from '../../move.ts';
import type { SearchPlan } from '../../plan.ts';
import type { StudyView } from '../../study.ts';
import { STUDENT_ACTION } from './gates.ts';

const FEWEST_ROWS = 20;
/** Answers are no closed set if more than this share of rows have one that no other row has. */
const MOST_UNIQUE_SHARE = 0.25;
/** A student may be of use on just its surest rows, so it is judged on each of these shares of them. */
const SUREST_SHARES = [0.1, 0.3, 1];
/** How unlikely it must be that a constant answer would do as well. */
const MOST_CHANCE_OF_LUCK = 0.005;
/** Its surest rows must come this near to the accuracy that is needed. */
const NEAR_ENOUGH = 0.9;

interface Labelled {
  row: Row;
  labels: string[];
}

/** Where labels alone make no answer, as with several fields, each whole answer is one label. */
function labelsOf(domain: Domain, { instance }: Row): string[] | undefined {
  if (domain.classes?.isWholeAnswer) return domain.keyLabelsOf(instance);
  const solution = domain.solutionOf(instance);
  return solution === undefined ? undefined : [solution];
}

function countsOf(values: readonly string[]): number[] {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts.values()];
}

/** The unsealed rows with their labels, or none if the answers are no closed set. */
export function teachingRows({ measurer, scoring, training, siblings, student }: SearchPlan): Labelled[] {
  const labelled = (student ? [...scoring, ...training, ...siblings] : []).flatMap((row) => {
    const labels = labelsOf(measurer.domain, row);
    return labels ? [{ row, labels }] : [];
  });
  const counts = countsOf(labelled.flatMap(({ labels }) => labels));
  const unique = counts.filter((count) => count === 1).length;
  const isClosed =
    counts.length > 1 && counts.length <= MOST_LABELS && unique <= MOST_UNIQUE_SHARE * labelled.length;
  return isClosed && labelled.length >= FEWEST_ROWS ? labelled : [];
}

async function vectorsOf(session: Session, embedder: Embedder, rows: readonly Labelled[]) {
  const embed = async ({ row }: Labelled) => (await embeddingOf(embedder, row.task)).vector;
  try {
    return await runRows(session, rows, embed, { activity: 'Embedding rows', atOnce: TEXTS_AT_ONCE });
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    throw new StoppedError(
      'outage',
      `${embedder.name} failed: ${error.message} Run the same command to resume.`,
    );
  }
}

/** Why the student is of no use, if it is not. Answering some rows at random would also lower the cost. */
function objectionTo(study: StudyView, rows: readonly Labelled[], outOfFold: readonly Prediction[]) {
  const spelt = (labels: readonly string[]) => JSON.stringify(labels.toSorted());
  const constant = Math.max(...countsOf(rows.map(({ labels }) => spelt(labels)))) / rows.length;
  const surestFirst = outOfFold
    .map(({ labels, confidence }, index) => ({
      confidence,
      right: spelt(labels) === spelt(rows[index]?.labels ?? []),
    }))
    .sort((a, b) => b.confidence - a.confidence);
  const parts = SUREST_SHARES.map((share) => {
    const part = surestFirst.slice(0, Math.ceil(share * rows.length));
    return { n: part.length, right: part.filter(({ right }) => right).length };
  });
  const best = Math.max(...parts.map(({ right, n }) => right / n));
  if (!parts.some(({ right, n }) => pValueAbove(constant, right, n) <= MOST_CHANCE_OF_LUCK))
    return `it does no better than giving every row the commonest answer, which is right on ${formatPercent(constant)}`;
  if (best < NEAR_ENOUGH * study.odds.aim)
    return `it is right on only ${formatPercent(best)} of even its surest rows`;
  return undefined;
}

/** Fits a student to all unsealed rows. On each of them, the search then sees the answer of a fit that left it out. */
export const student: Move = {
  name: 'student',
  mostCalls: noCalls,
  async *propose(study) {
    const { plan, measurer, findings } = study;
    const { session, domain } = measurer;
    const rows = teachingRows(plan);
    if (rows.length === 0) return;
    const { embedder } = plan;
    const vectors = embedder ? await vectorsOf(session, embedder, rows) : [];
    const options: TrainingOptions = {
      rows: rows.map(({ row, labels }, index) => ({
        input: { fields: row.task.fields, vector: vectors[index] },
        labels,
        group: row.group ?? row.task.key,
      })),
      several: domain.classes?.isWholeAnswer && domain.classes.several,
      features: embedder ? 'both' : 'ngrams',
      seed: session.seed,
      signal: session.signal,
    };
    const { student: classifier, outOfFold } = await fitStudent({
      ...options,
      embedder: embedder && { name: embedder.name, fingerprint: embedder.fingerprint },
      onProgress: (done, total) => session.progress('Fitting a student', done, total),
    });
    const objection = objectionTo(study, rows, outOfFold);
    if (objection) {
      findings.explanation.push(`A student was fitted and set aside: ${objection}.`);
      return;
    }

    const keys = rows.map(({ row }) => row.task.key);
    const carried = { classifier, sources: [...new Set(keys)].sort() };
    measurer.outOfFold.set(carried, new Map(keys.map((key, index) => [key, outOfFold[index] as Prediction])));
    const protocol = singleCall({ ...plan.learned, student: carried }, STUDENT_ACTION);
    const proposals = [{ protocol, edit: 'the student alone' }];
    const [trial] = yield { proposals, activity: 'Scoring the student', trial: study.allRows.length };
    session.progress('Drawing the learning curve');
    if (trial) findings.student = { alone: trial.candidate, learningCurve: await learningCurve(options) };
  },
};
