import { scaleLinear, scaleLog } from 'd3-scale';
import type { Point } from './curves.ts';

export interface Panel {
  title: string;
  /** What the cost axis shows, and how many of its units a dollar is. */
  unit: { label: string; perUsd: number };
  lowest: number;
  curves: [name: string, points: Point[]][];
}

const [WIDTH, HEIGHT] = [480, 340];
const COLOURS = ['#999999', '#e69f00', '#cc79a7', '#56b4e9', '#007a55'];

function drawPanel({ title, unit, lowest, curves }: Panel, index: number): string {
  const all = curves.flatMap(([, points]) => points).filter(({ accuracy }) => accuracy >= lowest);
  const costs = all.map(({ usd }) => usd * unit.perUsd);
  const x = scaleLog([Math.min(...costs), Math.max(...costs)], [56, WIDTH - 16]);
  const y = scaleLinear([lowest, Math.max(...all.map(({ accuracy }) => accuracy))], [HEIGHT - 48, 36]).nice();
  const xTicks = x.ticks().filter((tick) => /^[13]/.test(tick.toExponential()));
  const lines = curves.map(([name, points], curve) => {
    const path = points
      .filter(({ accuracy }) => accuracy >= lowest)
      .map(({ usd, accuracy }) => `${x(usd * unit.perUsd).toFixed(1)},${y(accuracy).toFixed(1)}`);
    const [colour, legendY] = [COLOURS[curve], HEIGHT - 62 - 16 * curve];
    return (
      `<polyline points="${path.join(' ')}" fill="none" stroke="${colour}" stroke-width="${curve === curves.length - 1 ? 3 : 1.5}"/>` +
      `<path d="M${WIDTH - 176} ${legendY - 4}h18" stroke="${colour}" stroke-width="3"/><text x="${WIDTH - 152}" y="${legendY}">${name}</text>`
    );
  });
  return [
    `<g transform="translate(${index * WIDTH})"><text x="56" y="20" font-weight="bold">${title}</text>`,
    ...y
      .ticks(6)
      .map(
        (tick) =>
          `<path d="M56 ${y(tick).toFixed(1)}H${WIDTH - 16}" stroke="#e4e4e4"/><text x="50" y="${(y(tick) + 4).toFixed(1)}" text-anchor="end">${Number((tick * 100).toFixed(1))}%</text>`,
      ),
    ...xTicks.map(
      (tick) =>
        `<text x="${x(tick).toFixed(1)}" y="${HEIGHT - 30}" text-anchor="middle">${tick.toLocaleString('en-US')}</text>`,
    ),
    `<text x="${WIDTH / 2 + 20}" y="${HEIGHT - 10}" text-anchor="middle">${unit.label}</text>`,
    ...lines,
    '</g>',
  ].join('\n');
}

/** Held-out accuracy against cost, one panel for each task. The last curve is drawn boldest. */
export function drawChart(panels: readonly Panel[]): string {
  const size = `viewBox="0 0 ${WIDTH * panels.length} ${HEIGHT}"`;
  const open = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="#222">`;
  return [open, '<rect width="100%" height="100%" fill="#fff"/>', ...panels.map(drawPanel), '</svg>\n'].join(
    '\n',
  );
}
