import { followsFromRates, NO_TRIAL } from '../certify/claims/claim.ts';
import { type Difference, pairedDifference } from '../stats/summary.ts';
import type { Candidate, Standing } from './candidate.ts';
import type { Round, Trial } from './move.ts';
import { SAFE } from './odds.ts';
import { FIRST_BATCH } from './plan.ts';
import { score } from './score.ts';
import type { Study, StudyView } from './study.ts';

const BATCH_GROWTH = 1.5;
/** Standard errors by which a rival that costs no more must lead. With less, luck would often decide. */
const CLEAR_LEAD = 1.5;
/** Standard errors by which any rival must lead one that is far less accurate. */
const HOPELESS_LEAD = 2.5;
/** A gain in accuracy too small to pay more for: in points, and as a share of the errors that the target allows. */
const NEGLIGIBLE_GAIN = { points: 0.02, share: 0.2 };

type Rules = Pick<Round, 'activity' | 'usefulShare'>;

const isClear = ({ mean, standardError }: Difference) => mean > CLEAR_LEAD * standardError;

const negligibleFor = (floor: number) =>
  Math.min(NEGLIGIBLE_GAIN.points, NEGLIGIBLE_GAIN.share * (floor < 0 ? -floor : 1 - floor));
const mostGainOver = ({ mean, standardError }: Difference) => CLEAR_LEAD * standardError - mean;

/** Row by row, on one claim. Where a goal makes none about accuracy, that still tells candidates apart. */
function leadOf({ odds }: StudyView, leader: Candidate, other: Candidate, name = 'accuracy'): Difference {
  const at = odds.claims.findIndex((claim) => claim.name === name);
  const merits = ({ scores }: Candidate) =>
    scores.map(({ tallies, correct }) => odds.claims[at]?.merit(tallies[at] ?? NO_TRIAL) ?? correct);
  return pairedDifference(merits(leader), merits(other));
}

/** Whether the entrant is clearly better on a claim that the rival falls short of. */
function fillsGap(study: Study, entrant: Candidate, rival: Candidate): boolean {
  const unmet = study.odds.unmet(study.standing(rival));
  return unmet.some((name) => name !== 'accuracy' && isClear(leadOf(study, entrant, rival, name)));
}

/**
 * Whether the entrant may yet prove better on a claim that accuracy does not tell, and that the rival is not sure
 * to pass. The first rows may hold few of a rare class, so a gain is counted among the rows that the claim is about.
 */
function mayFillGap(study: Study, entrant: Candidate, rival: Candidate, ours: Standing): boolean {
  const { odds } = study;
  return odds.claims.some((claim) => {
    if (followsFromRates(claim) || odds.chanceOf(claim, study.standing(rival)) >= SAFE) return false;
    const share = claim.size(ours.tallies[claim.name] ?? NO_TRIAL) / ours.n;
    return mostGainOver(leadOf(study, rival, entrant, claim.name)) >= share * negligibleFor(claim.floor);
  });
}

function beats(study: Study, rival: Candidate, entrant: Candidate, usefulShare: number): boolean {
  const rows = Math.min(rival.scores.length, entrant.scores.length);
  if (rows === 0 || rival === entrant || fillsGap(study, entrant, rival)) return false;
  const on = ({ scores }: Candidate) => study.standingOf(scores.slice(0, rows), 0);
  const { aim } = study.odds;
  const [theirs, ours] = [on(rival), on(entrant)];
  const lead = leadOf(study, rival, entrant);
  const isWeak = ours.accuracy < Math.min(aim, usefulShare * theirs.accuracy);
  if (isWeak && lead.mean > HOPELESS_LEAD * lead.standardError) return true;
  if (mayFillGap(study, entrant, rival, ours)) return false;
  if (theirs.price <= ours.price * 1.05 && isClear(lead)) return true;
  return theirs.price < ours.price && (mostGainOver(lead) < negligibleFor(aim) || study.isSafe(rival));
}

/**
 * Scores entrants on the same rows, in batches of fixed size, and stops paying for each as soon as another
 * candidate beats it. One that fell to a rival who then fades comes back.
 */
export async function race(study: Study, entrants: readonly Candidate[], rules: Rules): Promise<void> {
  const { activity, usefulShare = 0.75 } = rules;
  const total = study.rows.length;
  for (let size = Math.min(FIRST_BATCH, total); ; size = Math.min(total, Math.ceil(size * BATCH_GROWTH))) {
    const field = [...new Set([...study.finishers, ...entrants])];
    const leading = Math.max(0, ...entrants.map(({ scores }) => scores.length));
    const leaders = field.filter(({ scores }) => scores.length >= leading);
    const isOut = (entrant: Candidate, rivals: readonly Candidate[]) =>
      entrant.scores.length < total && rivals.some((rival) => beats(study, rival, entrant, usefulShare));
    // Entrants can beat each other in a circle. Only one that runs on may put another out, so some always finish.
    const rivals = leaders.filter((leader) => !isOut(leader, leaders));
    const behind = entrants.filter((entrant) => entrant.scores.length < total && !isOut(entrant, rivals));
    if (behind.length === 0) return;
    for (const entrant of behind) await score(study, entrant, size, `${activity} (${entrant.edit})`);
  }
}

/** A race. Unless an entrant clearly beats all that cost no more, the search goes on as if it had never been. */
export async function challenge(
  study: Study,
  entrants: readonly Candidate[],
  rules: Rules,
): Promise<Trial[]> {
  const front = study.front();
  await race(study, entrants, rules);
  return entrants.map((candidate) => {
    const standing = study.standing(candidate);
    const rival = front.find((each) => study.standing(each).price <= standing.price);
    const leads =
      !rival ||
      isClear(leadOf(study, candidate, rival)) ||
      (!study.odds.isForecastable && fillsGap(study, candidate, rival));
    if (standing.n < study.rows.length || !leads) candidate.scores = [];
    return { candidate, standing };
  });
}
