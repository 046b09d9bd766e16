import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import {
  binomialCdf,
  chanceOfAtMost,
  errorsAllowed,
  instancesNeeded,
  interval,
  lowerBound,
  pValueAbove,
} from '../../src/stats/binomial.ts';
import { mean, pairedDifference, quantile, stepEffect, sum } from '../../src/stats/summary.ts';
import { TextIndex, termsOf } from '../../src/stats/text-index.ts';
import { marginNeeded, voteAccuracy } from '../../src/stats/voting.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const successesIn = (random, n, p) => sum(times(n, () => Number(random() < p)));

describe('certificates', () => {
  test.each([
    [0.9, 29],
    [0.95, 59],
    [0.99, 299],
    [0.999, 2995],
  ])('a target of %f needs %i perfect instances, and no fewer', (target, n) => {
    expect(instancesNeeded(target, 0.95)).toBe(n);
    expect([errorsAllowed(n - 1, target, 0.95), errorsAllowed(n, target, 0.95)]).toEqual([-1, 0]);
    expect(lowerBound(n, n, 0.95)).toBeGreaterThan(target);
    expect(lowerBound(n - 1, n - 1, 0.95)).toBeLessThan(target);
  });

  test('no number of instances certifies 100%', () => {
    expect(instancesNeeded(1, 0.95)).toBe(Infinity);
  });

  test('known values', () => {
    expect(binomialCdf(2, 5, 0.5)).toBeCloseTo(0.5, 12);
    expect(binomialCdf(50_000, 100_001, 0.5)).toBeCloseTo(0.5, 6);
    expect(pValueAbove(0.9, 10, 10)).toBeCloseTo(0.9 ** 10, 12);
    expect(interval(5, 10)).toEqual([expect.closeTo(0.1871, 4), expect.closeTo(0.8129, 4)]);
    expect(interval(0, 0)).toEqual([0, 1]);
  });

  test.each([
    [20, 0.5],
    [100, 0.9],
    [300, 0.97],
  ])('on %i instances at %f, the lower bound is too high at most one time in twenty', (n, p) => {
    const random = seededRandom('coverage', n);
    const isTooHigh = times(n + 1, (successes) => Number(lowerBound(successes, n, 0.95) > p));
    const rate = mean(times(3000, () => isTooHigh[successesIn(random, n, p)]));
    expect(rate).toBeLessThanOrEqual(0.05);
    expect(rate).toBeGreaterThan(0.01);
  });

  test('a protocol that is 97% right needs about 600 instances to pass 95% four times in five', () => {
    const power = (n) => binomialCdf(errorsAllowed(n, 0.95, 0.95), n, 0.03);
    const fewest = times(700, power).findIndex((chance) => chance >= 0.8);
    expect(Math.round(fewest / 100) * 100).toBe(600);
  });

  test("the forecast of errors matches Pólya's urn", () => {
    const random = seededRandom('urn');
    const errorsIn = (n) => {
      let errors = 0;
      for (let seen = 0; seen < n; seen++) errors += Number(random() < (2.5 + errors) / (21 + seen));
      return errors;
    };
    const rate = mean(times(20_000, () => Number(errorsIn(30) <= 3)));
    expect(Math.abs(chanceOfAtMost(3, 30, 2, 20) - rate)).toBeLessThan(0.012);
    expect(chanceOfAtMost(30, 30, 2, 20)).toBeCloseTo(1, 9);
  });
});

describe('voting', () => {
  test('the margins for 20 disks', () => {
    const margins = [0.0022, 0.004, 0.0358, 0.3571, 0.5, 0].map((error) =>
      marginNeeded(1 - error, 1_048_575, 0.95),
    );
    expect(margins).toEqual([3, 4, 6, 29, Infinity, 1]);
  });

  test.each([
    [0.6, 3],
    [0.7, 2],
    [0.9, 4],
  ])('simulated races at p = %f and margin %i have the predicted accuracy and length', (p, margin) => {
    const random = seededRandom('race', p);
    const races = times(20_000, () => {
      let [lead, draws] = [0, 0];
      for (; Math.abs(lead) < margin; draws++) lead += random() < p ? 1 : -1;
      return { right: Number(lead > 0), draws };
    });
    const accuracy = voteAccuracy(p, margin);
    expect(Math.abs(mean(races.map(({ right }) => right)) - accuracy)).toBeLessThan(0.01);
    // This tends to margin / (2p - 1) as the vote becomes sure.
    const length = (margin * (2 * accuracy - 1)) / (2 * p - 1);
    expect(mean(races.map(({ draws }) => draws)) / length).toBeCloseTo(1, 1);
  });
});

describe('summaries', () => {
  test('correction and corruption are recovered, and give the accuracy after a step', () => {
    const random = seededRandom('step');
    const before = times(20_000, () => random() < 0.7);
    const { p0, p1, c, gamma } = stepEffect(
      before,
      before.map((right) => random() < (right ? 0.95 : 0.3)),
    );
    expect([c, gamma]).toEqual([expect.closeTo(0.3, 1), expect.closeTo(0.05, 2)]);
    expect(p1).toBeCloseTo(p0 * (1 - gamma) + (1 - p0) * c, 3);
    expect(stepEffect([], [])).toEqual({ n: 0, p0: 0, p1: 0, c: 0.5, gamma: 0.5 });
  });

  test('a paired standard error matches the spread of repeats, and is never zero', () => {
    const random = seededRandom('paired');
    const scores = () => times(100, () => Number(random() < 0.8));
    const repeats = times(1000, () => pairedDifference(scores(), scores()));
    const spread = Math.sqrt(mean(repeats.map((each) => each.mean ** 2)));
    expect(mean(repeats.map((each) => each.standardError)) / spread).toBeCloseTo(1, 0.7);
    expect(pairedDifference([1, 1], [1, 1])).toEqual({ mean: 0, standardError: 0.5 });
  });

  test('quantiles sort by number and take the lower value', () => {
    expect([0, 0.5, 1].map((share) => quantile([10, 9, 100, 2], share))).toEqual([2, 9, 100]);
    expect([quantile([], 0.5), mean([])]).toEqual([0, 0]);
  });
});

test('the text index prefers rare words, short texts and then older ones', () => {
  const index = new TextIndex(['the cat sat on a mat', 'the dog', 'the cat', 'the cat', 'constructor']);
  expect(index.search('CAT', 9)).toEqual([2, 3, 0]);
  expect(index.search('cat dog', 2)).toEqual([1, 2]);
  expect(index.search('constructor toString', 9)).toEqual([4]);
  expect(new TextIndex().search('cat', 1)).toEqual([]);
  expect(termsOf('Déjà-vu 42 東京x')).toEqual(['déjà', 'vu', '42', '東', '京', 'x']);
});
