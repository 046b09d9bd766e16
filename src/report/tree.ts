import { type HierarchyNode, hierarchy, tree } from 'd3-hierarchy';
import { html } from 'hono/html';
import { formatCount, formatPercent } from '../core/format.ts';
import { labelOf } from '../protocol/print.ts';
import { actionsOf, childrenOf, type Node, type Protocol } from '../protocol/types.ts';
import { sum } from '../stats/summary.ts';
import type { Flow } from './flow.ts';
import { clip, type Markup } from './markup.ts';

const BOX = { height: 54, gap: 6, padding: 10, line: 15 };
/** The advance of the boxes' monospaced type, in pixels. */
const LETTER = 7.3;
const LONGEST_LINE = 46;
/** Between columns: room for a branch and its share. */
const BRANCH = 110;
const INDENT = 62;
const PAGE_WIDTH = 1000;
const PHONE_WIDTH = 358;

interface Box {
  id: number;
  kind: Node['kind'];
  /** Its number and label, then up to two details. */
  lines: string[];
  share: number;
  decides: boolean;
  children: Box[];
}

interface Place {
  x: number;
  y: number;
  width: number;
}

interface Layout {
  placeOf(node: HierarchyNode<Box>): Place;
  branch(from: Place, to: Place): string;
}

const brief = (share: number) => formatPercent(share).replace('.0%', '%');

function detailsOf(
  protocol: Protocol,
  node: Node,
  { reached, runs, passed, decided }: Flow,
  rows: number,
  right: string,
): string[] {
  const [action] = node.kind === 'action' ? actionsOf(protocol, node) : [];
  const correct = decided.filter(({ outcome }) => outcome === 'correct').length;
  const isTest = node.kind === 'check' || node.kind === 'condition';
  const activity = [
    runs > reached && `${formatCount(runs / reached)} runs a row`,
    reached > 0 && isTest && `passes ${brief(passed / reached)}`,
    decided.length > 0 &&
      `decides ${brief(decided.length / rows)}, ${brief(correct / decided.length)} ${right}`,
  ];
  return [action?.model ?? action?.tool ?? '', activity.filter(Boolean).join('; ')].filter(Boolean);
}

function boxesOf(
  protocol: Protocol,
  flows: readonly Flow[],
  rows: number,
  right: string,
): HierarchyNode<Box> {
  let next = 0;
  const box = (node: Node): Box => {
    const id = next++;
    const flow = flows[id] as Flow;
    return {
      id,
      kind: node.kind,
      lines: [`${id + 1} ${labelOf(node)}`, ...detailsOf(protocol, node, flow, rows, right)],
      share: flow.reached / (rows || 1),
      decides: flow.decided.length > 0,
      children: childrenOf(node).map(box),
    };
  };
  return hierarchy(box(protocol.root));
}

function widthOf({ data }: HierarchyNode<Box>): number {
  const letters = Math.min(LONGEST_LINE, Math.max(...data.lines.map((line) => line.length)));
  return Math.ceil(letters * LETTER) + 2 * BOX.padding;
}

/** Left to right, with a column for each depth. */
function spread(root: HierarchyNode<Box>): Layout {
  const nodes = tree<Box>()
    .nodeSize([BOX.height + BOX.gap, 1])
    .separation(() => 1)(root)
    .descendants();
  const top = Math.min(...nodes.map(({ x }) => x));
  const widths = Array.from({ length: root.height + 1 }, (_, depth) =>
    Math.max(...nodes.filter((node) => node.depth === depth).map(widthOf)),
  );
  return {
    placeOf: ({ x = 0, depth }) => ({
      x: sum(widths.slice(0, depth)) + depth * BRANCH,
      y: x - top,
      width: widths[depth] ?? 0,
    }),
    branch(from, to) {
      const [x, y1, y2] = [from.x + from.width, from.y + BOX.height / 2, to.y + BOX.height / 2];
      return `M${x},${y1}C${x + 34},${y1} ${x + 22},${y2} ${x + 56},${y2}H${to.x}`;
    },
  };
}

/** A line for each node, as in an outline, in `room` pixels where that can be done. */
function stacked(room: number): Layout {
  return {
    placeOf(node) {
      const x = node.depth * INDENT;
      return {
        x,
        y: node.data.id * (BOX.height + BOX.gap),
        width: Math.min(widthOf(node), Math.max(230, room - x)),
      };
    },
    branch: (from, to) =>
      `M${from.x + 10},${from.y + BOX.height}V${to.y + BOX.height / 2 - 10}q0,10 10,10H${to.x}`,
  };
}

function drawBox({ lines, kind, share, decides }: Box, { x, y, width }: Place): Markup {
  const [label = '', ...details] = lines.map((line) =>
    clip(line, Math.floor((width - 2 * BOX.padding) / LETTER)),
  );
  const baseline = (line: number) => BOX.height / 2 + 4 + (line - details.length / 2) * BOX.line;
  const [number, ...words] = label.split(' ');
  const classes = ['node', kind, decides && 'decides', share === 0 && 'unused'].filter(Boolean).join(' ');
  return html`<g class="${classes}" transform="translate(${x},${y})"><title>${clip(lines.join('\n'), 500)}</title>
<rect width="${width}" height="${BOX.height}" rx="7"/>
<text x="${BOX.padding}" y="${baseline(0)}"><tspan class="faint">${number}</tspan> ${words.join(' ')}</text>
${details.map((detail, index) => html`<text class="faint" x="${BOX.padding}" y="${baseline(index + 1)}">${detail}</text>`)}</g>\n`;
}

function draw(root: HierarchyNode<Box>, { placeOf, branch }: Layout, screen: string) {
  const places = root.descendants().map(placeOf);
  const width = Math.max(...places.map((place) => place.x + place.width)) + 2;
  const height = Math.max(...places.map(({ y }) => y)) + BOX.height + 2;
  const thickness = (share: number) => 1 + 9 * share;
  const branches = root.links().map(({ source, target }) => {
    const { share } = target.data;
    return html`<path class="branch${share === 0 && ' unused'}" d="${branch(placeOf(source), placeOf(target))}" stroke-width="${thickness(share).toFixed(1)}"/>`;
  });
  const shares = root.links().map(({ target }) => {
    const [{ x, y }, { share }] = [placeOf(target), target.data];
    const above = Math.round(y + BOX.height / 2 - thickness(share) / 2 - 4);
    return html`<text class="share" x="${x - 5}" y="${above}">${brief(share)}</text>`;
  });
  const boxes = root.descendants().map((node) => drawBox(node.data, placeOf(node)));
  const svg = html`<svg class="tree ${screen}" width="${width}" height="${height}" viewBox="-1 -1 ${width} ${height}" role="img" aria-label="The protocol as a tree. Its text follows.">
${branches}${shares}${boxes}</svg>`;
  return { svg, width };
}

/** The tree twice: for a wide screen and for a narrow one. A branch is as thick as its share of the rows. */
export function drawTree(protocol: Protocol, flows: readonly Flow[], rows: number, right: string): Markup {
  const root = boxesOf(protocol, flows, rows, right);
  const across = draw(root, spread(root), 'wide');
  const wide = across.width <= PAGE_WIDTH ? across : draw(root, stacked(PAGE_WIDTH), 'wide');
  return html`<figure class="scroll" tabindex="0">${wide.svg}${draw(root, stacked(PHONE_WIDTH - 2), 'narrow').svg}</figure>`;
}
