import { formatCount, plural } from '../../core/format.ts';
import { settingName } from '../../core/settings.ts';
import type { Grading } from '../../domain/graders.ts';
import { isFault } from '../../measure/grader.ts';
import type { FullGoal } from '../../session/options.ts';
import { normalCdf, normalQuantile } from '../../stats/normal.ts';
import { type Pairs, pairsNeeded, pValueWithin, varianceAtDeficit } from '../../stats/paired.ts';
import { type Claim, HIT, MISS, NO_TRIAL, type Tally } from './claim.ts';

const pairsOf = ({ hits, trials, rows }: Tally): Pairs => ({ wins: hits, losses: trials - hits, n: rows });
const gainOf = ({ hits, trials, rows }: Tally) => (2 * hits - trials) / (rows || 1);

/**
 * The protocol is right on at most `within` fewer rows than the baseline, as a share of all. A trial is a row that
 * only one of them gets right, and a hit is one that the protocol does. A baseline's fault counts in its favour.
 * A row with no key is left out: as a tie, it would dilute the difference.
 */
export function within({ within: allowed, confidence, agreesWith }: FullGoal & Grading): Claim[] {
  if (allowed === undefined) return [];
  const deviations = normalQuantile(confidence);
  const margin = (tally: Tally, sealedRows: number) =>
    gainOf(tally) + allowed - deviations * Math.sqrt(varianceAtDeficit(pairsOf(tally), allowed) / sealedRows);
  let needed: number | undefined;
  const claim: Claim = {
    name: 'within',
    askedAs: `${settingName('--within')} ${allowed}`,
    floor: -allowed,
    describe: () =>
      `is at most ${plural(allowed * 100, 'point')} ${agreesWith ? `lower in agreement with ${agreesWith}` : 'less accurate'} than the baseline`,
    count({ grade, baseline, lacksKey }) {
      if (!baseline || lacksKey) return { hits: 0, trials: 0, rows: 0 };
      const isRight = grade === 'correct';
      return isRight === (baseline.grade === 'correct' || isFault(baseline.grade))
        ? NO_TRIAL
        : isRight
          ? HIT
          : MISS;
    },
    finding: ({ hits, trials, rows }) =>
      `better on ${formatCount(hits)} and worse on ${formatCount(trials - hits)} of ${formatCount(rows)}`,
    rate: gainOf,
    size: ({ rows }) => rows,
    variance: (tally) => varianceAtDeficit(pairsOf(tally), allowed),
    merit: gainOf,
    rowsNeeded: () => (needed ??= pairsNeeded(allowed, confidence)),
    pValue: (tally) => pValueWithin(allowed, pairsOf(tally)),
    margin,
    chance(tally, sealedRows) {
      if (tally.rows === 0) return 0;
      // Half a disagreement is added, so that a few equal rows do not pass for certainty.
      const variance = (tally.trials + 0.5) / tally.rows - gainOf(tally) ** 2;
      return normalCdf(margin(tally, sealedRows) / Math.sqrt(variance / tally.rows + variance / sealedRows));
    },
  };
  return [claim];
}
