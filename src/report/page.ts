import { html } from 'hono/html';
import { rightWord } from '../domain/graders.ts';
import type { Figures, GrowRecord } from '../grow/result.ts';
import type { Trace } from '../measure/traces.ts';
import { artefactsOf } from '../protocol/artefacts.ts';
import { parseProtocol } from '../protocol/parse.ts';
import { printOutline } from '../protocol/print.ts';
import { type Node, nodesOf, type Protocol } from '../protocol/types.ts';
import { breakdownSection } from './breakdown.ts';
import { ancestrySection, comparisonSection, frontSection } from './comparison.ts';
import { documentOf } from './document.ts';
import { effectsSection } from './effects.ts';
import { failuresSection } from './failures.ts';
import { sourceOf } from './figures.ts';
import { type Flow, flowsOf } from './flow.ts';
import { clip, type Markup, paragraph, section } from './markup.ts';
import { savingOf } from './saving.ts';
import { studentSection } from './student.ts';
import { drawTree } from './tree.ts';
import { provenance, verdict } from './verdict.ts';

const LONGEST_OUTLINE = 40_000;

const MEANINGS: Record<Node['kind'], string> = {
  action: 'asks a model, the student or a tool',
  condition: 'tests an expression',
  check: 'tests the answer, without its key',
  sequence: 'runs steps until one fails',
  selector: 'tries steps until one succeeds',
  optional: 'goes on even if its steps fail',
  parallel: 'runs steps side by side',
  retry: 'repeats its steps until they succeed',
  loop: 'repeats its steps',
  vote: 'draws until one answer is far enough ahead',
  poll: "counts its steps' answers in one weighted tally",
  settle: 'ends the poll if its test holds',
  best: 'draws several answers and picks one',
  fallback: 'moves on to its next step if a model fails or is late; only the first step is measured',
  abstain: 'gives no answer',
};

/** For a reader who has never seen a protocol. */
function glossary({ root }: Protocol): Markup {
  const kinds = [...new Set(nodesOf(root).map(({ kind }) => kind))];
  return html`<ul class="legend">${kinds.map((kind) => html`<li><span><code>${kind}</code> ${MEANINGS[kind]}</span></li>`)}</ul>`;
}

function protocolSection(
  record: GrowRecord,
  protocol: Protocol,
  flows: readonly Flow[],
  rows: number,
): Markup {
  const omitted = artefactsOf(protocol).map(({ words }) => words);
  return section(
    'protocol',
    'The protocol',
    sourceOf(record, 'search', rows),
    paragraph(
      flows.length === 1
        ? 'Every task takes this one step.'
        : 'Steps run from top to bottom. A branch shows the share of all rows that reach it. Green steps give final answers.',
    ),
    drawTree(protocol, flows, rows, rightWord(record)),
    glossary(protocol),
    html`<details><summary>The protocol as text${omitted.length > 0 && `, without its ${omitted.join(' and ')}`}</summary>
<pre>${clip(printOutline(protocol), LONGEST_OUTLINE)}</pre></details>`,
  );
}

/** The whole report of a finished search. The same record and traces always give the same text. */
export function renderReport(run: string, record: GrowRecord, traces: readonly Trace[]): string {
  const protocol = parseProtocol(record.text ?? '', `the protocol of run ${run}`);
  const nodes = nodesOf(protocol.root);
  const flows = flowsOf(nodes.length, traces);
  const chosen = record.comparison[0] as Figures;
  const saving = savingOf(record);
  const isTraced = traces.length > 0;
  return documentOf(
    record.domain,
    html`${verdict(record, chosen, saving)}
${frontSection(record, printOutline(protocol))}
${isTraced && protocolSection(record, protocol, flows, traces.length)}
${studentSection(record)}
${comparisonSection(record, chosen, saving)}
${breakdownSection(record, traces)}
${isTraced && effectsSection(record, nodes, flows, traces)}
${isTraced && failuresSection(record, traces, run)}
${ancestrySection(record)}
${provenance(record, run)}`,
  );
}
