import type { Candidate } from './candidate.ts';
import type { StudyView } from './study.ts';

/** Under this chance, opening the sealed rows would only use up a look. */
const WORTH_A_LOOK = 0.02;
/** Nothing dearer than a protocol this sure to pass is tested. */
export const ALL_BUT_CERTAIN = 0.99;
/** A long shot mostly costs calls. One that leans more on a student costs none beyond the rung above it. */
const WORTH_A_TRY = 0.15;
/** Each rung is one more chance to stop early, so it must save at least this share of the one above. */
const LEAST_SAVING = 0.05;
const MOST_RUNGS = 12;

/** Gates that differ only in their threshold share their draws and their errors, so one seldom fails where the next would pass. */
const isSameGate = (a: Candidate, b: Candidate) => a.fallback !== undefined && a.fallback === b.fallback;

/** The protocols to test on the sealed rows, safest first. Empty when the target is out of reach. */
export function ladderOf(study: StudyView, front: readonly Candidate[]): Candidate[] {
  const rungs = front.map((candidate) => {
    const standing = study.standing(candidate);
    return { candidate, price: standing.price, chance: study.odds.chance(standing) };
  });
  const safest = Math.max(...rungs.map(({ chance }) => chance));
  if (!(safest >= WORTH_A_LOOK)) return [];
  const top = rungs.findLastIndex(({ chance }) => chance >= ALL_BUT_CERTAIN * safest);
  const hopeful = rungs
    .slice(top)
    .filter(
      ({ chance, candidate }, index) => index === 0 || chance >= WORTH_A_TRY || candidate.protocol.student,
    );
  const span = (hopeful[0]?.price ?? 1) / (hopeful.findLast(({ price }) => price > 0)?.price ?? 1);
  const step = Math.max(1 + LEAST_SAVING, span ** (1 / MOST_RUNGS));
  const ladder: typeof rungs = [];
  for (const rung of hopeful) {
    // The cheapest stands in no other's way, so a wide step must not pass over it.
    const least = rung === hopeful.at(-1) ? 1 + LEAST_SAVING : step;
    const above = ladder.at(-1);
    if (!above || rung.price * least <= above.price || isSameGate(rung.candidate, above.candidate))
      ladder.push(rung);
  }
  return ladder.map(({ candidate }) => candidate);
}

/** Without a test: the cheapest that would likely pass, or else the most accurate. `front` must not be empty. */
export function likelyWinner(study: StudyView, front: readonly Candidate[]): Candidate {
  return front.findLast((candidate) => study.isLikely(candidate)) ?? (front[0] as Candidate);
}
