import { formatCount, formatGoal, formatPercent } from '../core/format.ts';
import { Tally } from '../engine/tally.ts';
import type { Trace } from '../measure/traces.ts';
import { mean, type StepEffect, stepEffect } from '../stats/summary.ts';
import type { Candidate } from './candidate.ts';
import { type Arm, type Ballot, ballotsOf, oracleOf } from './pilot.ts';
import type { Search } from './search.ts';

/** What the chosen protocol does to its own first draw, measured on the search rows. */
export interface Economics extends StepEffect {
  /** The share of draws that no flag discarded. */
  validRate: number;
  /** Draws for one answer. */
  avgVotes: number;
  /** How much more often any of the pilot's draws was right than the protocol is. */
  oracleHeadroom: number;
  slices: Record<string, StepEffect>;
}

/** Leaves out first draws that were never graded, as happens where only a judge could grade them. */
function effectOf(traces: readonly Trace[]): StepEffect {
  const pairs = traces.flatMap(({ steps, outcome }) => {
    const first = steps.find(({ model }) => model !== undefined);
    const isUngraded = first?.answer !== undefined && first.correct === undefined;
    return isUngraded ? [] : [{ before: first?.correct === true, after: outcome === 'correct' }];
  });
  return stepEffect(
    pairs.map(({ before }) => before),
    pairs.map(({ after }) => after),
  );
}

export function economicsOf(search: Search, arms: readonly Arm[], traces: readonly Trace[]): Economics {
  const draws = traces.flatMap(({ steps }) => steps.filter(({ model }) => model !== undefined));
  const slices = [...new Set(traces.map(({ slice = 'all' }) => slice))].sort();
  const effect = effectOf(traces);
  return {
    ...effect,
    validRate: mean(draws.map(({ status }) => Number(status === 'success'))),
    avgVotes: draws.length / (traces.length || 1),
    oracleHeadroom: Math.max(0, oracleOf(search, arms) - effect.p1),
    slices: Object.fromEntries(
      slices.map((name) => [name, effectOf(traces.filter(({ slice = 'all' }) => slice === name))]),
    ),
  };
}

function commonestIsRight(ballots: readonly Ballot[]): boolean {
  const tally = new Tally<Ballot>();
  for (const ballot of ballots) if (ballot.key !== undefined) tally.cast(ballot.key, 1, ballot);
  return tally.leader?.right ?? false;
}

/** Says so when the best arm's errors repeat, since that is why a vote cannot help. */
export function votingLimit(search: Search, arms: readonly Arm[]): string | undefined {
  const [best] = arms
    .filter(({ uses }) => uses > 1)
    .map((arm) => ({
      arm,
      ceiling: mean(search.rows.map((_, row) => Number(commonestIsRight(ballotsOf(arm, row))))),
    }))
    .sort((a, b) => b.ceiling - a.ceiling);
  if (!best) return undefined;
  const { arm, ceiling } = best;
  const single = search.standing(arm.single).accuracy;
  if (1 - ceiling <= (1 - single) / 2) return undefined;
  return (
    `Voting has a ceiling of about ${formatPercent(ceiling)} with ${arm.model.name} (one call: ${formatPercent(single)}): ` +
    `on the other ${formatPercent(1 - ceiling)} of search rows its most common answer is wrong, so more votes only repeat the error.`
  );
}

function failuresOfForm(traces: readonly Trace[]): string[] {
  const share = (kind: Trace['outcome']) => mean(traces.map(({ outcome }) => Number(outcome === kind)));
  const advice: [Trace['outcome'], string][] = [
    ['truncated', "were cut off by the output cap. Raise the domain's `maxTokens`."],
    ['malformed', 'were in the wrong format. State the format in `taskTemplate`, or loosen `normalize`.'],
    ['verifier_error', 'broke the verifier. `espalier eval` shows its errors.'],
    ['provider_error', 'failed at the service. `espalier eval` shows its errors.'],
  ];
  return advice
    .filter(([kind]) => share(kind) >= 0.02)
    .map(([kind, words]) => `${formatPercent(share(kind))} of answers ${words}`);
}

/** Why the target was not reached, and what would help. */
export function limitsOf(
  search: Search,
  arms: readonly Arm[],
  best: Candidate,
  traces: readonly Trace[],
  sealedShare: number,
): string[] {
  const { goal, odds } = search;
  const standing = search.standing(best);
  const oracle = oracleOf(search, arms);
  const rows = odds.rowsToBeLikely(standing);
  const reachable = odds.likelyTarget(standing);
  const coverage = goal.minCoverage < 1 ? ` of the ${formatPercent(standing.coverage)} that it answers` : '';
  const remedy = rows
    ? `About ${formatCount(Math.ceil(rows / sealedShare))} rows in all would make a certificate likely, if that figure holds.`
    : `Lower the target${reachable > 0 ? ` (${formatGoal(reachable)} is within reach)` : ''}, add a stronger model, or let the protocol abstain with --min-coverage.`;
  return [
    `The best protocol is right on ${formatPercent(standing.accuracy)}${coverage} of ${standing.n} search rows; ` +
      `to certify ${formatGoal(goal.target)}, the sealed rows must show ${formatPercent(odds.accuracyNeeded)}.`,
    ...(oracle < odds.accuracyNeeded && goal.minCoverage === 1
      ? [
          `On ${formatPercent(1 - oracle)} of search rows no draw of any model was right, so even a perfect judge would stop at a ceiling of ${formatPercent(oracle)}.`,
        ]
      : []),
    ...failuresOfForm(traces),
    remedy,
  ];
}
