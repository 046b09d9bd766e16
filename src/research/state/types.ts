import type { Issue, Pull } from '../forge/types.ts';
import type { SlashCommand } from '../wire/comment.ts';
import type { EventType, Fields } from '../wire/events.ts';

/** Who posted a comment, and when. */
export interface Stamp {
  id: number;
  author: string;
  createdAt: number;
}

export type Posted<T extends EventType> = Fields<T> & Stamp & { text: string };
export type Verdict = SlashCommand & Stamp;
export type Attempt = Posted<'attempt'> & { node: string; claimId: number };

/** `holder` is the full name of the node whose claim it ended. */
export type Release = Posted<'release'> & { holder: string };

export interface Finding {
  scope: { type: 'issue' | 'pull_request' | 'repository'; number?: number };
  severity: 'invalid' | 'suspicious';
  message: string;
  comment?: Stamp;
  /** Only the lead's and the maintainer's own mistaken rulings stop the lead. */
  blocking: boolean;
}

export interface Candidate {
  pull: Pull;
  thesis: number;
  passes: Posted<'policy-pass'>[];
  reviewClaims: Posted<'review-claim'>[];
  reviews: Posted<'review'>[];
  decision: Posted<'decision'> | undefined;
  verdicts: Verdict[];
  notes: Posted<'admin-note'>[];
  findings: Finding[];
}

export type Phase =
  | 'resolved'
  | 'in_review'
  | 'candidate_submitted'
  | 'claimed'
  | 'exhausted'
  | 'approved'
  | 'rejected'
  | 'submitted';

export interface Thesis {
  issue: Issue;
  phase: Phase;
  approved: boolean;
  /** The claim that nothing has ended. It may have expired. */
  claim: Posted<'claim'> | undefined;
  /** `claim`, unless it has expired. */
  activeClaim: Posted<'claim'> | undefined;
  /** The decision that ended the thesis, unless the lead has reopened it since. */
  resolution: Posted<'decision'> | undefined;
  /** The lead's latest `reopen_thesis` note. */
  reopening: Stamp | undefined;
  releases: Release[];
  attempts: Attempt[];
  annotations: Posted<'annotation'>[];
  verdicts: Verdict[];
  notes: Posted<'admin-note'>[];
  candidates: Candidate[];
  findings: Finding[];
}

export interface State {
  /** By issue number. */
  theses: Thesis[];
  candidates: Candidate[];
  findings: Finding[];
}
