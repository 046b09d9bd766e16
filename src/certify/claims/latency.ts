import { formatCount } from '../../core/format.ts';
import { settingName } from '../../core/settings.ts';
import { isFault } from '../../measure/grader.ts';
import type { FullGoal } from '../../session/options.ts';
import { type Claim, HIT, MISS, shareClaim } from './claim.ts';

/** A row's time is that of the model calls on its slowest path. A call that failed for good counts as slow. */
export function latency({ latencyP95, confidence }: FullGoal): Claim[] {
  if (latencyP95 === undefined) return [];
  const claim = shareClaim(0.95, confidence, {
    name: 'latency',
    askedAs: `${settingName('--latency-p95')} ${latencyP95}`,
    describe: (unit = 'tasks') => `takes at most ${formatCount(latencyP95)} ms on at least 95% of ${unit}`,
    count: ({ result, grade }) => (result.ms <= latencyP95 && !isFault(grade) ? HIT : MISS),
  });
  return [claim];
}
