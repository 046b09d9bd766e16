import { describeCertificate } from '../certify/certificate.ts';
import { formatCount, formatGoal, formatPercent, formatSpend, formatUsd, plural } from '../core/format.ts';
import { gradingCaveat, rightWord, scoreWord } from '../domain/graders.ts';
import type { Economics } from '../grow/diagnosis.ts';
import type { Estimate } from '../grow/estimate.ts';
import type { Projection } from '../grow/findings.ts';
import { describeTeacher } from '../grow/moves/teacher.ts';
import type { Figures, GrowResult } from '../grow/result.ts';
import { describeLearning, type StudentSummary } from '../grow/student-summary.ts';
import { describeConstant } from '../measure/constant.ts';
import { describeReplay } from '../session/draw-dates.ts';
import { formatTable } from './table.ts';

const EVIDENCE = { measured: 'Measured', recorded: 'Replayed from recorded samples', simulated: 'Simulated' };

const SHOWN_HANDOVERS = [0, 0.04, 0.08, 0.18, 0.28, 0.48];

function comparisonTable(result: GrowResult): string {
  const { comparison, evidence } = result;
  const [first] = comparison;
  if (!first) return '';
  const any = (test: (figures: Figures) => boolean) => comparison.some(test);
  const columns: [shown: boolean, heading: string, cell: (figures: Figures) => string][] = [
    [true, '', ({ name }) => name],
    [true, scoreWord(result), ({ accuracy }) => formatPercent(accuracy)],
    [true, '95% interval', ({ interval }) => interval.map(formatPercent).join('–')],
    [any(({ n }) => n !== first.n), 'rows', ({ n }) => formatCount(n)],
    [any(({ coverage }) => coverage < 1), 'answers', ({ coverage }) => formatPercent(coverage)],
    [true, 'calls', ({ perTask }) => formatCount(perTask.calls)],
    [true, 'tokens', ({ perTask }) => `${perTask.estimated ? '~' : ''}${formatCount(perTask.tokens)}`],
    [
      any(({ perTask }) => perTask.usd !== 0),
      'cost',
      ({ perTask }) =>
        perTask.usd === null ? 'unknown' : `${perTask.estimated ? '~' : ''}${formatUsd(perTask.usd)}`,
    ],
    [
      any(({ latencyMs }) => latencyMs > 0),
      'latency',
      ({ latencyMs }) => `${(latencyMs / 1000).toFixed(2)} s`,
    ],
  ];
  const shown = columns.filter(([isShown]) => isShown);
  const table = formatTable([
    shown.map(([, heading]) => heading),
    ...comparison.map((figures) => shown.map(([, , cell]) => cell(figures))),
  ]);
  return `${EVIDENCE[evidence]} on ${plural(first.n, `${first.rows} row`)}, per task${first.rows === 'search' ? ', averaged over orders of their draws' : ''}:\n${table}`;
}

function describeAnswers({ answeredBy }: GrowResult, score: string): string {
  const lines = answeredBy.map(({ by, share, accuracy }) => [
    by,
    formatPercent(share),
    formatPercent(accuracy),
  ]);
  return `On search rows, the answers come from:\n${formatTable([['', 'share', score], ...lines])}`;
}

function describeStudent(student: StudentSummary, score: string): string {
  const { rows, accuracy, fallback, handover, embedder } = student;
  const points = SHOWN_HANDOVERS.flatMap((wanted) => handover.find(({ share }) => share >= wanted) ?? []);
  const line = (name: string, cell: (point: (typeof points)[number]) => number | null) => [
    name,
    ...points.map(cell).map((share) => (share === null ? '' : formatPercent(share))),
  ];
  const table = formatTable([
    line('rows handed over', ({ share }) => share),
    line(`${score} on the rest`, ({ kept }) => kept),
    ...(fallback === null ? [] : [line(`${score} in all`, ({ overall }) => overall)]),
  ]);
  return [
    `The student learned from ${plural(rows, 'row')}, and alone scores ${formatPercent(accuracy)} on those that a fit left out. ` +
      `As its least sure rows are handed over${fallback === null ? '' : ` to ${fallback}`}:`,
    table,
    describeLearning(student),
    embedder === null &&
      accuracy < 1 &&
      'It reads words alone. Sentence embeddings, which --embedder adds, often help where there are many labels.',
  ]
    .filter(Boolean)
    .join('\n');
}

function describeEconomics(
  { p0, p1, c, gamma, validRate, avgVotes, oracleHeadroom }: Economics,
  abstains: boolean,
  right: string,
): string {
  const where = `On search rows${abstains ? ', with abstentions counted as wrong' : ''}`;
  const draws = `${plural(avgVotes, 'draw')} per answer, ${formatPercent(validRate)} of them valid`;
  const headroom = `a perfect judge of all draws would add ${(oracleHeadroom * 100).toFixed(1)} points`;
  if (avgVotes <= 1) return `${where}: ${formatPercent(p1)} ${right}; ${draws}; ${headroom}.`;
  return (
    `${where}: the first draw is ${right} ${formatPercent(p0)} of the time (p0). The protocol corrects ${formatPercent(c)} ` +
    `of wrong first draws (c) and corrupts ${formatPercent(gamma)} of ${right} ones (gamma); ${draws}; ${headroom}.`
  );
}

function describeProjection(
  { steps, target, drawAccuracy, margin, projected, collisions, independent }: Projection,
  right: string,
): string {
  const choice =
    margin === null
      ? `No vote within the limit on calls reaches ${formatGoal(target)}`
      : `With a margin of ${margin}`;
  const seen = `the first two draws were both wrong on ${collisions.observed} of ${collisions.of} steps, where chance gives ${collisions.expected.toFixed(1)}`;
  return [
    `Projected, not certified: ${choice.charAt(0).toLowerCase()}${choice.slice(1)}, all ${formatCount(steps)} steps are ${right} with probability ${formatPercent(projected)}, ` +
      `if each draw is ${right} ${formatPercent(drawAccuracy)} of the time, independently.`,
    independent
      ? `No sign of dependence: ${seen}.`
      : `Errors are not independent, so the projection is too hopeful: ${seen}.`,
  ].join('\n');
}

/** The end of `grow`, for someone who has not seen it before. */
export function describeGrowth(
  result: GrowResult & { report: string | null },
  verdictIfShut: string,
  next: string,
): string {
  const spent = `This run spent ${formatSpend(result.spent)}.`;
  if (result.status === 'stopped') {
    return [
      `Stopped before a certificate. ${spent}`,
      result.protocol && `The best protocol so far is in ${result.protocol}.`,
    ]
      .filter(Boolean)
      .join('\n');
  }
  const { certificate, ancestry, economics, projection, student, answeredBy } = result;
  return [
    `Grown protocol: ${result.protocol}\nIts edits, oldest first: ${ancestry.map(({ name }) => name).join(' → ')}`,
    [comparisonTable(result), result.constant && describeConstant(result.constant)]
      .filter(Boolean)
      .join('\n'),
    (certificate ? describeCertificate(certificate) : [verdictIfShut]).join('\n'),
    !certificate && gradingCaveat(result),
    describeTeacher(result.teacher),
    projection && describeProjection(projection, rightWord(result)),
    (student || answeredBy.length > 1) && describeAnswers(result, scoreWord(result)),
    student && describeStudent(student, scoreWord(result)),
    [
      economics &&
        !answeredBy.some(({ by }) => by === 'student') &&
        describeEconomics(economics, (result.comparison[0]?.coverage ?? 1) < 1, rightWord(result)),
      ...result.explanation,
    ]
      .filter(Boolean)
      .join('\n'),
    [spent, describeReplay({ ...result, drawnAt: certificate?.drawnAt ?? null })].filter(Boolean).join(' '),
    result.report && `Report: ${result.report}`,
    `Next: ${next}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function describeEstimate({ rows, least, onePass, likely, most }: Estimate): string {
  return [
    `${rows.search} rows would score candidates, ${rows.training} would give examples, and ${rows.sealed} are sealed.`,
    `At least: ${formatSpend(least)}, less what is stored.`,
    `One pass: ${formatSpend(onePass)}, if each model answers each row once, briefly.`,
    '          Expect several times that, and tens of times with long examples or a model that reasons.',
    ...(likely ? [`Likely:   ${formatSpend(likely)}, mostly for the teacher's answers.`] : []),
    `At most:  ${formatSpend(most)}, if no edit is dropped early and every call fills its cap.`,
    'No call was made. A --budget flag sets a ceiling of your own.',
  ].join('\n');
}
