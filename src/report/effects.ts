import { scaleLinear } from 'd3-scale';
import { html } from 'hono/html';
import { formatCount, formatPercent, plural } from '../core/format.ts';
import { rightWord } from '../domain/graders.ts';
import type { GrowRecord } from '../grow/result.ts';
import type { Trace } from '../measure/traces.ts';
import { labelOf } from '../protocol/print.ts';
import type { Node } from '../protocol/types.ts';
import { sourceOf } from './figures.ts';
import type { Flow } from './flow.ts';
import { across, clip, type Markup, paragraph, section, table } from './markup.ts';
import { limits } from './verdict.ts';

const MOST_SLICES = 20;

/** Counts of rows, by whether the first draw was right and whether the final answer was. */
interface Effect {
  name: string;
  lastCall?: string;
  n: number;
  rightBefore: number;
  corrected: number;
  corrupted: number;
}

const isDraw = ({ model }: Trace['steps'][number]) => model !== undefined;
const firstDraw = ({ steps }: Trace) => steps.find(isDraw);

/** A judge is not asked about a first draw that was replaced. */
function isUngraded(trace: Trace): boolean {
  const first = firstDraw(trace);
  return first?.answer !== undefined && first.correct === undefined;
}

function effectOf(name: string, traces: readonly Trace[]): Effect {
  const count = (was: boolean, is: boolean) =>
    traces.filter(
      (trace) => Boolean(firstDraw(trace)?.correct) === was && (trace.outcome === 'correct') === is,
    ).length;
  const corrupted = count(true, false);
  return {
    name,
    n: traces.length,
    rightBefore: count(true, true) + corrupted,
    corrected: count(false, true),
    corrupted,
  };
}

function groupBy<Key>(traces: readonly Trace[], keyOf: (trace: Trace) => Key): [Key, Trace[]][] {
  const groups = new Map<Key, Trace[]>();
  for (const trace of traces) {
    const members = groups.get(keyOf(trace)) ?? [];
    groups.set(keyOf(trace), members);
    members.push(trace);
  }
  return [...groups];
}

/** The rows that one step decided, told apart by the last call that they needed. */
function byStep(id: number, decided: readonly Trace[], nodes: readonly Node[]): Effect[] {
  const name = (node: number) => `${node + 1} · ${clip(labelOf(nodes[node] as Node), 80)}`;
  const groups = groupBy(decided, ({ steps }) => steps.findLast(isDraw)?.node ?? id).sort(
    ([a], [b]) => a - b,
  );
  return groups.map(([last, members]) => ({
    ...effectOf(name(id), members),
    lastCall: groups.length > 1 ? name(last) : undefined,
  }));
}

function bySlice(traces: readonly Trace[]): Effect[] {
  const largest = groupBy(traces, ({ slice = 'all' }) => slice).sort(([, a], [, b]) => b.length - a.length);
  const rest = largest.splice(MOST_SLICES);
  return [
    ...largest.map(([name, members]) => effectOf(clip(name, 80), members)),
    effectOf(
      plural(rest.length, 'smaller slice'),
      rest.flatMap(([, members]) => members),
    ),
  ];
}

function effectTable(heading: string, all: readonly Effect[], right: string): Markup {
  const effects = all.filter(({ n }) => n > 0);
  const length = scaleLinear(
    [0, Math.max(1, ...effects.flatMap((each) => [each.corrected, each.corrupted]))],
    [0, 50],
  );
  const outOf = (count: number, of: number) =>
    of === 0
      ? '–'
      : html`${formatCount(count)} of ${formatCount(of)}<small>${formatPercent(count / of)}</small>`;
  const bars = ({ corrected, corrupted }: Effect) => html`<svg width="100%" height="18" aria-hidden="true">
<rect class="corrupted" x="${across(50 - length(corrupted))}" y="3" width="${across(length(corrupted))}" height="12"/>
<rect class="corrected" x="50%" y="3" width="${across(length(corrected))}" height="12"/>
<line class="zero" x1="50%" x2="50%" y2="18"/></svg>`;
  const after = ({ rightBefore, corrected, corrupted }: Effect) => rightBefore + corrected - corrupted;
  return table(effects, [
    {
      heading,
      kind: 'text',
      cell: ({ name, lastCall }) => html`${name}${lastCall && html`<small>last call: ${lastCall}</small>`}`,
    },
    { heading: 'Rows', cell: ({ n }) => formatCount(n) },
    {
      heading: `First draw ${right}`,
      kind: 'detail',
      cell: ({ rightBefore, n }) => formatPercent(rightBefore / n),
    },
    { heading: `Answer ${right}`, kind: 'detail', cell: (each) => formatPercent(after(each) / each.n) },
    { heading: 'Corrupted', cell: ({ corrupted, rightBefore }) => outOf(corrupted, rightBefore) },
    { heading: '', kind: 'plot', cell: bars },
    { heading: 'Corrected', cell: ({ corrected, n, rightBefore }) => outOf(corrected, n - rightBefore) },
  ]);
}

function describeEffect({ n, rightBefore, corrected, corrupted }: Effect, right: string): string {
  const start = `The first draw is ${right} on ${formatCount(rightBefore)} of ${plural(n, 'row')}.`;
  if (rightBefore === n) return `${start} The protocol corrupts ${formatCount(corrupted)} of them.`;
  return (
    `${start} The protocol corrects ${formatCount(corrected)} of the ` +
    `${formatCount(n - rightBefore)} wrong first draws, and corrupts ${formatCount(corrupted)} of the ${right} ones.`
  );
}

function describeAbstentions(abstained: readonly Trace[]): string {
  const wrong = abstained.filter((trace) => !firstDraw(trace)?.correct).length;
  const spared = abstained.some(isUngraded)
    ? ''
    : `, where the first draw was wrong on ${formatCount(wrong)}`;
  return `Left out: ${plural(abstained.length, 'row')} on which it abstained${spared}.`;
}

/** The first draws that a judge saw are those that stood, so counting only them would hide every correction. */
function describeReplacements(traces: readonly Trace[]): string {
  const [replaced, kept] = [traces.filter(isUngraded), traces.filter((trace) => !isUngraded(trace))];
  const right = (some: readonly Trace[]) =>
    formatCount(some.filter(({ outcome }) => outcome === 'correct').length);
  return (
    `The protocol replaced the first draw on ${formatCount(replaced.length)} of ${plural(traces.length, 'row')}, and was right on ${right(replaced)} of those ` +
    `and on ${right(kept)} of the other ${formatCount(kept.length)}. The judge graded only final answers, so corrections and corruptions cannot be counted.`
  );
}

function effectTables(
  nodes: readonly Node[],
  flows: readonly Flow[],
  traces: readonly Trace[],
  right: string,
) {
  const counted = new Set(traces);
  const decided = new Set(flows.flatMap((flow) => flow.decided));
  const steps = [
    ...flows.flatMap((flow, id) =>
      byStep(
        id,
        flow.decided.filter((trace) => counted.has(trace)),
        nodes,
      ),
    ),
    effectOf(
      'No single step',
      traces.filter((trace) => !decided.has(trace) && trace.output !== undefined),
    ),
    effectOf(
      'No answer',
      traces.filter(({ output }) => output === undefined),
    ),
  ];
  const slices = bySlice(traces).filter(({ n }) => n > 0);
  return [
    nodes.length > 1 && effectTable('Step that gave the answer', steps, right),
    slices.length > 1 && effectTable('Slice', slices, right),
  ];
}

export function effectsSection(
  record: GrowRecord,
  nodes: readonly Node[],
  flows: readonly Flow[],
  traces: readonly Trace[],
): Markup {
  const abstains = ({ outcome }: Trace) => outcome === 'abstained' && record.goal.minCoverage < 1;
  const [abstained, counted] = [traces.filter(abstains), traces.filter((trace) => !abstains(trace))];
  const isGraded = !counted.some(isUngraded);
  const summary = isGraded
    ? describeEffect(effectOf('', counted), rightWord(record))
    : describeReplacements(counted);
  return section(
    'effects',
    'Correction and corruption',
    sourceOf(record, 'search', counted.length),
    paragraph(
      nodes.length === 1
        ? 'The protocol is one draw, so there is no later step to correct it or corrupt it.'
        : summary,
      abstained.length > 0 && describeAbstentions(abstained),
    ),
    isGraded && effectTables(nodes, flows, counted, rightWord(record)),
    record.status === 'certified' && limits(record),
  );
}
