import { formatGoal } from '../../core/format.ts';
import { settingName } from '../../core/settings.ts';
import { isFault } from '../../measure/grader.ts';
import type { Goal } from '../../session/options.ts';
import { type Claim, HIT, MISS, shareClaim } from './claim.ts';

export function coverage({ minCoverage, confidence }: Required<Goal>): Claim[] {
  if (minCoverage === 1) return [];
  const claim = shareClaim(minCoverage, confidence, {
    name: 'coverage',
    askedAs: `${settingName('--min-coverage')} ${minCoverage}`,
    describe: (unit = 'tasks') => `answers at least ${formatGoal(minCoverage)} of ${unit}`,
    count: ({ grade }) => (grade === 'abstained' || isFault(grade) ? MISS : HIT),
  });
  return [claim];
}
