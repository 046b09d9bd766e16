import { formatTable } from '../../src/cli/table.ts';
import { excerpt, formatCount, formatPercent } from '../../src/core/format.ts';
import { pick, seededRandom } from '../../src/core/random.ts';
import { mean, pairedDifference, quantile, sum } from '../../src/stats/summary.ts';
import type { ArmResult } from './types.ts';

const RESAMPLES = 4000;
const Z_95 = 1.96;

interface Estimate {
  value: number;
  low: number;
  high: number;
}

const scoresOf = ({ rows }: ArmResult) => rows.map(({ correct }) => Number(correct));
const tokensOf = ({ rows }: ArmResult) => rows.map(({ tokens }) => tokens);

/** Points of accuracy by which `arm` leads `ours`. */
function lead(arm: ArmResult, ours: ArmResult): Estimate {
  const { mean: value, standardError } = pairedDifference(scoresOf(arm), scoresOf(ours));
  return {
    value: 100 * value,
    low: 100 * (value - Z_95 * standardError),
    high: 100 * (value + Z_95 * standardError),
  };
}

/** The tokens of `arm` over those of `ours`, with a bootstrap over rows. */
function tokenRatio(arm: ArmResult, ours: ArmResult): Estimate {
  const indices = [...ours.rows.keys()];
  const ratioOn = (chosen: number[]) => {
    const total = ({ rows }: ArmResult) => sum(chosen.map((index) => rows[index]?.tokens ?? 0));
    return total(arm) / total(ours);
  };
  const random = seededRandom('live');
  const ratios = Array.from({ length: RESAMPLES }, () => ratioOn(indices.map(() => pick(random, indices))));
  return { value: ratioOn(indices), low: quantile(ratios, 0.025), high: quantile(ratios, 0.975) };
}

function withInterval({ value, low, high }: Estimate, format: (value: number) => string): string {
  return `${format(value)} (${format(low)} to ${format(high)})`;
}

const points = (value: number) => `${value > 0 ? '+' : ''}${value.toFixed(1)}`;
const times = (value: number) => `${value.toFixed(2)}x`;

/** Every arm beside `ours`, with 95% intervals paired by row. */
export function report(ours: ArmResult, rivals: readonly ArmResult[]): string {
  const figures = (arm: ArmResult) => [
    arm.name,
    formatCount(arm.searchTokens),
    formatPercent(mean(scoresOf(arm))),
    String(arm.rows.filter(({ unparsed }) => unparsed).length),
    mean(tokensOf(arm)).toFixed(0),
  ];
  const table = formatTable([
    [
      'Arm',
      'Search tokens',
      'Accuracy',
      'Unparsed',
      'Tokens an answer',
      'Points over ours',
      'Tokens over ours',
    ],
    figures(ours),
    ...rivals.map((arm) => [
      ...figures(arm),
      withInterval(lead(arm, ours), points),
      withInterval(tokenRatio(arm, ours), times),
    ]),
  ]);
  const namesOf = (holds: (accuracy: Estimate, tokens: Estimate) => boolean) =>
    rivals
      .filter((arm) => holds(lead(arm, ours), tokenRatio(arm, ours)))
      .map(({ name }) => name)
      .join('; ') || 'none';
  const searches = [ours, ...rivals].filter(({ name }) => !name.includes(', vote of'));
  return [
    table,
    `  Both more accurate and cheaper than ours: ${namesOf((accuracy, tokens) => accuracy.value > 0 && tokens.value < 1)}`,
    `  Those that ours leads on neither, beyond the interval: ${namesOf((accuracy, tokens) => accuracy.high >= 0 && tokens.low <= 1)}`,
    ...searches.map(({ name, kept }) => `  ${name} kept: ${excerpt(kept.replace(/\s+/g, ' '), 400)}`),
  ].join('\n');
}
