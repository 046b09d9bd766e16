import { type Labelled, labelledAmong, type Teaching } from '../../../measure/teaching.ts';
import { countsOf } from '../../../stats/summary.ts';
import { MOST_LABELS } from '../../../student/training.ts';
import type { SearchPlan } from '../../plan.ts';

const FEWEST_ROWS = 20;
/** Answers are no closed set if more than this share of rows have one that no other row has. */
const MOST_UNIQUE_SHARE = 0.25;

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
  const labelled = labelledAmong(
    measurer.domain,
    student ? [...scoring, ...training, ...siblings, ...picked] : [],
  );
  const counts = [...countsOf(labelled.flatMap(({ labels }) => labels)).values()];
  const unique = counts.filter((count) => count === 1).length;
  const isClosed =
    counts.length > 1 && counts.length <= MOST_LABELS && unique <= MOST_UNIQUE_SHARE * labelled.length;
  return isClosed && labelled.length >= FEWEST_ROWS ? labelled : [];
}

export function teachingIn({ measurer: { domain, session }, embedder }: SearchPlan): Teaching {
  return { domain, session, embedder };
}
