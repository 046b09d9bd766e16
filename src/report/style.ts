const INDENTS = Array.from(
  { length: 8 },
  (_, index) => `.depth-${index + 1} { margin-left: ${(index + 1) * 12}px; }`,
);

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f6f7f5; --rule: #e1e4df; --ink: #1a201c; --faint: #5c665f;
  --good: #14703f; --good-wash: #e7f4ec; --branch: #a9d3ba; --front: #2f6db5;
  --warn: #935500; --warn-wash: #fdf1dc; --bad: #b93a26; --bad-wash: #fcebe7;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #121513; --panel: #1b201c; --rule: #2f3631; --ink: #e7ebe7; --faint: #9ca8a0;
    --good: #5ccb8d; --good-wash: #162c20; --branch: #2f6547; --front: #7db2f0;
    --warn: #efb454; --warn-wash: #33280f; --bad: #f28b77; --bad-wash: #39201b;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.55 Inter, system-ui, sans-serif;
  font-variant-ligatures: none; }
main { max-width: 1064px; margin: auto; padding: 44px 32px; overflow-wrap: anywhere; }
h1 { margin: 14px 0 10px; max-width: 26em; font-size: 32px; line-height: 1.2; letter-spacing: -.02em; text-wrap: balance; }
h2 { margin: 0; font-size: 20px; letter-spacing: -.01em; }
p, li { color: var(--faint); }
p { margin: 8px 0; }
b, strong, h1, h2 { font-weight: 600; }
code, pre { font: 12.5px/1.5 var(--mono); color: var(--ink); unicode-bidi: isolate; }
pre { margin: 0; padding: 6px 10px; border-radius: 6px; background: var(--panel); white-space: pre-wrap; }
figure { margin: 16px 0 12px; }
section, footer { margin-top: 36px; padding-top: 24px; border-top: 1px solid var(--rule); }
section > header { display: flex; flex-wrap: wrap; gap: 2px 16px; align-items: baseline; justify-content: space-between; }
footer, .source { font-size: 13px; color: var(--faint); }
.faint { color: var(--faint); fill: var(--faint); }
.scroll { overflow-x: auto; }
.lede p { font-size: 17px; }

.badges { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin: 0; }
.domain { margin-right: 4px; font-weight: 600; color: var(--ink); }
.badge { padding: 2px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; white-space: nowrap;
  color: var(--faint); background: var(--panel); box-shadow: inset 0 0 0 1px var(--rule); }
.badge.good { color: var(--good); background: var(--good-wash); box-shadow: none; }
.badge.warn { color: var(--warn); background: var(--warn-wash); box-shadow: none; }
.badge.bad { color: var(--bad); background: var(--bad-wash); box-shadow: none; }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 12px; margin: 24px 0 16px; font-size: 13px; color: var(--faint); }
.tiles div { display: grid; grid-row: span 2; grid-template-rows: subgrid; gap: 0; padding: 14px 16px; border-radius: 10px; background: var(--panel); }
.tiles dd { margin: 0; }
.tiles strong { display: block; margin: 4px 0; font-size: 26px; line-height: 1.2; letter-spacing: -.02em; color: var(--ink); }
#verdict > p:not(.badges) { margin: 4px 0; font-size: 13.5px; }
aside { margin-top: 18px; padding-left: 14px; border-left: 3px solid var(--rule); font-size: 14px; }
aside h2 { font-size: 14px; }
aside ul, aside p { margin: 2px 0; padding: 0; list-style: none; }
aside li + li { margin-top: 4px; }

table { width: 100%; margin-top: 14px; border-collapse: collapse; font-size: 14px; }
th, td { padding: 7px 10px; border-bottom: 1px solid var(--rule); text-align: left; }
th { font-size: 12px; font-weight: 500; color: var(--faint); vertical-align: bottom; overflow-wrap: normal; }
.number, .detail { text-align: right; font-variant-numeric: tabular-nums; }
td.number, td.detail, span.number { white-space: nowrap; }
td small { margin-left: 8px; font-size: 12px; color: var(--faint); }
td.text { min-width: 9em; }
td.text small { display: block; margin: 0; }
.plot { width: 14%; }
.plot svg { display: block; }
.marked { background: var(--good-wash); }
.named { display: flex; gap: 8px; align-items: center; }
.key { flex: none; display: inline-grid; place-items: center; width: 18px; height: 18px; border-radius: 50%;
  font-size: 10px; font-weight: 700; line-height: 1; color: var(--ink); }
.key.reference, .key.step { border: 1px solid var(--faint); }
.key.chosen { background: radial-gradient(var(--good) 5.5px, transparent 6.5px); }
.key.front { background: radial-gradient(var(--front) 3.5px, transparent 4.5px); }
.corrected { fill: var(--good); }
.corrupted { fill: var(--bad); }
.track { fill: var(--rule); }
.zero { stroke: var(--faint); }

.chart { display: block; width: calc(100% - 46px); margin-left: 46px; font-size: 12px; }
.chart, .point { overflow: visible; }
.grid { stroke: var(--rule); shape-rendering: crispEdges; }
.tick { fill: var(--faint); }
.target { stroke: var(--warn); stroke-width: 1.5; stroke-dasharray: 6 4; }
.target-label, .chosen-label { font-weight: 600; stroke: var(--page); stroke-width: 4; paint-order: stroke; }
.target-label { fill: var(--warn); }
.chosen-label { fill: var(--good); }
.join { stroke: var(--front); stroke-width: 1.5; }
.join.chosen { stroke: var(--good); }
.whisker { stroke-width: 2; stroke-linecap: round; }
.whisker.front { stroke: var(--front); opacity: .25; }
.whisker.reference { stroke: var(--faint); opacity: .35; }
.whisker.chosen { stroke: var(--good); }
.point.front { fill: var(--front); }
.point.chosen { fill: var(--good); stroke: var(--page); stroke-width: 1.5; }
.point.halo { fill: var(--good); opacity: .25; }
.point.reference circle { fill: var(--page); stroke: var(--faint); }
.point text { fill: var(--ink); font-size: 10px; font-weight: 700; text-anchor: middle; }
.legend { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(320px, 100%), 1fr)); gap: 3px 12px;
  margin: 12px 0; padding: 0; font-size: 12.5px; }
.legend li { display: flex; gap: 6px; align-items: center; }

.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); gap: 0 40px; }
.charts h3 { margin: 0; font-size: 15px; font-weight: 600; color: var(--ink); }
.charts figcaption { margin-bottom: 6px; font-size: 13px; color: var(--faint); }
.charts .key { vertical-align: -4px; }
.charts .chart { width: calc(100% - 56px); margin-left: 56px; }
.charts .join { stroke-width: 2; stroke-linecap: round; }
.join.idle { stroke-dasharray: 1 4; opacity: .6; }
.dot { overflow: visible; fill: var(--front); }
.dot.chosen { fill: var(--good); }
.mark { stroke: var(--faint); stroke-dasharray: 2 3; }
.mark.alarm { stroke: var(--bad); }
.mark-label { font-size: 11px; font-weight: 600; fill: var(--faint); }
.mark-label.alarm { fill: var(--bad); }
.events { margin: 14px 0 0; padding: 0; list-style: none; font-size: 14px; }
.events li { display: grid; grid-template-columns: 9.5em 6.5em 1fr; gap: 4px 10px; align-items: baseline; justify-items: start;
  padding: 8px 0; border-bottom: 1px solid var(--rule); }
.events time { font-variant-numeric: tabular-nums; }

.tree { display: block; font: 12px var(--mono); fill: var(--ink); }
.tree.narrow { display: none; }
.node rect { fill: var(--page); stroke: var(--faint); stroke-opacity: .5; }
.node.action rect { fill: var(--panel); }
.node.decides rect { fill: var(--good-wash); stroke: var(--good); stroke-opacity: 1; }
.node.unused rect, .branch.unused { stroke-dasharray: 3 3; }
.branch { fill: none; stroke: var(--branch); }
.share { font: 600 11px Inter, system-ui, sans-serif; text-anchor: end; }

summary { padding: 6px 0; cursor: pointer; font-size: 14px; }
summary:hover { color: var(--good); }
.kind { border-bottom: 1px solid var(--rule); }
.kind > summary { display: grid; grid-template-columns: 12px 1fr 28% 7em; gap: 8px; align-items: center; padding: 10px 0; }
.kind > summary::before { content: ""; border: 5px solid transparent; border-left: 8px solid; border-right: 0; justify-self: start; }
.kind[open] > summary::before { rotate: 90deg; }
.kind > summary svg { width: 100%; }
.kind > p, .trace { margin-left: 20px; font-size: 13px; }
.trace { border-top: 1px solid var(--rule); }
.trace summary code { white-space: pre-wrap; }
.trace b { margin-right: 6px; unicode-bidi: isolate; }
.facts { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 6px 16px; align-items: baseline; margin: 4px 0 16px; }
.facts dt { color: var(--faint); }
.facts dd { margin: 0; }
.steps { margin: 0; padding: 0; list-style: none; }
.steps li { margin-bottom: 6px; }
.steps pre { margin-top: 4px; }
${INDENTS.join('\n')}

@media screen and (max-width: 860px) {
  .tiles { grid-template-columns: 1fr 1fr; }
  .tree.wide { display: none; }
  .tree.narrow { display: block; }
}
@media (min-width: 1064px) {
  #effects table { table-layout: fixed; }
  #effects .text { width: 30%; }
  #effects .number:nth-child(2) { width: 7%; }
  #effects .detail { width: 9%; }
}
@media (max-width: 860px) {
  td small { display: block; margin: 0; }
}
@media (max-width: 600px) {
  main { padding: 24px 16px; }
  h1 { font-size: 24px; }
  .lede p { font-size: 15px; }
  .tiles { gap: 8px; }
  .tiles div { padding: 12px; }
  .tiles strong { font-size: 21px; }
  table { font-size: 13px; }
  th, td { padding: 6px 5px; }
  .detail, .plot, .kind > summary svg { display: none; }
  .kind > summary { grid-template-columns: 12px 1fr auto; }
  .events li > :last-child { grid-column: 1 / -1; }
  .trace .facts { grid-template-columns: minmax(0, 1fr); gap: 2px; }
}
@media print {
  * { print-color-adjust: exact; }
  main { padding: 0; }
  figure, tr, .tiles { break-inside: avoid; }
  section > header { break-after: avoid; }
  .tree { max-width: 100%; height: auto; }
}
`;
