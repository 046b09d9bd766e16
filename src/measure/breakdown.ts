import { countsOf } from '../stats/summary.ts';
import type { Trace } from './traces.ts';

const MOST_CONFUSIONS = 10;
/** Where no rule lists the labels, a key is a class only if so many rows have it. A rarer one would quote a row. */
const FEWEST_ROWS = 5;
/** Such answers are no classes at all unless this share of keys are. */
const LEAST_COVERED = 0.5;

export interface ClassFigures {
  /** The rows whose key has this label. */
  n: number;
  /** The share of those whose answer has it. `null` if there are none. */
  recall: number | null;
  /** Of the answers that have it, the share whose key does. `null` if no answer has it. */
  precision: number | null;
}

/** Of a set of labels, it names only those that were missed and those that were added. */
export interface Confusion {
  expected: string | null;
  /** `null` where the answer had no label in its place. */
  given: string | null;
  n: number;
}

/** Where a protocol does well and badly. */
export interface Breakdown {
  /** By label. Absent unless answers are labels. */
  classes?: Record<string, ClassFigures>;
  /** The commonest first. */
  confusions?: Confusion[];
  /** By name. Absent unless the rows fall in several. */
  slices?: Record<string, { n: number; accuracy: number }>;
}

type Graded = Pick<Trace, 'outcome' | 'slice' | 'labels'>;
type Labelled = { key: string[]; given: string[] };

const largestFirst = (counts: Map<string, number>) =>
  [...counts].sort(([a, ofA], [b, ofB]) => ofB - ofA || (a < b ? -1 : 1));

function confusionsIn(rows: readonly Labelled[]): Confusion[] {
  const lacking = (some: string[], others: string[]) =>
    some.filter((label) => !others.includes(label)).join(', ') || null;
  const pairs = rows.map(({ key, given }) => [lacking(key, given), lacking(given, key)]);
  const errors = pairs.filter((pair) => pair.some(Boolean)).map((pair) => JSON.stringify(pair));
  return largestFirst(countsOf(errors))
    .slice(0, MOST_CONFUSIONS)
    .map(([pair, n]) => {
      const [expected = null, given = null] = JSON.parse(pair) as (string | null)[];
      return { expected, given, n };
    });
}

function byClass(rows: readonly Graded[], isListed: boolean): Breakdown {
  const all = rows.flatMap(({ labels }) =>
    labels ? { key: labels.key ?? [], given: labels.given ?? [] } : [],
  );
  const allKeys = all.flatMap(({ key }) => key);
  const ofKeys = countsOf(allKeys);
  const isClass = (label: string) => isListed || (ofKeys.get(label) ?? 0) >= FEWEST_ROWS;
  if (allKeys.filter(isClass).length <= LEAST_COVERED * allKeys.length) return {};

  const labelled = all.map(({ key, given }) => ({ key: key.filter(isClass), given: given.filter(isClass) }));
  const ofAnswers = countsOf(labelled.flatMap(({ given }) => given));
  const found = countsOf(labelled.flatMap(({ key, given }) => key.filter((label) => given.includes(label))));
  const sizes = new Map(
    [...ofKeys.keys(), ...ofAnswers.keys()].filter(isClass).map((label) => [label, ofKeys.get(label) ?? 0]),
  );
  const shareOf = (label: string, total = 0) => (total === 0 ? null : (found.get(label) ?? 0) / total);
  const classes = largestFirst(sizes).map(([label, n]) => [
    label,
    { n, recall: shareOf(label, n), precision: shareOf(label, ofAnswers.get(label)) },
  ]);
  return { classes: Object.fromEntries(classes), confusions: confusionsIn(labelled) };
}

function bySlice(rows: readonly Graded[]): Breakdown {
  const slicesOf = (some: readonly Graded[]) => countsOf(some.flatMap(({ slice }) => slice ?? []));
  const [sizes, right] = [slicesOf(rows), slicesOf(rows.filter(({ outcome }) => outcome === 'correct'))];
  const slices = largestFirst(sizes).map(([name, n]) => [name, { n, accuracy: (right.get(name) ?? 0) / n }]);
  return slices.length > 1 ? { slices: Object.fromEntries(slices) } : {};
}

/** `listsLabels` says whether a rule does. Where abstaining is allowed, a slice counts only its answered rows. */
export function breakdownOf(rows: readonly Graded[], { listsLabels = false, minCoverage = 1 }): Breakdown {
  const counted = rows.filter(({ outcome }) => minCoverage === 1 || outcome !== 'abstained');
  return { ...byClass(rows, listsLabels), ...bySlice(counted) };
}

/** The classes with the most missed rows first, and then the largest. */
export function worstFirst(classes: NonNullable<Breakdown['classes']>): (ClassFigures & { label: string })[] {
  const missed = ({ n, recall }: ClassFigures) => Math.round(n * (1 - (recall ?? 1)));
  return Object.entries(classes)
    .map(([label, figures]) => ({ label, ...figures }))
    .sort((a, b) => missed(b) - missed(a) || b.n - a.n);
}
