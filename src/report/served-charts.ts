import { html } from 'hono/html';
import { formatCount, formatPercent, formatUsd } from '../core/format.ts';
import { interval } from '../stats/binomial.ts';
import {
  addTotals,
  type History,
  latencyAt,
  noTotals,
  type Totals,
  teacherCostIn,
  totalOf,
} from '../store/history.ts';
import type { Watched } from '../store/served.ts';
import { withCents } from './figures.ts';
import type { Markup } from './markup.ts';
import { type Series, type Timeline, timeChart } from './time-chart.ts';

/** Periods are pooled until they hold this many audits, since fewer would show little but noise. */
const AUDITS_PER_POINT = 100;
const NEGLIGIBLE = 0.02;

export const formatMs = (ms: number): string =>
  ms >= 1000 ? `${Number((ms / 1000).toPrecision(2))} s` : `${Number(ms.toPrecision(2))} ms`;
const formatShare = (share: number) => formatPercent(share).replace('.0', '');

/** How to tell what was saved against asking the teacher every time. It needs some answers of the teacher. */
export function savingIn(all: Totals) {
  const teacher = teacherCostIn(all);
  if (!teacher) return undefined;
  const inDollars = Boolean(teacher.usd) && all.answering.usd !== null && all.overhead.usd !== null;
  const amountOf = ({ usd, tokens }: Totals['teacher']) => (inDollars ? (usd ?? 0) : tokens);
  const unsigned = (amount: number) =>
    inDollars ? withCents(formatUsd(amount)) : amount.toLocaleString('en-US', { notation: 'compact' });
  const alone = ({ requests }: Totals) => requests * amountOf(teacher);
  return {
    title: inDollars ? 'Money saved' : 'Tokens saved',
    alone,
    overhead: amountOf(all.overhead),
    of: (totals: Totals) => alone(totals) - amountOf(totals.answering) - amountOf(totals.overhead),
    format: (amount: number) => `${amount < 0 ? '−' : ''}${unsigned(Math.abs(amount))}`,
  };
}

function timelineOf({ history: { periods, periodMs }, versions, events }: Watched): Timeline {
  const [from, to] = [periods[0]?.start ?? 0, (periods.at(-1)?.start ?? 0) + periodMs];
  const marks: Timeline['marks'] = [
    ...versions.map(({ at, number }) => ({ at, label: `v${number}`, kind: 'version' as const })),
    ...events.flatMap(({ at, kind }) => (kind === 'alarm' ? { at, label: 'Alarm', kind } : [])),
  ];
  return {
    from,
    to,
    periodMs,
    marks: marks.filter(({ at }) => at >= from && at <= to).sort((a, b) => a.at - b.at),
  };
}

function agreementPoints({ periods, periodMs }: History, { marks }: Timeline): Series['points'] {
  const audited = periods.filter(({ totals }) => totals.audits > 0);
  let [pool, weighedTime] = [noTotals(), 0];
  return audited.flatMap(({ start, totals }, index) => {
    pool = addTotals(pool, totals);
    weighedTime += (start + periodMs / 2) * totals.audits;
    const next = audited[index + 1]?.start;
    // One point should not speak for two versions.
    const goesOn =
      next !== undefined && !marks.some(({ at }) => at >= start + periodMs && at < next + periodMs);
    if (pool.audits < AUDITS_PER_POINT && goesOn) return [];
    const { audits, disagreements } = pool;
    const point = {
      at: weighedTime / audits,
      value: 1 - disagreements / audits,
      interval: interval(audits - disagreements, audits),
    };
    [pool, weighedTime] = [noTotals(), 0];
    return point;
  });
}

/** The share answered locally, agreement, latency and the saving, as far as each is known. */
export function servedCharts(state: Watched): Markup {
  const { history, target, teacher } = state;
  const timeline = timelineOf(state);
  const busy = history.periods.filter(({ totals }) => totals.requests > 0);
  const pointsOf = (measure: (totals: Totals) => number, periods = busy) =>
    periods.map(({ start, totals }) => ({ at: start + history.periodMs / 2, value: measure(totals) }));
  const figure = (
    title: string,
    caption: Markup | string,
    ...chart: [Series[], Parameters<typeof timeChart>[3]]
  ) =>
    html`<figure><figcaption><h3>${title}</h3>${caption}</figcaption>${timeChart(title, timeline, ...chart)}</figure>\n`;
  const spanOf = (points: Series['points']): [number, number] => {
    const values = points.map(({ value }) => value);
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    // A hair under zero must not cost the chart a whole step of its scale.
    return [-low < NEGLIGIBLE * high ? 0 : low, high === low ? 1 : high];
  };

  const local = pointsOf(({ local, requests }) => local / requests);
  const agreement = teacher ? agreementPoints(history, timeline) : [];
  const lowest = Math.min((target ?? 1) - 0.05, ...agreement.map((point) => point.interval?.[0] ?? 1));
  const [median = [], slow = []] = [0.5, 0.95].map((share) => pointsOf((totals) => latencyAt(totals, share)));
  const saving = savingIn(totalOf(history.periods));
  let saved = 0;
  const savings = pointsOf((totals) => {
    saved += saving?.of(totals) ?? 0;
    return saved;
  }, history.periods);
  return html`<div class="charts">
${figure('Answered locally', 'The share of requests that called no language model.', [{ kind: 'chosen', points: local }], { span: [0, 1], format: formatShare })}
${agreement.length > 0 && figure('Agreement with the teacher', `In ${formatCount(totalOf(history.periods).audits)} audits, with 95% intervals.`, [{ kind: 'front', points: agreement }], { span: [Math.max(0, lowest), 1], format: formatShare, target })}
${figure(
  'Latency',
  html`<span class="key chosen"></span>Median <span class="key front"></span>95th percentile`,
  [
    { kind: 'front', points: slow },
    { kind: 'chosen', points: median },
  ],
  { span: spanOf(slow), format: formatMs },
)}
${saving && figure(saving.title, 'In all so far, after audits, tests and training.', [{ kind: 'chosen', points: savings }], { span: spanOf(savings), format: saving.format })}
</div>`;
}
