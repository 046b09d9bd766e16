import type { Comment, Pull } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import {
  duplicate,
  type Entry,
  entriesOf,
  type Fault,
  invalid,
  isAfter,
  leadNotes,
  replayEntries,
} from './thread.ts';
import type { Candidate, Posted } from './types.ts';

const ON_PULLS = new Set(['slash', 'admin-note', 'policy-pass', 'review-claim', 'review', 'decision']);

function addPass(candidate: Candidate, pass: Posted<'policy-pass'>): Fault | undefined {
  if (pass.thesis !== candidate.thesis)
    return invalid('the policy pass names another thesis than the branch');
  if (candidate.passes.some((earlier) => earlier.candidate_sha === pass.candidate_sha)) {
    return duplicate('this commit had already passed the policy check');
  }
  candidate.passes.push(pass);
  return undefined;
}

function addReviewClaim(candidate: Candidate, claim: Posted<'review-claim'>): Fault | undefined {
  if (hasReviewClaim(candidate, claim)) return duplicate('this node had already claimed the review');
  candidate.reviewClaims.push(claim);
  return undefined;
}

function addReview(candidate: Candidate, review: Posted<'review'>): Fault | undefined {
  if (!hasReviewClaim(candidate, review)) return invalid('the review was not claimed by this node and login');
  const repeated = candidate.reviews.some(
    ({ node, author, candidate_sha }) =>
      node === review.node && author === review.author && candidate_sha === review.candidate_sha,
  );
  if (repeated) return duplicate('this node had already reviewed this commit');
  candidate.reviews.push(review);
  return undefined;
}

function addDecision(candidate: Candidate, decision: Posted<'decision'>): Fault | undefined {
  if (candidate.passes.length === 0 && decision.outcome !== 'policy_rejection') {
    return invalid('the decision has no earlier policy pass');
  }
  if (candidate.decision) return duplicate('the pull request was already decided');
  candidate.decision = decision;
  return undefined;
}

function apply(candidate: Candidate, entry: Entry): Fault | undefined {
  if (entry.type === 'slash') candidate.verdicts.push(entry);
  if (entry.type === 'slash' || entry.type === 'admin-note') return undefined;
  if (entry.type === 'decision') return addDecision(candidate, entry);
  if (candidate.decision) return invalid(`the ${entry.type} came after the decision`);
  if (entry.type === 'policy-pass') return addPass(candidate, entry);
  if (entry.author === candidate.pull.author) return invalid('authors may not review their own pull request');
  if (entry.type === 'review-claim') return addReviewClaim(candidate, entry);
  return entry.type === 'review' ? addReview(candidate, entry) : undefined;
}

export function replayCandidate(
  pull: Pull,
  thesis: number,
  comments: Comment[],
  program: Program,
): Candidate {
  const entries = entriesOf(comments).filter((entry) => ON_PULLS.has(entry.type));
  const candidate: Candidate = {
    pull,
    thesis,
    passes: [],
    reviewClaims: [],
    reviews: [],
    decision: undefined,
    verdicts: [],
    notes: leadNotes(entries, program),
    findings: [],
  };
  const scope = { type: 'pull_request', number: pull.number } as const;
  candidate.findings = replayEntries(scope, entries, program, (entry) => apply(candidate, entry));
  return candidate;
}

export function hasReviewClaim(candidate: Candidate, who: { node: string; author: string }): boolean {
  return candidate.reviewClaims.some((claim) => claim.node === who.node && claim.author === who.author);
}

/** The policy pass of the present head commit. */
export function passOf(candidate: Candidate): Posted<'policy-pass'> | undefined {
  return candidate.passes.find((pass) => pass.candidate_sha === candidate.pull.headSha);
}

/** Undecided, and open or else merged by a `decide` that was cut short. */
export function isPending(candidate: Candidate): boolean {
  return (
    !candidate.decision && (candidate.pull.open || (candidate.pull.merged && passOf(candidate) !== undefined))
  );
}

/** The reviews that count: each login's first of the present head commit. */
export function confirmationsOf(candidate: Candidate): Posted<'review'>[] {
  const ofHead = candidate.reviews.filter((review) => review.candidate_sha === candidate.pull.headSha);
  return ofHead.filter((review) => ofHead.find((first) => first.author === review.author) === review);
}

/** Once the head has moved, only an approval that follows the new policy pass is about the new commit. */
export function maintainerAllows(candidate: Candidate, program: Program): boolean {
  if (program.autoApprove) return true;
  const latest = candidate.verdicts.at(-1);
  if (latest?.verdict !== 'approve') return false;
  return candidate.passes.length < 2 || isAfter(latest, passOf(candidate));
}
