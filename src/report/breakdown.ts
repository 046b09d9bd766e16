import { html } from 'hono/html';
import { formatCount, formatPercent } from '../core/format.ts';
import type { GrowRecord } from '../grow/result.ts';
import { type Breakdown, breakdownOf, worstFirst } from '../measure/breakdown.ts';
import type { Trace } from '../measure/traces.ts';
import { sourceOf } from './figures.ts';
import { clip, type Markup, paragraph, section, table } from './markup.ts';

/** More classes than this are folded away. */
const MOST_CLASSES = 12;
const MOST_SLICES = 20;
const LONGEST_LABEL = 80;

const shareOrDash = (share: number | null) => (share === null ? '–' : formatPercent(share));
const named = (label: string | null) =>
  label === null ? html`<span class="faint">no label</span>` : clip(label, LONGEST_LABEL);

function classTables(classes: NonNullable<Breakdown['classes']>, { goal }: GrowRecord) {
  const isClaimed = ({ label }: { label: string }) =>
    Object.hasOwn({ ...goal.recall, ...goal.precision }, label);
  const all = worstFirst(classes).sort((a, b) => Number(isClaimed(b)) - Number(isClaimed(a)));
  const listing = (some: typeof all) =>
    table(
      some,
      [
        { heading: 'Class', kind: 'text', cell: ({ label }) => named(label) },
        { heading: 'Rows', cell: ({ n }) => formatCount(n) },
        { heading: 'Recall', cell: ({ recall }) => shareOrDash(recall) },
        { heading: 'Precision', cell: ({ precision }) => shareOrDash(precision) },
      ],
      isClaimed,
    );
  const rest = all.slice(MOST_CLASSES);
  return [
    paragraph(
      "Recall is the share of a class's rows that get its label. Precision is the share of the answers with that label that belong to its class.",
      all.some(isClaimed)
        ? 'Claimed classes come first, and then those with the most missed rows.'
        : 'Classes with the most missed rows come first.',
    ),
    listing(all.slice(0, MOST_CLASSES)),
    rest.length > 0 &&
      html`<details><summary>The other ${formatCount(rest.length)}</summary>${listing(rest)}</details>`,
  ];
}

/** Traces from the first release have no labels, and so give no classes. */
export function breakdownSection(record: GrowRecord, traces: readonly Trace[]): Markup | false {
  const {
    classes,
    confusions = [],
    slices,
  } = breakdownOf(traces, { ...record.goal, listsLabels: record.listsLabels });
  if (!classes && !slices) return false;
  return section(
    'breakdown',
    `By ${[classes && 'class', slices && 'slice'].filter(Boolean).join(' and by ')}`,
    sourceOf(record, 'search', traces.length),
    classes && classTables(classes, record),
    confusions.length > 0 && [
      html`<h3>The commonest confusions</h3>`,
      table(confusions, [
        { heading: 'Expected', kind: 'text', cell: ({ expected }) => named(expected) },
        { heading: 'Given', kind: 'text', cell: ({ given }) => named(given) },
        { heading: 'Rows', cell: ({ n }) => formatCount(n) },
      ]),
    ],
    slices && [
      classes && html`<h3>Slices</h3>`,
      table(
        Object.entries(slices)
          .sort(([, a], [, b]) => b.n - a.n)
          .slice(0, MOST_SLICES),
        [
          { heading: 'Slice', kind: 'text', cell: ([name]) => named(name) },
          {
            heading: record.goal.minCoverage < 1 ? 'Rows answered' : 'Rows',
            cell: ([, { n }]) => formatCount(n),
          },
          {
            heading: record.agreesWith ? 'Agreement' : 'Accuracy',
            cell: ([, { accuracy }]) => formatPercent(accuracy),
          },
        ],
      ),
    ],
  );
}
