import { html } from 'hono/html';
import { formatCount, formatGoal, formatPercent, plural } from '../core/format.ts';
import { interval } from '../stats/binomial.ts';
import { latencyAt, type Totals, totalOf } from '../store/history.ts';
import type { Version, Watched } from '../store/served.ts';
import { documentOf } from './document.ts';
import { type Markup, paragraph, section, table, tile } from './markup.ts';
import { formatMs, savingIn, servedCharts } from './served-charts.ts';
import { formatTime } from './time-chart.ts';

const EVENT_BADGES = {
  note: html`<span class="badge">Learning</span>`,
  promotion: html`<span class="badge good">Promotion</span>`,
  warning: html`<span class="badge warn">Change</span>`,
  alarm: html`<span class="badge bad">Alarm</span>`,
};

function nextStep({ learns, progress: { test, searchAt, keys } }: Watched): string | false {
  if (!learns) return false;
  if (test)
    return `Test ${test.number} has ${formatCount(Math.min(test.drawn, test.rows))} of its ${plural(test.rows, 'request')}.`;
  return searchAt > keys
    ? `The next search waits for ${plural(searchAt - keys, 'more key')}.`
    : 'A search is due.';
}

/** The state as a badge, a headline and the grounds for it. */
function standingOf(state: Watched): [Markup, string, string | false] {
  const { hasAlarm, learns, teacher, target, statement } = state;
  const version = learns && state.versions.find(({ number }) => number === state.serving);
  const badge = (kind: string, words: string) => html`<span class="badge ${kind}">${words}</span>`;
  const promise = `agrees with ${teacher} at least ${formatGoal(target ?? 0)} of the time`;
  if (hasAlarm) {
    const cause = state.events.findLast(({ kind }) => kind === 'alarm')?.text ?? false;
    return [badge('bad', 'Alarm'), `A claim no longer holds, so ${teacher} answers every request`, cause];
  }
  if (version) return [badge('good', 'Certified'), `Version ${version.number} ${promise}`, version.statement];
  if (learns)
    return [badge('warn', 'Learning'), `${teacher} answers until a cheaper protocol is certified`, false];
  const headline = teacher
    ? `Audits compare this protocol with ${teacher}`
    : 'Audited requests are kept for people to label';
  return [
    statement ? badge('good', 'Certified') : badge('warn', 'Not certified'),
    headline,
    statement ?? false,
  ];
}

function tiles({ teacher, history, versions }: Watched, all: Totals): Markup {
  const { requests, local, audits, disagreements } = all;
  const lately = totalOf(history.periods.filter(({ totals }) => totals.requests > 0).slice(-3));
  const saving = savingIn(all);
  const agreed = audits - disagreements;
  const range = interval(agreed, audits).map(formatPercent).join('–');
  return html`<dl class="tiles">
${tile('Answered locally', formatPercent(local / requests), `of ${plural(requests, 'request')}; lately ${formatPercent(lately.local / lately.requests)}`)}
${teacher && audits > 0 ? tile('Agreement in audits', formatPercent(agreed / audits), `95% interval ${range}${versions.length > 1 ? ', over all versions' : ''}`) : tile('Audits', formatCount(audits), teacher ? 'none so far' : 'to export and label')}
${tile('Median latency', formatMs(latencyAt(all, 0.5)), `99th percentile ${formatMs(latencyAt(all, 0.99))}`)}
${saving && tile(saving.title, saving.format(saving.of(all)), `of the ${saving.format(saving.alone(all))} that the teacher alone would cost`)}
</dl>
${saving && paragraph(`The saving is after ${saving.format(saving.overhead)} for audits, tests and training. The teacher's cost is estimated from its answers to ${plural(all.teacher.calls, 'random request')}.`)}`;
}

function versionsSection({ versions, serving, learns }: Watched): Markup | false {
  if (versions.length === 0) return false;
  const isServing = ({ number }: Version) => learns && number === serving;
  return section(
    'versions',
    'Versions',
    'each on the requests of its own test',
    table(
      versions.toReversed(),
      [
        {
          heading: 'Version',
          kind: 'text',
          cell: (version) =>
            html`Version ${version.number}${isServing(version) && ', answering now'}<small>${version.folder}</small>`,
        },
        { heading: 'Promoted', kind: 'detail', cell: ({ at }) => formatTime(at) },
        { heading: 'Requests', kind: 'detail', cell: ({ n }) => formatCount(n) },
        { heading: 'Agreement', cell: ({ correct, n }) => formatPercent(correct / n) },
        {
          heading: 'Local',
          cell: ({ localShare }) => (localShare === undefined ? '' : formatPercent(localShare)),
        },
      ],
      isServing,
    ),
    html`<p>Each folder in the store holds a protocol and its certificate. To go back to one, give its <code>protocol.bt</code> to <code>espalier serve</code>.</p>`,
  );
}

function eventsSection({ events }: Watched): Markup | false {
  const items = events
    .toReversed()
    .map(
      ({ at, kind, text }) =>
        html`<li><time>${formatTime(at)}</time>${EVENT_BADGES[kind]}<span>${text}</span></li>\n`,
    );
  return (
    events.length > 0 &&
    section('events', 'What happened', 'the newest first', html`<ol class="events">${items}</ol>`)
  );
}

/** The report on one served model name. It quotes no request. */
export function renderServed(state: Watched): string {
  const { periods } = state.history;
  const all = totalOf(periods);
  const [badge, headline, grounds] = standingOf(state);
  const hasTraffic = all.requests > 0;
  return documentOf(
    state.name,
    html`<header id="verdict">
<p class="badges"><span class="domain">${state.name}</span>${badge}</p>
<h1>${headline}</h1>
<div class="lede">${paragraph(grounds, nextStep(state), !hasTraffic && 'No request has been answered yet.')}</div>
${hasTraffic && tiles(state, all)}
</header>
${hasTraffic && section('traffic', 'Over time', `since ${formatTime(periods[0]?.start ?? 0)}; times are in UTC`, servedCharts(state))}
${versionsSection(state)}
${eventsSection(state)}`,
  );
}
