import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { fitCalibration } from '../../src/entry/patterns.ts';
import { auroc } from '../../src/stats/auroc.ts';
import { applyCalibration } from '../../src/stats/calibration.ts';

const runs = { numRuns: Number(process.env.PROPERTY_RUNS ?? 100), seed: 4 };
const samples = fc.array(fc.record({ confidence: fc.nat(10).map((n) => n / 10), correct: fc.boolean() }), {
  minLength: 1,
});

it('gives the share of right-wrong pairs that are in order, a tie counting half', () =>
  fc.assert(
    fc.property(samples, (all) => {
      const pairs = all
        .filter(({ correct }) => correct)
        .flatMap((right) =>
          all
            .filter(({ correct }) => !correct)
            .map((wrong) => (Math.sign(right.confidence - wrong.confidence) + 1) / 2),
        );
      expect(auroc(all)).toBe(pairs.length ? pairs.reduce((a, b) => a + b) / pairs.length : null);
    }),
    runs,
  ));

it('recovers a known overconfidence', () => {
  const random = seededRandom(1);
  const truth = { slope: 0.5, intercept: -1 };
  const drawn = Array.from({ length: 5000 }, random).map((confidence) => ({
    confidence,
    correct: random() < applyCalibration(truth, confidence),
  }));
  const fit = fitCalibration(drawn);
  expect(fit.slope).toBeCloseTo(truth.slope, 1);
  expect(Math.abs(fit.intercept - truth.intercept)).toBeLessThan(0.1);
});

it('never claims certainty on the samples it was fitted to', () =>
  fc.assert(
    fc.property(samples, (all) => {
      const fit = fitCalibration(all);
      for (const { confidence } of all)
        expect(Math.abs(applyCalibration(fit, confidence) - 0.5)).toBeLessThan(0.5);
    }),
    runs,
  ));

it('refuses no samples, and a probe that gave no confidence', () => {
  expect(() => fitCalibration([])).toThrow('no samples');
  expect(() => fitCalibration([{ confidence: null, correct: true }])).toThrow('samples[0]');
});
