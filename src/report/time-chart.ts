import { scaleLinear, scaleUtc } from 'd3-scale';
import { html } from 'hono/html';
import { formatGoal } from '../core/format.ts';
import { across, type Markup } from './markup.ts';

const HEIGHT = 210;
const PLOT = { top: 24, bottom: HEIGHT - 26 };
const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** The percentage of the width that the label of a mark needs. */
const LABEL_ROOM = 9;

/** What all the charts of one page share. */
export interface Timeline {
  from: number;
  to: number;
  periodMs: number;
  marks: { at: number; label: string; kind: 'version' | 'alarm' }[];
}

export interface Series {
  /** Chooses its colour. */
  kind: 'front' | 'chosen';
  /** Points with intervals stand alone, and others are joined. */
  points: { at: number; value: number; interval?: [low: number, high: number] }[];
}

interface Scale {
  span: [low: number, high: number];
  format(value: number): string;
  target?: number | null;
}

export const formatTime = (at: number): string => new Date(at).toISOString().slice(0, 16).replace('T', ' ');

function tickLabel(date: Date, spanMs: number): string {
  if (spanMs > 3 * DAY_MS)
    return date.toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });
  return date.toISOString().slice(11, spanMs > 3 * MINUTE_MS ? 16 : 19);
}

export function timeChart(
  title: string,
  { from, to, periodMs, marks }: Timeline,
  series: readonly Series[],
  scale: Scale,
): Markup {
  const time = scaleUtc([from, to], [1, 97]);
  const values = scaleLinear(scale.span, [PLOT.bottom, PLOT.top]).nice(4);
  const x = (at: number) => across(time(at));
  const y = (value: number) => values(value).toFixed(1);
  const rules = values.ticks(4).map(
    (value) => html`<line class="grid" x2="100%" y1="${y(value)}" y2="${y(value)}"/>
<text class="tick" x="-8" y="${values(value) + 4}" text-anchor="end">${scale.format(value)}</text>`,
  );
  const ticks = time
    .ticks(4)
    .map(
      (date) =>
        html`<text class="tick" x="${x(+date)}" y="${HEIGHT - 7}" text-anchor="middle">${tickLabel(date, to - from)}</text>`,
    );
  const verticals = marks.map(({ at, label, kind }, index) => {
    const hasRoom = time(marks[index + 1]?.at ?? 2 * to) - time(at) >= LABEL_ROOM;
    return html`<line class="mark ${kind}" x1="${x(at)}" x2="${x(at)}" y1="${PLOT.top - 6}" y2="${PLOT.bottom}"/>
${hasRoom && html`<text class="mark-label ${kind}" x="${x(at)}" y="${PLOT.top - 11}" text-anchor="middle">${label}</text>`}`;
  });
  const drawn = series.map(({ kind, points }) =>
    points.map(({ at, value, interval }, index) => {
      const next = points[index + 1] ?? { at, value };
      const line = interval
        ? html`<line class="whisker front" x1="${x(at)}" x2="${x(at)}" y1="${y(interval[0])}" y2="${y(interval[1])}"/>`
        : html`<line class="join ${kind}${next.at - at > periodMs && ' idle'}" x1="${x(at)}" y1="${y(value)}" x2="${x(next.at)}" y2="${y(next.value)}"/>`;
      const radius = interval || points.length === 1 ? 3.5 : 1.5;
      return html`${line}<svg class="dot ${kind}" x="${x(at)}" y="${y(value)}"><title>${formatTime(at)}: ${scale.format(value)}</title><circle r="${radius}"/></svg>\n`;
    }),
  );
  const { target } = scale;
  return html`<svg class="chart" width="100%" height="${HEIGHT}" role="img" aria-label="${title} over time">
${rules}${ticks}${verticals}
${target ? html`<line class="target" x2="100%" y1="${y(target)}" y2="${y(target)}"/><text class="target-label" x="4" y="${values(target) + 16}">Target ${formatGoal(target)}</text>` : ''}
${drawn}</svg>`;
}
