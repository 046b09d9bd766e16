import { scaleLinear, scaleLog } from 'd3-scale';
import { html } from 'hono/html';
import { formatGoal, formatPercent, plural } from '../core/format.ts';
import type { Figures } from '../grow/result.ts';
import { batchCost, formatInterval, type Unit, unitFor, withCents } from './figures.ts';
import { across, type Markup } from './markup.ts';

const HEIGHT = 390;
const PLOT = { top: 30, bottom: HEIGHT - 48 };
/** A logarithmic axis has no zero, so what is free stands apart at this percentage of the width. */
const FREE_AT = 3;
const MOST_TICKS = 6;
/** The percentage of a phone's plot that one label needs. */
const TICK_ROOM = 13;

export interface Plotted {
  /** Cheapest or dearest first. */
  front: readonly Figures[];
  chosen: Figures;
  /** Each is marked with `letterOf` its index. */
  references: readonly Figures[];
  /** 0 if no accuracy was claimed. */
  target: number;
}

export const letterOf = (index: number): string =>
  index < 26 ? String.fromCharCode(65 + index) : String(index + 1);

/** Drops each tick that would crowd the one before it. */
function spaced(ticks: readonly number[], at: (cost: number) => number): number[] {
  const kept: number[] = [];
  for (const tick of ticks) if (kept.every((earlier) => at(tick) - at(earlier) >= TICK_ROOM)) kept.push(tick);
  return kept;
}

function costAxis(costs: readonly number[]) {
  const paid = costs.filter((cost) => cost > 0);
  const hasFree = paid.length < costs.length;
  const [low, high] = paid.length > 0 ? [Math.min(...paid) / 1.5, Math.max(...paid) * 1.5] : [1, 10];
  const scale = scaleLog([low, high], [hasFree ? 4 * FREE_AT : 1, 99]);
  const leading = (tick: number) => Number(tick.toExponential().charAt(0));
  const all = high / low < 10 ? scaleLinear([low, high], [0, 1]).ticks(4) : scale.ticks();
  const choices = [
    all,
    ...[[1, 2, 5], [1, 3], [1]].map((digits) => all.filter((tick) => digits.includes(leading(tick)))),
  ];
  const ticks = choices.find((choice) => choice.length <= MOST_TICKS) ?? scale.ticks(MOST_TICKS - 2);
  const at = (cost: number) => (cost > 0 ? scale(cost) : FREE_AT);
  return { at, ticks: spaced([...(hasFree ? [0] : []), ...(paid.length > 0 ? ticks : [])], at) };
}

function accuracyScale(all: readonly Figures[], target: number) {
  const shares = [...(target > 0 ? [target] : []), ...all.flatMap(({ interval }) => interval)];
  const span = [Math.max(0, Math.min(...shares) - 0.01), Math.min(1, Math.max(...shares) + 0.01)];
  return scaleLinear(span, [PLOT.bottom, PLOT.top])
    .nice(6)
    .interpolate((a, b) => (t) => Math.round(a + (b - a) * t));
}

function tickLabel(cost: number, unit: Unit): string {
  const amount = cost.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
  return unit.name === 'dollars' ? withCents(`$${amount}`) : amount;
}

/** Accuracy against cost, with a 95% interval on every point. */
export function frontChart({ front, chosen, references, target }: Plotted): Markup {
  const all = [...front, chosen, ...references.filter(({ n }) => n > 0)];
  const unit = unitFor(all);
  const costs = costAxis(all.map((each) => batchCost(each, unit)));
  const y = accuracyScale(all, target);
  const xOf = (each: Figures) => across(costs.at(batchCost(each, unit)));

  const whisker = (each: Figures, kind: string) =>
    html`<line class="whisker ${kind}" x1="${xOf(each)}" x2="${xOf(each)}" y1="${y(each.interval[0])}" y2="${y(each.interval[1])}"/>`;
  const point = (each: Figures, kind: string, radius: number, label?: Markup) => {
    const cost = `${unit.format(batchCost(each, unit))} per 1,000 tasks`;
    const tip = `${each.name}: ${formatPercent(each.accuracy)} (${formatInterval(each)}) on ${plural(each.n, 'row')}, ${cost}`;
    return html`<svg class="point ${kind}" x="${xOf(each)}" y="${y(each.accuracy)}"><title>${tip}</title><circle r="${radius}"/>${label}</svg>\n`;
  };
  const joins = front.slice(1).map((each, index) => {
    const previous = front[index] ?? each;
    return html`<line class="join" x1="${xOf(previous)}" y1="${y(previous.accuracy)}" x2="${xOf(each)}" y2="${y(each.accuracy)}"/>`;
  });
  const rules = y.ticks(6).map(
    (share) => html`<line class="grid" x2="100%" y1="${y(share)}" y2="${y(share)}"/>
<text class="tick" x="-8" y="${y(share) + 4}" text-anchor="end">${formatGoal(share)}</text>`,
  );
  const columns = costs.ticks.map((cost) => {
    const x = across(costs.at(cost));
    return html`<line class="grid" x1="${x}" x2="${x}" y1="${PLOT.top}" y2="${PLOT.bottom}"/>
<text class="tick" x="${x}" y="${PLOT.bottom + 19}" text-anchor="middle">${tickLabel(cost, unit)}</text>`;
  });
  const lettered = references.map(
    (each, index) =>
      each.n > 0 && point(each, 'reference', 8.5, html`<text y="3.5">${letterOf(index)}</text>`),
  );
  // The front rises to the right, so the room is under the line there, or else over it.
  const labelPlace = html`x="100%" y="${y(target) + (front.some(({ accuracy }) => accuracy > target) ? 17 : -7)}" text-anchor="end"`;
  const axis = `${unit.name === 'dollars' ? 'Dollars' : 'Tokens'} per 1,000 tasks (log scale)`;
  return html`<svg class="chart" width="100%" height="${HEIGHT}" role="img" aria-label="Score against cost. The tables hold the same figures.">
${rules}${columns}
<text class="tick" x="50%" y="${HEIGHT - 6}" text-anchor="middle">${axis}</text>
${target > 0 && html`<line class="target" x2="100%" y1="${y(target)}" y2="${y(target)}"/>`}
${references.map((each) => each.n > 0 && whisker(each, 'reference'))}${front.map((each) => whisker(each, 'front'))}${whisker(chosen, 'chosen')}
${joins}${front.map((each) => point(each, 'front', 3.5))}${point(chosen, 'halo', 13)}${lettered}${point(chosen, 'chosen', 6)}
${target > 0 && html`<text class="target-label" ${labelPlace}>Target ${formatGoal(target)}</text>`}
<text class="chosen-label" x="${xOf(chosen)}" y="${Math.min(y(chosen.interval[1]), y(chosen.accuracy) - 12) - 7}" text-anchor="middle">Chosen</text>
</svg>`;
}
