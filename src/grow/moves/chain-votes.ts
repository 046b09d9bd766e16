import { binomialCdf, lowerBound } from '../../stats/binomial.ts';
import { mean, sum } from '../../stats/summary.ts';
import { marginNeeded, voteAccuracy } from '../../stats/voting.ts';
import { type Arm, ballotsOf } from '../arm.ts';
import { voteOf } from '../build.ts';
import type { Projection } from '../findings.ts';
import { type Move, onEveryRow } from '../move.ts';
import type { StudyView } from '../study.ts';
import { MOST_ARMS } from './pilot.ts';

function project(
  study: StudyView,
  arm: Arm,
  { steps, target }: { steps: number; target: number },
): Projection {
  // Later draws were made only where answers differed, so they would bias the rate.
  const early = study.rows.map((_, row) =>
    ballotsOf(arm, row)
      .slice(0, 3)
      .filter(({ key }) => key !== undefined),
  );
  const draws = early.flat();
  const right = draws.filter((ballot) => ballot.right).length;
  const drawAccuracy = lowerBound(right, draws.length, 0.95);
  const pairs = early.filter((ballots) => ballots.length >= 2).map((ballots) => ballots.slice(0, 2));
  const observed = sum(pairs.map((pair) => Number(pair.every((ballot) => !ballot.right))));
  const bothWrong = (1 - mean(draws.map((ballot) => Number(ballot.right)))) ** 2;
  const needed = marginNeeded(drawAccuracy, steps, target);
  const margin = 3 * needed <= study.maxCalls ? needed : null;
  return {
    steps,
    target,
    model: arm.model.name,
    drawAccuracy,
    margin,
    projected: voteAccuracy(drawAccuracy, margin ?? Math.max(1, Math.floor(study.maxCalls / 3))) ** steps,
    collisions: { observed, expected: bothWrong * pairs.length, of: pairs.length },
    independent: 1 - binomialCdf(observed - 1, pairs.length, bothWrong) > 0.01,
  };
}

/** For each arm, the vote whose margin a chain of that length needs (Meyerson et al., arXiv 2511.09030). */
export const chainVotes: Move = {
  name: 'votes for a chain',
  mostCalls: (plan) => onEveryRow(plan, MOST_ARMS * plan.maxCalls),
  async *propose(study) {
    const {
      plan: { chain },
      learned,
      maxCalls,
      findings,
    } = study;
    if (!chain) return;
    for (const arm of findings.arms) {
      const projection = project(study, arm, chain);
      const ahead = projection.margin ?? Math.max(1, Math.floor(maxCalls / 3));
      const protocol = voteOf(learned, arm.voter, { ahead, max: maxCalls });
      const proposals = [
        { protocol, edit: `vote to a lead of ${ahead}, for ${chain.steps} steps`, parent: arm.single },
      ];
      const [trial] = yield { proposals, activity: 'Measuring votes', replays: findings.replays };
      if (trial) findings.projections.set(trial.candidate, projection);
    }
    const suited = (test: (projection: Projection) => boolean) =>
      [...findings.projections].filter(([, each]) => test(each)).map(([candidate]) => candidate);
    findings.finalists = [
      suited(({ margin, independent }) => margin !== null && independent),
      suited(({ margin }) => margin !== null),
      suited(() => true),
    ].find((candidates) => candidates.length > 0);
  },
};
