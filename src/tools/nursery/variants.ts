import type { Candidate, Proposal } from '../../grow/candidate.ts';
import { movesFor } from '../../grow/moves/index.ts';
import { essenceOf, fitToStudy } from '../../grow/moves/proposer/tree.ts';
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
