import { expect, test } from 'vitest';
import { binomialPmf } from '../../src/stats/binomial.ts';
import { normalCdf, normalQuantile } from '../../src/stats/normal.ts';
import { pairsNeeded, pValueWithin } from '../../src/stats/paired.ts';

const upTo = (last) => Array.from({ length: last + 1 }, (_, index) => index);

/** The exact chance of passing at a risk of 5%, as a function of the true rates of wins and losses. */
function chanceOfPassing(deficit, n, mostDiffering = n) {
  const passing = upTo(mostDiffering).flatMap((differing) =>
    upTo(differing)
      .filter((wins) => pValueWithin(deficit, { wins, losses: differing - wins, n }) <= 0.05)
      .map((wins) => [wins, differing]),
  );
  return (win, loss) =>
    passing.reduce(
      (total, [wins, differing]) =>
        total + binomialPmf(differing, n, win + loss) * binomialPmf(wins, differing, win / (win + loss)),
      0,
    );
}

test('a protocol exactly so much worse passes at most 5% of the time, however often the two differ', () => {
  const chance = chanceOfPassing(0.1, 30);
  const sizes = upTo(97).map((step) => chance((0.45 * step) / 97, (0.45 * step) / 97 + 0.1));
  expect(Math.max(...sizes)).toBeLessThanOrEqual(0.05);
  expect(Math.max(...sizes)).toBeGreaterThan(0.04);
});

test('equals that differ on 6% of 100 rows are shown to be within two points 18% of the time', () => {
  expect(chanceOfPassing(0.02, 100, 15)(0.03, 0.03)).toBeCloseTo(0.18, 1);
});

test('matching on every row needs as many rows as a perfect score does', () => {
  expect(pairsNeeded(0.02, 0.95)).toBe(149);
  expect(pValueWithin(0.02, { wins: 0, losses: 0, n: 148 })).toBeGreaterThan(0.05);
});

test('the normal distribution has its known values', () => {
  expect([-9, -1, 0, 1.96, 9].map((z) => normalCdf(z).toFixed(5))).toEqual([
    '0.00000',
    '0.15866',
    '0.50000',
    '0.97500',
    '1.00000',
  ]);
  expect(normalQuantile(0.95)).toBeCloseTo(1.644854, 5);
});
