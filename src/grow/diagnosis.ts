import type { Certificate } from '../certify/certificate.ts';
import { formatCount, formatGoal, formatPercent } from '../core/format.ts';
import { setting } from '../core/settings.ts';
import { gradingOf, rightWord } from '../domain/graders.ts';
import type { Trace } from '../measure/traces.ts';
import { modelsOf } from '../protocol/bounds.ts';
import { mean, type StepEffect, stepEffect } from '../stats/summary.ts';
import { type Arm, type Ballot, ballotsOf, marginOf, oracleOf } from './arm.ts';
import type { Candidate, Standing } from './candidate.ts';
import { LIKELY } from './odds.ts';
import type { StudyView } from './study.ts';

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

export function economicsOf(arms: readonly Arm[], traces: readonly Trace[]): Economics {
  const draws = traces.flatMap(({ steps }) => steps.filter(({ model }) => model !== undefined));
  const slices = [...new Set(traces.map(({ slice = 'all' }) => slice))].sort();
  const effect = effectOf(traces);
  return {
    ...effect,
    validRate: mean(draws.map(({ status }) => Number(status === 'success'))),
    avgVotes: draws.length / (traces.length || 1),
    oracleHeadroom: Math.max(0, oracleOf(arms) - effect.p1),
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
export function votingLimit(study: StudyView): string | undefined {
  const [best] = study.findings.arms
    .filter(({ uses }) => uses > 1)
    .map((arm) => ({
      arm,
      ceiling: mean(study.rows.map((_, row) => Number(canWinVote(ballotsOf(arm, row))))),
    }))
    .sort((a, b) => b.ceiling - a.ceiling);
  if (!best) return undefined;
  const { arm, ceiling } = best;
  const single = study.standing(arm.single).accuracy;
  // The pilot is shallow, so a longer vote can prove its ceiling wrong.
  const isDisproved = study.finishers.some(
    (each) =>
      modelsOf(each.protocol).join() === arm.model.name &&
      study.standing(each).accuracy * study.standing(each).coverage > ceiling + NOISE,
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

function sealedStanding({ odds }: StudyView, { n, answered, correct, claims = [] }: Certificate): Standing {
  const tallies = Object.fromEntries(
    claims.map(({ name, hits, trials }) => [name, { hits, trials, rows: n }]),
  );
  return odds.standing(
    { n, accuracy: correct / (answered || 1), coverage: answered / n, price: 0 },
    0,
    tallies,
  );
}

/** What would help a protocol that stands so. */
function remedyFor({ goal, odds, measurer }: StudyView, standing: Standing, sealedShare: number): string {
  const rows = odds.rowsToBeLikely(standing);
  if (rows) {
    const inAll = formatCount(Math.ceil(rows / sealedShare));
    const truth = odds.isForecastable
      ? `it is truly ${rightWord(gradingOf(measurer.domain))} ${formatPercent(standing.accuracy)} of the time`
      : 'it truly does as well as on these';
    return `About ${inAll} ${measurer.domain.sampling.group === undefined ? 'rows' : 'groups'} in all would make a certificate likely, if ${truth}.`;
  }
  if (!odds.isForecastable) return 'Claim less, or add a model that does better there.';
  const reachable = odds.likelyTarget(standing);
  const within =
    reachable > 0 && reachable < goal.target ? ` (${formatGoal(reachable)} is within reach)` : '';
  const abstain = `${goal.minCoverage < 1 ? 'lower' : 'let the protocol abstain with'} ${setting('--min-coverage')}`;
  return `Lower the target${within}, add a stronger model, or ${abstain}.`;
}

/** How the best protocol stands on each claim that it is not likely to pass. */
function weakClaims({ odds }: StudyView, standing: Standing): string[] {
  return odds.claims.flatMap((claim) => {
    const tally = standing.tallies[claim.name];
    if (!tally || odds.chanceOf(claim, standing) >= LIKELY) return [];
    return `On the search rows, the best protocol does not clearly meet ${claim.askedAs} (${claim.finding(tally)}).`;
  });
}

/** Why the target was not reached, and what would help. Sealed rows that were opened are the better guide to that. */
export function limitsOf(
  study: StudyView,
  best: Candidate,
  traces: readonly Trace[],
  { sealedShare, certificate }: { sealedShare: number; certificate: Certificate | null },
): string[] {
  const { goal, odds } = study;
  const standing = study.standing(best);
  const remedy = remedyFor(study, certificate ? sealedStanding(study, certificate) : standing, sealedShare);
  if (!odds.isForecastable) return [...weakClaims(study, standing), ...failuresOfForm(traces), remedy];
  const oracle = oracleOf(study.findings.arms);
  const right = rightWord(gradingOf(study.measurer.domain));
  const score =
    goal.minCoverage < 1
      ? `answers ${formatPercent(standing.coverage)} of ${standing.n} search rows and is ${right} on ${formatPercent(standing.accuracy)} of those`
      : `is ${right} on ${formatPercent(standing.accuracy)} of ${standing.n} search rows`;
  return [
    `The best protocol ${score}; to certify ${formatGoal(goal.target)}, the sealed rows must show ${formatPercent(odds.accuracyNeeded)}.`,
    ...(oracle < odds.accuracyNeeded && goal.minCoverage === 1
      ? [
          `On ${formatPercent(1 - oracle)} of search rows no draw of any model was ${right}, so even a perfect judge would stop at a ceiling of ${formatPercent(oracle)}.`,
        ]
      : []),
    ...failuresOfForm(traces),
    remedy,
  ];
}

/** The chance of a certificate, for a user who may not want to pay for the rest of the search. */
export function describeOdds(study: StudyView): string {
  const best = study.front()[0] as Candidate;
  const standing = study.standing(best);
  const chance = study.odds.chance(standing);
  const rows = study.isLikely(best) ? undefined : study.odds.rowsToBeLikely(standing);
  const words =
    chance > 0.99 ? 'over 99%' : chance < 0.01 ? 'under 1%' : `about ${Math.round(chance * 100)}%`;
  const remedy = rows ? ` About ${formatCount(rows)} sealed rows would make one likely.` : '';
  return `After the pilot, the chance of a certificate is ${words}.${remedy}`;
}
