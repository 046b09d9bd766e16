// Usage: npm run bench -- alarms [STREAMS]
// False alarms, the delay to a true one, and false promotions, on seeded simulated streams at a target of 0.95.
import { AUDITS_PER_RISK, FALSE_ALARM_RISK } from '../src/certify/alarm.ts';
import { formatPercent } from '../src/core/format.ts';
import { type Random, seededRandom } from '../src/core/random.ts';
import { PROMOTION_RISK, riskOfTest } from '../src/serve/learning/schedule.ts';
import { interval } from '../src/stats/binomial.ts';
import { auditsUntilAlarm, hasFalsePromotion } from './support/drift.ts';

const STREAMS = Number(process.argv[2] ?? 1000);
const TARGET = 0.95;
const ROUNDS = 50;
/** About what a version that passed its test really has. */
const USUAL_ERRORS = 0.035;
const STEADY_AUDITS = 500;
const LONGEST_WAIT = 10 * AUDITS_PER_RISK;

const streams = <Result>(name: string, run: (random: Random) => Result) =>
  Array.from({ length: STREAMS }, (_, index) => run(seededRandom(name, index)));

function printShare(name: string, happens: (random: Random) => boolean): number {
  const count = streams(name, happens).filter(Boolean).length;
  console.log(
    `${name}: ${formatPercent(count / STREAMS)} (${interval(count, STREAMS).map(formatPercent).join(' to ')})`,
  );
  return count / STREAMS;
}

function printDelay(name: string, before: number, after: number): void {
  const delays = streams(name, (random) => {
    const suspicion = {};
    auditsUntilAlarm(TARGET, before, STEADY_AUDITS, random, suspicion);
    return auditsUntilAlarm(TARGET, after, LONGEST_WAIT, random, suspicion);
  }).sort((a, b) => a - b);
  const [median, slow] = [0.5, 0.9].map((share) => delays[Math.floor(share * STREAMS)]);
  console.log(
    `${name} (${formatPercent(before)} to ${formatPercent(after)}): a median of ${median} audits, and nine in ten within ${slow}`,
  );
}

const falseAlarms = printShare(`False alarms in ${AUDITS_PER_RISK} audits, exactly at the target`, (random) =>
  Number.isFinite(auditsUntilAlarm(TARGET, 1 - TARGET, AUDITS_PER_RISK, random)),
);
printDelay('Errors double from the limit', 1 - TARGET, 2 * (1 - TARGET));
printDelay('Errors double from the usual', USUAL_ERRORS, 2 * USUAL_ERRORS);
// At worst, the student keeps every request of a class that it has never seen, and gets them all wrong.
for (const share of [0.1, 0.3])
  printDelay(
    `New classes in ${formatPercent(share)} of requests`,
    USUAL_ERRORS,
    share + (1 - share) * USUAL_ERRORS,
  );
const falsePromotions = printShare(`Any false promotion in ${ROUNDS} rounds`, (random) =>
  hasFalsePromotion(TARGET, ROUNDS, riskOfTest, random),
);
printShare('The same at a flat risk', (random) =>
  hasFalsePromotion(TARGET, ROUNDS, () => PROMOTION_RISK, random),
);
process.exit(falseAlarms > FALSE_ALARM_RISK || falsePromotions > PROMOTION_RISK ? 1 : 0);
