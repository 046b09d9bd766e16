import type { Program } from '../project/program.ts';
import { fullNodeName } from '../wire/names.ts';
import { isPending } from './candidate.ts';
import { standingReleases } from './thesis.ts';
import type { Attempt, Candidate, State, Thesis } from './types.ts';

/** A node and the login that it runs under. Anyone can write any node's name, so both must match. */
export interface Actor {
  node: string | undefined;
  author: string;
}

export const isBy = (event: Actor | undefined, actor: Actor): boolean =>
  event?.author === actor.author && fullNodeName(event) === fullNodeName(actor);

export const holds = (thesis: Thesis, actor: Actor): boolean =>
  thesis.issue.open && isBy(thesis.activeClaim, actor);

export const isClaimable = (thesis: Thesis): boolean => thesis.issue.open && thesis.phase === 'approved';

export const pendingCandidate = (thesis: Thesis): Candidate | undefined => thesis.candidates.find(isPending);

/** The theses that a node holds and has not yet handed in. Each takes one of its slots. */
export function workInHand(state: State, actor: Actor): Thesis[] {
  return state.theses.filter((thesis) => holds(thesis, actor) && !pendingCandidate(thesis));
}

/** Claimable theses, lowest number first, without those that this node has given up. */
export function claimableBy(state: State, actor: Actor): Thesis[] {
  const node = fullNodeName(actor);
  return state.theses.filter(
    (thesis) => isClaimable(thesis) && !standingReleases(thesis).some(({ holder }) => holder === node),
  );
}

export function awaitsApproval(thesis: Thesis): boolean {
  return thesis.phase === 'submitted' && thesis.verdicts.at(-1)?.verdict !== 'reject';
}

export function queueDepth(state: State, program: Program): number {
  return state.theses.filter(
    (thesis) => isClaimable(thesis) || (!program.autoApprove && awaitsApproval(thesis)),
  ).length;
}

export function attemptsOfClaim(thesis: Thesis): Attempt[] {
  return thesis.attempts.filter((attempt) => attempt.claimId === thesis.claim?.id);
}

/** What an attempt says. It has no `id` until it is posted. */
export type Result = Pick<Attempt, 'metric' | 'observation' | 'candidate_sha' | 'sha_source'> & {
  id?: number;
};

/**
 * Another attempt that gives a different result for the same commit, so that one of them measured other code.
 * An earlier one does not count if it never ran, or if only the later one named its commit.
 */
export function contradictionOf(
  attempt: Result,
  { attempts }: Thesis,
  program: Program,
): Attempt | undefined {
  const position = attempts.findIndex(({ id }) => id === attempt.id);
  return attempts.find((other, index) => {
    if (attempt.candidate_sha === undefined || other.candidate_sha !== attempt.candidate_sha) return false;
    const isCorrected = other.observation === 'infra_failure' || (attempt.sha_source && !other.sha_source);
    if (isCorrected && (position < 0 || index < position)) return false;
    const gap = Math.abs(gainOf(attempt.metric, other.metric, program));
    return other.observation !== attempt.observation || gap > (program.tolerance ?? 0);
  });
}

/** This claim's improved attempts that no pull request has carried yet, contradicted or not. */
export function claimedImprovements(thesis: Thesis): Attempt[] {
  return attemptsOfClaim(thesis).filter(
    ({ observation, branch }) =>
      observation === 'improved' && !thesis.candidates.some(({ pull }) => pull.branch === branch),
  );
}

/** Those of them that may be submitted. */
export function unsubmittedImprovements(thesis: Thesis, program: Program): Attempt[] {
  return claimedImprovements(thesis).filter((attempt) => !contradictionOf(attempt, thesis, program));
}

export function attemptOf(thesis: Thesis, candidate: Candidate): Attempt | undefined {
  return thesis.attempts.find((attempt) => attempt.branch === candidate.pull.branch);
}

/** How much better `metric` is than `baseline`, rounded so that 0.8 − 0.7 is no more than 0.1. */
export function gainOf(metric: number, baseline: number, program: Program): number {
  return Number((program.lowerIsBetter ? baseline - metric : metric - baseline).toFixed(10));
}

export function bestOf<T extends { metric: number }>(items: readonly T[], program: Program): T | undefined {
  return items.toSorted((a, b) => gainOf(b.metric, a.metric, program))[0];
}

export function bestAcceptedMetric(state: State, program: Program): number | undefined {
  const accepted = state.theses.flatMap((thesis) =>
    thesis.candidates.flatMap(
      (each) => (each.decision?.outcome === 'accepted' && attemptOf(thesis, each)) || [],
    ),
  );
  return bestOf(accepted, program)?.metric;
}
