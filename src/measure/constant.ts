import { excerpt, formatGoal, formatPercent, plural } from '../core/format.ts';
import type { Domain } from '../domain/types.ts';
import { countsOf } from '../stats/summary.ts';
import type { RowResult } from './grader.ts';

/** Where no rule lists the labels, a key must be on so many rows to count as a class. Rarer ones are not quoted. */
const FEWEST_ROWS = 5;
const MOST_NAMED = 5;

/** What a protocol must be seen beside: a high accuracy may come of giving the commonest answer every time. */
export interface Constant {
  /** The commonest key. `null` where that is no class, since it would quote a row. */
  answer: string | null;
  /** Of giving that answer on every row. */
  accuracy: number;
  /** The classes that the protocol found on none of their rows, largest first. */
  neverFound: { label: string; n: number }[];
}

function commonestFirst(values: readonly string[]): [value: string, count: number][] {
  return [...countsOf(values)].sort(([a, ofA], [b, ofB]) => ofB - ofA || Number(a > b) - Number(a < b));
}

/** `null` where rows have no key to repeat, as when only code or a judge grades. */
export function constantOf(domain: Domain, scored: readonly RowResult[]): Constant | null {
  const { classes } = domain;
  const labelled = scored.map(({ row, result: { answer } }) => ({
    labels: domain.keyLabelsOf(row.instance),
    solution: domain.solutionOf(row.instance),
    given: (answer && classes?.labelsOf(answer)) ?? [],
  }));
  const keys = labelled.flatMap(({ labels, solution }) => {
    if (labels && classes?.isWholeAnswer) return classes.several ? JSON.stringify(labels) : labels;
    return solution === undefined ? [] : domain.read(solution).key;
  });
  const [[answer, count] = []] = commonestFirst(keys);
  if (answer === undefined || count === undefined) return null;

  const isClass = (rows: number) => classes?.labels !== undefined || rows >= FEWEST_ROWS;
  const found = new Set(
    labelled.flatMap(({ labels = [], given }) => labels.filter((one) => given.includes(one))),
  );
  return {
    answer: classes?.isWholeAnswer && isClass(count) ? answer : null,
    accuracy: count / scored.length,
    neverFound: commonestFirst(labelled.flatMap(({ labels = [] }) => labels))
      .filter(([label, n]) => isClass(n) && !found.has(label))
      .map(([label, n]) => ({ label, n })),
  };
}

const always = ({ answer }: Constant) =>
  answer === null ? 'The best constant answer' : `A constant answer, always "${excerpt(answer)}",`;

export function describeConstant(constant: Constant): string {
  return `${always(constant)} scores ${formatPercent(constant.accuracy)} on these rows.`;
}

/** `bar` is a target, of which 0 is none, or else the accuracy that was measured. */
export function constantWarnings(
  constant: Constant | null,
  bar: { target: number } | { accuracy: number },
): string[] {
  if (!constant) return [];
  const { accuracy, neverFound } = constant;
  const [name, level] =
    'target' in bar
      ? [`The target of ${formatGoal(bar.target)}`, bar.target]
      : [`The score of ${formatPercent(bar.accuracy)}`, bar.accuracy];
  const named = neverFound
    .slice(0, MOST_NAMED)
    .map(({ label, n }) => `"${excerpt(label)}" (0 of ${plural(n, 'row')})`);
  const more = neverFound.length > named.length ? `, and ${neverFound.length - named.length} more` : '';
  return [
    (level > 0 || 'accuracy' in bar) &&
      level <= accuracy &&
      `${name} is no better than a constant answer, which scores ${formatPercent(accuracy)} without reading the input. It does not show that the protocol is of any use.`,
    named.length > 0 &&
      `The protocol never found ${named.join(', ')}${more}. The score is an average, and promises nothing about a class.`,
  ].filter((warning) => warning !== false);
}
