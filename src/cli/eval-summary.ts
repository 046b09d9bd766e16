import { describeClaims } from '../certify/claims/claim.ts';
import { excerpt, formatBound, formatGoal, formatPercent, formatSpend, plural } from '../core/format.ts';
import { type Grading, gradingCaveat, rightWord } from '../domain/graders.ts';
import { type Breakdown, worstFirst } from '../measure/breakdown.ts';
import { describeConstant } from '../measure/constant.ts';
import type { EvaluateResult } from '../operations/evaluate.ts';
import { describeReplay } from '../session/draw-dates.ts';
import { formatTable } from './table.ts';

export function describeOutcomes(outcomes: Record<string, number>, grading: Grading = {}): string {
  const nameOf = (kind: string) =>
    kind === 'correct' && rightWord(grading) !== 'right' ? rightWord(grading) : kind.replace('_', ' ');
  const counts = Object.entries(outcomes).filter(([, count]) => count > 0);
  return `Outcomes: ${counts.map(([kind, count]) => `${count} ${nameOf(kind)}`).join(', ')}.`;
}

const MOST = { classes: 12, confusions: 5 };

function describeBreakdown({ classes = {}, confusions = [], slices, agreesWith }: Breakdown & Grading) {
  const share = (value: number | null) => (value === null ? '-' : formatPercent(value));
  const named = (label: string | null) => (label === null ? 'no label' : `"${excerpt(label)}"`);
  const all = worstFirst(classes);
  const classRows = all
    .slice(0, MOST.classes)
    .map(({ label, n, recall, precision }) => [excerpt(label), `${n}`, share(recall), share(precision)]);
  const which =
    all.length > MOST.classes ? ` (of ${all.length}, those most often missed; --json has all)` : '';
  const confused = confusions
    .slice(0, MOST.confusions)
    .map(
      ({ expected, given, n }) => `  expected ${named(expected)}, gave ${named(given)}: ${plural(n, 'row')}`,
    );
  const sliceRows = Object.entries(slices ?? {}).map(([name, { n, accuracy }]) => [
    excerpt(name),
    `${n}`,
    share(accuracy),
  ]);
  return [
    all.length > 0 &&
      `By class${which}:\n${formatTable([['', 'rows', 'recall', 'precision'], ...classRows])}`,
    confused.length > 0 && `Commonest confusions:\n${confused.join('\n')}`,
    slices &&
      `By slice:\n${formatTable([['', 'rows', agreesWith ? 'agreement' : 'accuracy'], ...sliceRows])}`,
  ];
}

export function describeEvaluation(result: EvaluateResult, split: string, confidence: number): string {
  const { n, answered, correct, accuracy, coverage, lowerBound, evidence, fields, failures } = result;
  const rows = plural(n, split === 'all' ? 'row' : `${split} row`);
  const failureLines = failures.map(({ outcome, id, output, reason }) =>
    [
      '  ',
      outcome,
      id !== undefined && ` (id ${excerpt(id, 24)})`,
      ': ',
      output !== undefined && `"${excerpt(output)}" `,
      excerpt(reason ?? '', 120),
    ]
      .filter(Boolean)
      .join(''),
  );
  return [
    `${result.checksOnlyForm ? 'Well formed:' : result.agreesWith ? 'Agreement' : 'Accuracy'} ${formatPercent(accuracy)} (${correct} of ${answered}) on ${rows}, ${evidence}; ` +
      `at least ${formatBound(lowerBound)} with ${formatGoal(confidence)} confidence.`,
    gradingCaveat(result),
    coverage < 1 && `It answers ${formatPercent(coverage)} of them.`,
    ...describeClaims(result.claims),
    result.constant && describeConstant(result.constant),
    describeOutcomes(result.outcomes, result),
    fields &&
      `By field:\n${formatTable(Object.entries(fields).map(([name, share]) => [excerpt(name), formatPercent(share)]))}`,
    ...describeBreakdown(result),
    failureLines.length > 0 && `Some failures:\n${failureLines.join('\n')}`,
    `Per task: ${formatSpend(result.perTask)}. This run spent ${formatSpend(result.spent)}.`,
    describeReplay(result),
  ]
    .filter(Boolean)
    .join('\n');
}
