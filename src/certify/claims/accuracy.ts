import { formatGoal } from '../../core/format.ts';
import { settingName } from '../../core/settings.ts';
import { type Grading, passingWords } from '../../domain/graders.ts';
import type { Goal } from '../../session/options.ts';
import { type Claim, HIT, MISS, NO_TRIAL, shareClaim } from './claim.ts';

/** Where abstaining is allowed, it is about the answered rows. Otherwise an abstention is wrong. */
export function accuracy(goal: Required<Goal> & Grading): Claim[] {
  const { target, confidence, minCoverage } = goal;
  if (target === 0) return [];
  const mayAbstain = minCoverage < 1;
  const claim = shareClaim(target, confidence, {
    name: 'accuracy',
    askedAs: `${settingName('--target')} ${target}`,
    describe(unit) {
      const among = mayAbstain ? 'those' : unit;
      const share = `at least ${formatGoal(target)}`;
      return among
        ? `${passingWords(goal)} on ${share} of ${among}`
        : `${passingWords(goal)} ${share} of the time`;
    },
    count: ({ grade }) => (grade === 'correct' ? HIT : mayAbstain && grade === 'abstained' ? NO_TRIAL : MISS),
  });
  return [claim];
}
