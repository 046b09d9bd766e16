import type { Certificate } from '../certify/certificate.ts';
import { formatCount, formatGoal, formatPercent } from '../core/format.ts';
import { setting } from '../core/settings.ts';
import type { Trace } from '../measure/traces.ts';
import { modelsOf } from '../protocol/bounds.ts';
import { mean, type StepEffect, stepEffect } from '../stats/summary.ts';
import { type Arm, type Ballot, ballotsOf, marginOf, oracleOf } from './arm.ts';
import type { Candidate, Standing } from './candidate.ts';
import type { Search } from './search.ts';

/** A difference in accuracy that rounding would hide. */
const NOISE = 0.001;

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

/** False only where the draws show it: none was right, or a wrong answer is commoner. A tie shows nothing. */
function canWinVote(ballots: readonly Ballot[]): boolean {
  const { right, lead } = marginOf(ballots);
  return right > 0 && lead >= 0;
}

/** Says so when the best arm's errors repeat, since that is why a vote cannot help. */
export function votingLimit(search: Search, arms: readonly Arm[]): string | undefined {
  const [best] = arms
    .filter(({ uses }) => uses > 1)
    .map((arm) => ({
      arm,
      ceiling: mean(search.rows.map((_, row) => Number(canWinVote(ballotsOf(arm, row))))),
    }))
    .sort((a, b) => b.ceiling - a.ceiling);
  if (!best) return undefined;
  const { arm, ceiling } = best;
  const single = search.standing(arm.single).accuracy;
  // The pilot is shallow, so a longer vote can prove its ceiling wrong.
  const isDisproved = search.finishers.some(
    (each) =>
      modelsOf(each.protocol).join() === arm.model.name &&
      search.standing(each).accuracy * search.standing(each).coverage > ceiling + NOISE,
  );
  if (isDisproved || 1 - ceiling <= (1 - single) / 2) return undefined;
  return (
    `Voting has a ceiling of about ${formatPercent(ceiling)} with ${arm.model.name} (its best single call: ${formatPercent(single)}): ` +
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

function sealedStanding({ odds }: Search, { n, answered, correct }: Certificate): Standing {
  const [accuracy, coverage] = [correct / (answered || 1), answered / n];
  return { n, accuracy, coverage, price: 0, quality: odds.quality(n, accuracy, coverage, 0) };
}

/** What would help a protocol that stands so. */
function remedyFor({ goal, odds }: Search, standing: Standing, sealedShare: number): string {
  const rows = odds.rowsToBeLikely(standing);
  if (rows) {
    const inAll = formatCount(Math.ceil(rows / sealedShare));
    return `About ${inAll} rows in all would make a certificate likely, if it is truly right ${formatPercent(standing.accuracy)} of the time.`;
  }
  const reachable = odds.likelyTarget(standing);
  const within =
    reachable > 0 && reachable < goal.target ? ` (${formatGoal(reachable)} is within reach)` : '';
  const abstain = `${goal.minCoverage < 1 ? 'lower' : 'let the protocol abstain with'} ${setting('--min-coverage')}`;
  return `Lower the target${within}, add a stronger model, or ${abstain}.`;
}

/** Why the target was not reached, and what would help. Sealed rows that were opened are the better guide to that. */
export function limitsOf(
  search: Search,
  arms: readonly Arm[],
  best: Candidate,
  traces: readonly Trace[],
  { sealedShare, certificate }: { sealedShare: number; certificate: Certificate | null },
): string[] {
  const { goal, odds } = search;
  const standing = search.standing(best);
  const oracle = oracleOf(search, arms);
  const score =
    goal.minCoverage < 1
      ? `answers ${formatPercent(standing.coverage)} of ${standing.n} search rows and is right on ${formatPercent(standing.accuracy)} of those`
      : `is right on ${formatPercent(standing.accuracy)} of ${standing.n} search rows`;
  return [
    `The best protocol ${score}; to certify ${formatGoal(goal.target)}, the sealed rows must show ${formatPercent(odds.accuracyNeeded)}.`,
    ...(oracle < odds.accuracyNeeded && goal.minCoverage === 1
      ? [
          `On ${formatPercent(1 - oracle)} of search rows no draw of any model was right, so even a perfect judge would stop at a ceiling of ${formatPercent(oracle)}.`,
        ]
      : []),
    ...failuresOfForm(traces),
    remedyFor(search, certificate ? sealedStanding(search, certificate) : standing, sealedShare),
  ];
}
