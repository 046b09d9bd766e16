import { expect, it } from 'vitest';
import { auditsUntilAlarm, hasFalsePromotion } from '../../../bench/support/drift.ts';
import { AUDITS_PER_RISK, FALSE_ALARM_RISK } from '../../../src/certify/alarm.ts';
import { seededRandom } from '../../../src/core/random.ts';
import { isWorthTesting, PROMOTION_RISK, riskOfTest } from '../../../src/serve/learning/schedule.ts';
import { sum } from '../../../src/stats/summary.ts';
import { binOf, extended, latencyAt, noHistory, noTotals, totalOf } from '../../../src/store/history.ts';

const times = (count, make) =>
  Array.from({ length: count }, (_, index) => make(seededRandom('drift', index)));

it('raises few false alarms on a stream that is exactly at its target', () => {
  const alarms = times(150, (random) => auditsUntilAlarm(0.95, 0.05, AUDITS_PER_RISK, random));
  expect(alarms.filter(Number.isFinite).length / alarms.length).toBeLessThanOrEqual(FALSE_ALARM_RISK);
});

it.each([
  [0.1, 800],
  [0.3, 80],
])('notices errors of %d within %d audits, as a rule', (errors, audits) => {
  const delays = times(41, (random) => auditsUntilAlarm(0.95, errors, AUDITS_PER_RISK, random));
  expect(delays.sort((a, b) => a - b)[20]).toBeLessThan(audits);
});

it('shares one risk among all tests', () => {
  const total = sum(Array.from({ length: 5000 }, (_, index) => riskOfTest(index + 1)));
  expect(total).toBeLessThan(PROMOTION_RISK);
  expect(total).toBeGreaterThan(0.95 * PROMOTION_RISK);
});

it('seldom promotes any of many versions that just miss the target, as a flat risk would', () => {
  const shareWith = (riskOf) =>
    sum(times(100, (random) => Number(hasFalsePromotion(0.85, 20, riskOf, random)))) / 100;
  expect(shareWith(riskOfTest)).toBeLessThanOrEqual(PROMOTION_RISK);
  expect(shareWith(() => PROMOTION_RISK)).toBeGreaterThan(0.3);
});

it('tests only what would repay the keys that its test buys', () => {
  const costs = { incumbent: 0.3, candidate: 0.25 };
  expect([10_000, 100_000].map((requests) => isWorthTesting(costs, 2000, requests))).toEqual([false, true]);
});

it('keeps a long history in a few periods, and loses no count', () => {
  let history = noHistory();
  for (let hour = 0; hour < 1000; hour++)
    history = extended(history, hour * 3_600_000, {
      ...noTotals(),
      requests: 1,
      latency: { [binOf(hour)]: 1 },
    });
  expect(history.periods.length).toBeLessThanOrEqual(65);
  expect(totalOf(history.periods).requests).toBe(1000);
  expect(latencyAt(totalOf(history.periods), 0.5) / 500).toBeCloseTo(1, 1);
});
