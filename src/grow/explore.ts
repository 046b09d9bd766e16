import { isFault } from '../measure/grader.ts';
import { stopFor } from '../measure/measurer.ts';
import { mean } from '../stats/summary.ts';
import type { Move, Round, Trial } from './move.ts';
import { movesFor } from './moves/index.ts';
import { challenge, race } from './race.ts';
import { score } from './score.ts';
import type { Study } from './study.ts';

/** Admits a round's proposals, and gives them the trial that it asks for. */
export async function playRound(study: Study, round: Round): Promise<Trial[]> {
  const { proposals, activity, replays, trial = study.rows.length } = round;
  const entrants = [...new Set(proposals.flatMap((proposal) => study.admit(proposal)))];
  for (const entrant of entrants) {
    // Scores under one set of replays are never mixed with scores under another.
    if (replays && entrant.replays !== replays) Object.assign(entrant, { replays, scores: [] });
  }
  if (trial === 'challenge') return challenge(study, entrants, round);
  if (trial === 'race') await race(study, entrants, round);
  else for (const entrant of entrants) await score(study, entrant, trial, activity);
  return entrants.map((candidate) => ({ candidate, standing: study.standing(candidate) }));
}

/** Where a claim compares with the baseline, its accuracy tells the moves what to aim for. */
async function aimAtBaseline(study: Study): Promise<void> {
  const { measurer, rows } = study;
  if (!measurer.baseline) return;
  const scored = await measurer.measure(measurer.baseline, rows, { activity: 'Measuring the baseline' });
  const [fault] = scored;
  if (fault && scored.every(({ grade }) => isFault(grade))) throw stopFor(fault, 'every row');
  study.odds = study.odds.against(mean(scored.map(({ grade }) => Number(grade === 'correct'))));
}

/** Gives each round that a move proposes its trial, until the move has no more. */
export async function playMove(study: Study, move: Move): Promise<void> {
  const rounds = move.propose(study);
  let next = await rounds.next([]);
  while (!next.done) next = await rounds.next(await playRound(study, next.value));
}

/** Plays every move on the unsealed rows. */
export async function explore(study: Study): Promise<void> {
  await aimAtBaseline(study);
  for (const move of movesFor(study.plan)) await playMove(study, move);
}
