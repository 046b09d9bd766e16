import { html } from 'hono/html';
import { followsFromRates } from '../certify/claims/claim.ts';
import { claimsOf } from '../certify/claims/index.ts';
import { plural } from '../core/format.ts';
import type { Figures, GrowRecord } from '../grow/result.ts';
import { figureColumns, rowRange, sizesOf, sourceOf } from './figures.ts';
import { frontChart, letterOf } from './front-chart.ts';
import { type Markup, paragraph, section, sentenceCase, table } from './markup.ts';
import type { Saving } from './saving.ts';

const key = (kind: string, text = '') => html`<span class="key ${kind}">${text}</span>`;

function entry(mark: Markup, name: string, points: readonly Figures[]): Markup {
  return html`<li>${mark}<span>${name} (${rowRange(points.map(({ n }) => n))})</span></li>`;
}

/** `outline` is the chosen protocol's, by which it is found on the front. */
export function frontSection(record: GrowRecord, outline: string): Markup {
  const { front, references, ancestry, goal, candidates } = record;
  const chosen = front.find((each) => each.outline === outline) ?? (ancestry.at(-1) as Figures);
  const score = record.agreesWith ? 'agreement' : 'accuracy';
  const legend = html`<ul class="legend">${entry(key('chosen'), 'The chosen protocol', [chosen])}${entry(key('front'), 'The front', front)}
${references.map((each, index) => entry(key('reference', letterOf(index)), sentenceCase(each.name), [each]))}</ul>`;
  const listing = table<Figures>(
    front,
    [
      { heading: 'Protocol', kind: 'text', cell: ({ name }) => sentenceCase(name) },
      ...figureColumns(front, record),
    ],
    (each) => each === chosen,
  );
  return section(
    'front',
    `Cost and ${score}`,
    sourceOf(record, 'search', ...sizesOf([...front, chosen, ...references])),
    paragraph(
      `The search measured ${plural(candidates, 'protocol')}. The front holds those that no other beats on both cost and ${score}.`,
      record.projection !== null && 'For a chain, only the votes that were sized for its length compete.',
      'Bars are 95% intervals for each point alone. The front was picked on these rows, which tends to flatter it.',
      !claimsOf(goal).every(followsFromRates) &&
        'Here a protocol is only as good as its weakest claim, so the front may pass under points that score higher.',
      goal.minCoverage < 1 && 'The score counts only the tasks that a protocol answers.',
    ),
    html`<figure>${frontChart({ front, chosen, references, target: goal.target })}<figcaption>${legend}</figcaption></figure>
<details><summary>The front as a table (${plural(front.length, 'protocol')})</summary>${listing}</details>`,
  );
}

export function comparisonSection(record: GrowRecord, chosen: Figures, saving: Saving | undefined): Markup {
  const { comparison, references } = record;
  const letterFor = ({ name }: Figures) => letterOf(references.findIndex((each) => each.name === name));
  const name = (each: Figures) => {
    const mark = each === chosen ? key('chosen') : key('reference', letterFor(each));
    const role = each === saving?.reference && html` <span class="badge">reference</span>`;
    return html`<span class="named">${mark}<span>${sentenceCase(each.name)}${role}</span></span>`;
  };
  return section(
    'comparison',
    'Against the alternatives',
    sourceOf(record, chosen.rows, ...sizesOf(comparison)),
    chosen.rows === 'sealed' &&
      paragraph(
        `The alternatives were measured on ${comparison.every(({ n }) => n === chosen.n) ? 'the same' : 'a sample of the'} sealed rows, after the choice was made.`,
      ),
    table(
      comparison.filter(({ n }) => n > 0),
      [{ heading: 'Protocol', kind: 'text', cell: name }, ...figureColumns(comparison, record)],
      (each) => each === chosen,
    ),
  );
}

export function ancestrySection(record: GrowRecord): Markup {
  const { ancestry } = record;
  const edit = (each: Figures) =>
    html`<span class="named">${key('step', String(ancestry.indexOf(each) + 1))}<span>${sentenceCase(each.name)}</span></span>`;
  return section(
    'ancestry',
    'How it was grown',
    sourceOf(record, 'search', ...sizesOf(ancestry)),
    paragraph(
      ancestry.length > 1
        ? 'Each line is an edit of the one above it, and the last is the chosen protocol.'
        : 'The chosen protocol is no edit of another.',
      'These figures average over replays of the stored draws, so they can differ a little from the single pass that is traced above.',
    ),
    table(
      ancestry,
      [{ heading: 'Edit', kind: 'text', cell: edit }, ...figureColumns(ancestry, record)],
      (each) => each === ancestry.at(-1),
    ),
  );
}
