import { setting } from '../../core/settings.ts';
import { modelsOf, worstCaseCalls } from '../../protocol/bounds.ts';
import type { Move } from '../move.ts';
import { MOST_ORDERS } from '../replay.ts';
import { BASELINE } from '../result.ts';

/** The user's own protocol. One that may take too many calls cannot win, and is still measured for comparison. */
export const baseline: Move = {
  name: 'baseline',
  mostCalls({ baseline: protocol, measurer, scoring, sealedCount }) {
    if (!protocol) return [];
    const calls = worstCaseCalls(protocol) * (scoring.length * (MOST_ORDERS + 1) + sealedCount);
    return modelsOf(protocol).map((name) => ({ model: measurer.session.liveModel(name), calls, protocol }));
  },
  async *propose({ plan: { baseline: protocol }, measurer, maxCalls, findings }) {
    if (!protocol) return;
    const calls = worstCaseCalls(protocol);
    if (calls > maxCalls) {
      measurer.session.warn(
        `The baseline may take ${calls} calls, over the ${setting('--max-calls-per-task')} of ${maxCalls}, so it is shown but cannot win.`,
      );
    }
    const proposals = [{ protocol, edit: BASELINE, isReference: true }];
    const [trial] = yield { proposals, activity: 'Measuring the baseline', replays: findings.replays };
    findings.baseline = trial && { ...trial.candidate, edit: BASELINE };
  },
};
