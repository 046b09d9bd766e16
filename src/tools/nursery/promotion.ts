import { followsFromRates, NO_TRIAL } from '../../certify/claims/claim.ts';
import type { Candidate } from '../../grow/candidate.ts';
import type { Study } from '../../grow/study.ts';
import type { ScoredCandidate } from './candidate.ts';

/** How a protocol stands on one claim, on the search rows. It is no certificate. */
export interface ClaimStanding {
  name: string;
  statement: string;
  finding: string;
  /** Whether its rate is as high as the sealed rows would have to show. */
  met: boolean;
}

/** A protocol's score, and its place in the search if it was measured. */
export interface Ranked {
  scored: ScoredCandidate;
  candidate: Candidate | undefined;
}

/** The claims that the caller asked for. Accuracy is left to the score. */
export function claimStandings(study: Study | undefined, candidate: Candidate | undefined): ClaimStanding[] {
  if (!study || !candidate) return [];
  const standing = study.standing(candidate);
  const unmet = study.odds.unmet(standing);
  return study.odds.claims
    .filter((claim) => !followsFromRates(claim))
    .map(({ name, describe, finding }) => ({
      name,
      statement: describe(),
      finding: finding(standing.tallies[name] ?? NO_TRIAL),
      met: !unmet.includes(name),
    }));
}

const claimsMet = (study: Study | undefined, { candidate }: Ranked) =>
  claimStandings(study, candidate).filter(({ met }) => met).length;

/** The order in which protocols are considered: by the claims that they meet, and then by score. */
export const byMerit = (study: Study | undefined) => (a: Ranked, b: Ranked) =>
  claimsMet(study, b) - claimsMet(study, a) || b.scored.score - a.scored.score;

/**
 * A score also rewards a tree's looks, so a measured protocol must in addition be on the front, and do no harm unless
 * that wins a claim or is `within` what was allowed. A score is too coarse to see a small saving, so a tie goes against a best that has left the front.
 */
export function beats(study: Study | undefined, challenger: Ranked, best: Ranked | undefined): boolean {
  const { scored, candidate } = challenger;
  if (!scored.valid) return false;
  if (!study || !candidate || !best?.candidate) return scored.score > (best?.scored.score ?? -1);
  const front = study.front();
  if (!front.includes(candidate)) return false;
  const claimsWon = claimsMet(study, challenger) - claimsMet(study, best);
  if (claimsWon !== 0) return claimsWon > 0;
  const lead = scored.score - best.scored.score;
  const mayLose = claimStandings(study, candidate).some(({ name, met }) => name === 'within' && met);
  return (
    (mayLose || scored.economics.expectedGain >= 0) &&
    (lead > 0 || (lead === 0 && !front.includes(best.candidate)))
  );
}
