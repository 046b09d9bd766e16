import { html } from 'hono/html';
import { excerpt, formatCount, formatPercent, plural } from '../core/format.ts';
import { rightWord } from '../domain/graders.ts';
import type { GrowRecord } from '../grow/result.ts';
import type { Trace } from '../measure/traces.ts';
import { sourceOf } from './figures.ts';
import { across, clip, type Markup, paragraph, section } from './markup.ts';

/** These keep the file small enough to mail, however many rows there are. */
const MOST = { tracesOfKind: 15, steps: 30, task: 2400, answer: 600, reply: 400, note: 200 };
const DEEPEST_INDENT = 8;

const KINDS: [outcome: Trace['outcome'], name: string, meaning: string][] = [
  ['wrong', 'Wrong', 'well formed, and not the answer expected'],
  ['malformed', 'Malformed', 'not in the format asked for'],
  ['truncated', 'Truncated', 'cut off by the output cap'],
  ['abstained', 'Abstained', 'the protocol gave no answer'],
  ['provider_error', 'Provider error', 'a fault of the service'],
  ['verifier_error', 'Verifier error', 'a fault of a rule or judge'],
];

/** The line break after `<pre>` is dropped by the parser, in place of one that the text begins with. */
const quoted = (text: string, length: number) => html`<pre>\n${clip(text, length)}</pre>`;

function stepLine(
  { node, label, depth, status, note, model, tokens, reply, correct }: Trace['steps'][number],
  right: string,
): Markup {
  const facts = [model, tokens !== undefined && plural(tokens, 'token'), note].filter(Boolean).join(' · ');
  const grade =
    correct !== undefined &&
    html`<span class="badge ${correct ? 'good' : 'bad'}">${correct ? right : 'wrong'}</span>`;
  return html`<li class="depth-${Math.min(depth, DEEPEST_INDENT)}"><code><span class="faint">${node + 1}</span> ${clip(label, MOST.note)}</code>
${status !== 'success' && html`<span class="badge">${status === 'failure' ? 'did not pass' : status}</span>`} ${grade} <span class="faint">${clip(facts, MOST.note)}</span>
${reply !== undefined && quoted(reply, MOST.reply)}</li>`;
}

function stepList(steps: Trace['steps'], right: string): Markup {
  const line = (step: Trace['steps'][number]) => stepLine(step, right);
  const skipped = steps.length - MOST.steps;
  const lines =
    skipped > 0
      ? [
          steps.slice(0, MOST.steps / 2).map(line),
          html`<li class="faint">${plural(skipped, 'step')} not shown</li>`,
          steps.slice(-MOST.steps / 2).map(line),
        ]
      : steps.map(line);
  return html`<ol class="steps">${lines}</ol>`;
}

function traceDetails({ id, task, output, expected, reason, slice, steps }: Trace, right: string): Markup {
  const field = (name: string, text: string | undefined, length = MOST.answer) =>
    text !== undefined && html`<dt>${name}</dt><dd>${quoted(text, length)}</dd>`;
  const short = (text: string) => html`<code>${clip(text, 48).replace(/\r?\n/g, '↵')}</code>`;
  const gist =
    output !== undefined && expected !== undefined
      ? html`gave ${short(output)}, expected ${short(expected)}`
      : clip(excerpt(reason ?? task, 100), 100);
  return html`<details class="trace"><summary>${id !== undefined && html`<b>${clip(id, 40)}</b> `}${gist}</summary>
<dl class="facts">${field('Task', task, MOST.task)}${field('Answer', output)}${field('Expected', expected)}${field('Why', reason)}
${slice !== 'all' && field('Slice', slice)}<dt>Steps</dt><dd>${stepList(steps, right)}</dd></dl></details>\n`;
}

export function failuresSection(record: GrowRecord, traces: readonly Trace[], run: string): Markup {
  const kinds = KINDS.map(([kind, name, meaning]) => ({
    name,
    meaning,
    members: traces.filter(({ outcome }) => outcome === kind),
  })).filter(({ members }) => members.length > 0);
  const right = rightWord(record);
  const failed = traces.filter(({ outcome }) => outcome !== 'correct').length;
  const groups = kinds.map(({ name, meaning, members }) => {
    const share = members.length / traces.length;
    const isCut = members.length > MOST.tracesOfKind;
    return html`<details class="kind"><summary><span><b>${name}</b> <span class="faint">${meaning}</span></span>
<svg height="8" aria-hidden="true"><rect class="track" width="100%" height="8" rx="4"/><rect class="corrupted" width="${across(share * 100)}" height="8" rx="4"/></svg>
<span class="number">${formatCount(members.length)} <span class="faint">${formatPercent(share)}</span></span></summary>
${members.slice(0, MOST.tracesOfKind).map((trace) => traceDetails(trace, right))}
${isCut && paragraph(`These are the first ${MOST.tracesOfKind} of ${formatCount(members.length)}.`)}</details>\n`;
  });
  return section(
    'failures',
    'Failures',
    sourceOf(record, 'search', traces.length),
    paragraph(
      failed === 0
        ? `The protocol was ${right} on every search row.`
        : `${formatCount(failed)} of ${plural(traces.length, 'row')} did not end in a ${right} answer. Open a kind, then a row, to see its trace.`,
    ),
    groups,
    html`<p>For a spreadsheet of every search row, run <code>espalier report ${run.slice(0, 12)} --export search-rows.csv</code></p>\n`,
  );
}
