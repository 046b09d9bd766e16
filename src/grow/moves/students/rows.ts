import { ProviderError, StoppedError } from '../../../core/errors.ts';
import { studentInputOf } from '../../../engine/insight.ts';
import { TEXTS_AT_ONCE } from '../../../experience/meaning.ts';
import { labelsOf } from '../../../measure/out-of-fold.ts';
import { runRows } from '../../../measure/row-runner.ts';
import type { Row } from '../../../measure/split.ts';
import { countsOf } from '../../../stats/summary.ts';
import type { StudentInput } from '../../../student/features.ts';
import { MOST_LABELS, type TrainingOptions } from '../../../student/training.ts';
import type { SearchPlan } from '../../plan.ts';

const FEWEST_ROWS = 20;
/** Answers are no closed set if more than this share of rows have one that no other row has. */
const MOST_UNIQUE_SHARE = 0.25;

export interface Labelled {
  row: Row;
  labels: string[];
}

/** Equal for equal sets of labels. */
export const spelt = (labels: readonly string[]): string => JSON.stringify(labels.toSorted());

/** The unsealed rows that have keys, or none if the answers are no closed set. */
export function teachingRows({
  measurer,
  scoring,
  training,
  siblings,
  picked = [],
  student,
}: SearchPlan): Labelled[] {
  const labelled = (student ? [...scoring, ...training, ...siblings, ...picked] : []).flatMap((row) => {
    const labels = labelsOf(measurer.domain, row);
    return labels ? [{ row, labels }] : [];
  });
  const counts = [...countsOf(labelled.flatMap(({ labels }) => labels)).values()];
  const unique = counts.filter((count) => count === 1).length;
  const isClosed =
    counts.length > 1 && counts.length <= MOST_LABELS && unique <= MOST_UNIQUE_SHARE * labelled.length;
  return isClosed && labelled.length >= FEWEST_ROWS ? labelled : [];
}

/** What a student reads of each row. */
export async function inputsOf(
  { measurer, embedder }: SearchPlan,
  rows: readonly Row[],
): Promise<Map<Row, StudentInput>> {
  const read = async (row: Row): Promise<[Row, StudentInput]> => [
    row,
    await studentInputOf(row.task, embedder),
  ];
  try {
    return new Map(
      await runRows(measurer.session, rows, read, {
        activity: embedder ? 'Embedding rows' : 'Reading rows',
        atOnce: TEXTS_AT_ONCE,
      }),
    );
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    throw new StoppedError(
      'outage',
      `${embedder?.name} failed: ${error.message} Run the same command to resume.`,
    );
  }
}

export function trainingOptions({ measurer, embedder }: SearchPlan): Omit<TrainingOptions, 'rows'> {
  const { classes } = measurer.domain;
  const { seed, signal } = measurer.session;
  return {
    several: classes?.isWholeAnswer && classes.several,
    features: embedder ? 'both' : 'ngrams',
    seed,
    signal,
  };
}
