// Simulated streams that drive the statistics of `serve` directly.
import { noteAudit, type Suspicion } from '../../src/certify/alarm.ts';
import type { Random } from '../../src/core/random.ts';
import { rowsFor, rowsOfTest } from '../../src/serve/learning/schedule.ts';
import { pValueAbove } from '../../src/stats/binomial.ts';

/** `Infinity` if no alarm fires in `most` audits. `suspicion` is what earlier audits have left. */
export function auditsUntilAlarm(
  target: number,
  errors: number,
  most: number,
  random: Random,
  suspicion: Suspicion = {},
): number {
  const claims = [{ name: 'accuracy', floor: target }];
  for (let audit = 1; audit <= most; audit++)
    if (noteAudit(suspicion, claims, { accuracy: random() >= errors })) return audit;
  return Infinity;
}

/** Whether any of these rounds passes a version whose agreement is no higher than the target. */
export function hasFalsePromotion(
  target: number,
  rounds: number,
  riskOf: (test: number) => number,
  random: Random,
): boolean {
  for (let test = 1; test <= rounds; test++) {
    const rows = rowsOfTest(target, riskOf(test), test * rowsFor('firstSearch', target));
    let hits = 0;
    for (let row = 0; row < rows; row++) if (random() < target) hits++;
    if (pValueAbove(target, hits, rows) <= riskOf(test)) return true;
  }
  return false;
}
