import { scaleLinear, scaleLog } from 'd3-scale';
import { html } from 'hono/html';
import { formatCount, formatGoal, formatPercent, plural } from '../core/format.ts';
import { rightWord, scoreWord } from '../domain/graders.ts';
import type { GrowRecord } from '../grow/result.ts';
import { describeLearning, type StudentSummary } from '../grow/student-summary.ts';
import { sourceOf } from './figures.ts';
import { across, type Markup, paragraph, section, sentenceCase, table } from './markup.ts';

const HEIGHT = 260;
const PLOT = { top: 16, bottom: HEIGHT - 48 };

interface Series {
  /** Chooses its colour. */
  kind: 'front' | 'chosen';
  points: { x: number; accuracy: number; n: number }[];
}

interface Axis {
  title: string;
  /** As a percentage of the width. */
  at(x: number): number;
  ticks: number[];
  format(x: number): string;
}

function lineChart(series: readonly Series[], axis: Axis, target: number | undefined): Markup {
  const shares = [
    ...series.flatMap(({ points }) => points.map(({ accuracy }) => accuracy)),
    ...(target ? [target] : []),
  ];
  const span = [Math.max(0, Math.min(...shares) - 0.01), Math.min(1, Math.max(...shares) + 0.01)];
  const scale = scaleLinear(span, [PLOT.bottom, PLOT.top]).nice(4);
  const y = (share: number) => Math.round(scale(share));
  const x = (value: number) => across(axis.at(value));
  const rules = scale.ticks(4).map(
    (share) => html`<line class="grid" x2="100%" y1="${y(share)}" y2="${y(share)}"/>
<text class="tick" x="-8" y="${y(share) + 4}" text-anchor="end">${formatGoal(share)}</text>`,
  );
  const ticks = axis.ticks.map(
    (tick) =>
      html`<text class="tick" x="${x(tick)}" y="${PLOT.bottom + 19}" text-anchor="middle">${axis.format(tick)}</text>`,
  );
  const lines = series.map(({ kind, points }) =>
    points.map((point, index) => {
      const next = points[index + 1] ?? point;
      return html`<line class="join ${kind}" x1="${x(point.x)}" y1="${y(point.accuracy)}" x2="${x(next.x)}" y2="${y(next.accuracy)}"/>
<svg class="point ${kind}" x="${x(point.x)}" y="${y(point.accuracy)}"><title>${axis.format(point.x)}: ${formatPercent(point.accuracy)} of ${plural(point.n, 'row')}</title><circle r="4"/></svg>\n`;
    }),
  );
  return html`<svg class="chart" width="100%" height="${HEIGHT}" role="img" aria-label="Score against ${axis.title.toLowerCase()}">
${rules}${ticks}<text class="tick" x="50%" y="${HEIGHT - 6}" text-anchor="middle">${axis.title}</text>
${target ? html`<line class="target" x2="100%" y1="${y(target)}" y2="${y(target)}"/><text class="target-label" x="100%" y="${y(target) - 7}" text-anchor="end">Target ${formatGoal(target)}</text>` : ''}
${lines}</svg>`;
}

function handoverFigure({ handover, fallback }: StudentSummary, target: number | undefined): Markup {
  const overall = handover.flatMap(({ share, overall, overallRows }) =>
    overall === null ? [] : { x: share, accuracy: overall, n: overallRows },
  );
  const series: Series[] = [
    {
      kind: 'front',
      points: handover.map(({ share, kept, keptRows }) => ({ x: share, accuracy: kept, n: keptRows })),
    },
    { kind: 'chosen', points: fallback === null ? [] : overall },
  ];
  const axis = {
    title: 'Share of rows handed over',
    at: scaleLinear([0, 1], [2, 96]),
    ticks: [0, 0.25, 0.5, 0.75, 1],
    format: formatGoal,
  };
  return html`<figure>${lineChart(series, axis, target)}<figcaption><ul class="legend">
<li><span class="key front"></span>The student, on the rows that it keeps</li>
${fallback !== null && html`<li><span class="key chosen"></span>All rows, with the rest handed to ${fallback}</li>`}</ul></figcaption></figure>`;
}

function learningFigure({ learningCurve }: StudentSummary, target: number | undefined): Markup {
  const ticks = learningCurve.map(({ rows }) => rows);
  const at = scaleLog([Math.min(...ticks), Math.max(...ticks)], [4, 94]);
  const points = learningCurve.map(({ rows, accuracy, heldOut }) => ({ x: rows, accuracy, n: heldOut }));
  const axis = { title: 'Rows learned from (log scale)', at, ticks, format: formatCount };
  return html`<figure>${lineChart([{ kind: 'front', points }], axis, target)}</figure>`;
}

/** Records of searches from before students have neither `student` nor `answeredBy`. */
export function studentSection(record: GrowRecord): Markup | false {
  const { student, answeredBy, goal } = record;
  if (!student) return false;
  const features =
    student.embedder === null
      ? 'the letters and words of a row'
      : `its words and the embeddings of ${student.embedder}`;
  return section(
    'student',
    'The student',
    sourceOf(record, 'search', student.rows),
    paragraph(
      `A student is a small classifier that answers with no model call. This one reads ${features}.`,
      `Alone, it is ${rightWord(record)} on ${formatPercent(student.accuracy)} of rows. Each row was scored by a fit that left it out.`,
    ),
    table(answeredBy, [
      { heading: 'In the chosen protocol, answered by', kind: 'text', cell: ({ by }) => by },
      { heading: 'Share of rows', cell: ({ share }) => formatPercent(share) },
      {
        heading: sentenceCase(`${scoreWord(record)} on those`),
        cell: ({ accuracy }) => formatPercent(accuracy),
      },
    ]),
    html`<h3>Handing over its least sure rows</h3>`,
    handoverFigure(student, goal.target),
    student.learningCurve.length > 1 && [
      html`<h3>What more labels would buy</h3>`,
      paragraph(describeLearning(student)),
      learningFigure(student, goal.target),
    ],
  );
}
