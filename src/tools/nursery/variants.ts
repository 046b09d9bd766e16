import type { Candidate, Proposal } from '../../grow/candidate.ts';
import { playMove } from '../../grow/explore.ts';
import { movesFor } from '../../grow/moves/index.ts';
import { essenceOf, fitToStudy } from '../../grow/moves/proposer/tree.ts';
import { student } from '../../grow/moves/students/fit.ts';
import { asksStudent } from '../../grow/moves/students/gates.ts';
import { laterHandovers } from '../../grow/moves/students/handovers.ts';
import type { Study } from '../../grow/study.ts';
import { worstCaseCalls } from '../../protocol/bounds.ts';

const VARIANTS_PER_ROUND = 3;

/** A few edits of a protocol of any shape, which the search has not tried. */
export function variantsOf(study: Study, parent: Candidate): Proposal[] {
  const tried = new Set(study.candidates.map(({ protocol }) => essenceOf(protocol)));
  const byMove = movesFor(study.plan).map((move) => move.vary?.(study, parent.protocol) ?? []);
  // Each move gets a turn in the first round.
  return [...byMove.flatMap((edits) => edits.slice(0, 1)), ...byMove.flatMap((edits) => edits.slice(1))]
    .map(({ edit, protocol }) => ({ edit, protocol: fitToStudy(study, protocol), parent }))
    .filter(({ protocol }) => !tried.has(essenceOf(protocol)) && worstCaseCalls(protocol) <= study.maxCalls)
    .slice(0, VARIANTS_PER_ROUND);
}

/**
 * Protocols on the front in which a student answers, alone or before a protocol that has been measured. They replay
 * stored draws. The student is fitted in the first round, and each protocol is given once.
 */
export function studentFinder(): (study: Study) => Promise<Candidate[]> {
  const offered = new Set<Candidate>();
  let fitting: Promise<void> | undefined;
  return async (study) => {
    fitting ??= playMove(study, student);
    await fitting;
    await playMove(study, laterHandovers);
    const fresh = study.front().filter((each) => asksStudent(each.protocol) && !offered.has(each));
    for (const candidate of fresh) offered.add(candidate);
    return fresh.slice(0, VARIANTS_PER_ROUND);
  };
}
