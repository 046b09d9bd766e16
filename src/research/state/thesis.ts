import type { Comment, Issue, Pull } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import { fullNodeName, isNodeName, thesisOfBranch } from '../wire/names.ts';
import { isPending, passOf } from './candidate.ts';
import {
  acknowledges,
  byTime,
  duplicate,
  type Entry,
  entriesOf,
  type Fault,
  invalid,
  isAfter,
  leadNotes,
  replayEntries,
} from './thread.ts';
import type { Candidate, Phase, Posted, Release, Stamp, Thesis } from './types.ts';

const ON_ISSUES = new Set(['slash', 'admin-note', 'approval', 'claim', 'release', 'attempt', 'annotation']);

const requeues = (decision: Posted<'decision'>): boolean =>
  decision.outcome === 'stale' || decision.outcome === 'infra_failure';

class ThesisReplay {
  readonly thesis: Thesis;
  readonly #program: Program;
  readonly #decisionsAhead: { decision: Posted<'decision'>; pull: Pull }[];
  /** Claims that ended by expiry or by a decision. Other clients still expect a release for them. */
  readonly #lapsed: Posted<'claim'>[] = [];
  #latestClaim: { id: number; endedAt: number } | undefined;

  constructor(thesis: Thesis, program: Program) {
    this.thesis = thesis;
    this.#program = program;
    this.#decisionsAhead = thesis.candidates
      .flatMap(({ decision, pull }) => (decision ? [{ decision, pull }] : []))
      .sort((a, b) => byTime(a.decision, b.decision));
  }

  hasExpired(claim: Stamp, now: number): boolean {
    return claim.createdAt + this.#program.assignmentTimeoutMs < now;
  }

  /** Whether the thesis's latest claimant opened this pull request, from an attempt of that claim and before it ended. */
  isFromClaimant({ branch, author, createdAt }: Pull): boolean {
    const claim = this.#latestClaim;
    if (!claim || createdAt >= claim.endedAt) return false;
    return this.thesis.attempts.some(
      (attempt) => attempt.claimId === claim.id && attempt.branch === branch && attempt.author === author,
    );
  }

  /** Takes in the decisions made before `limit`, or all of them. */
  advanceTo(limit?: Stamp): void {
    const due = this.#decisionsAhead.filter(({ decision }) => !limit || isAfter(limit, decision));
    for (const { decision, pull } of this.#decisionsAhead.splice(0, due.length)) {
      const { claim } = this.thesis;
      // An old pull request that was reopened says nothing of the work of whoever has claimed since.
      const isUnrelated = claim !== undefined && claim.createdAt > pull.createdAt;
      if (!(requeues(decision) && isUnrelated)) this.#lapse(decision);
      if (!requeues(decision)) this.thesis.resolution = decision;
    }
  }

  apply(entry: Entry): Fault | undefined {
    const { thesis } = this;
    this.advanceTo(entry);
    if (entry.type === 'slash') {
      thesis.verdicts.push(entry);
      thesis.approved = entry.verdict === 'approve';
    } else if (entry.type === 'admin-note') {
      if (entry.action === 'reopen_thesis')
        Object.assign(thesis, { reopening: entry, resolution: undefined });
    } else if (entry.type === 'annotation') {
      thesis.annotations.push(entry);
    } else if (entry.thesis !== thesis.issue.number) {
      return invalid(`the ${entry.type} names another thesis`);
    } else if (entry.type === 'approval') {
      if (thesis.approved) return duplicate('the thesis was already approved');
      thesis.approved = true;
    } else if (entry.type === 'release') {
      return this.#release(entry);
    } else if (entry.type === 'claim') {
      return this.#closedTo(entry) ?? this.#claim(entry);
    } else if (entry.type === 'attempt') {
      return this.#closedTo(entry) ?? this.#attempt(entry);
    }
    return undefined;
  }

  #endClaim(cause: Stamp): void {
    const { claim } = this.thesis;
    if (claim) this.#latestClaim = { id: claim.id, endedAt: cause.createdAt };
    this.thesis.claim = undefined;
  }

  #lapse(cause: Stamp): void {
    if (this.thesis.claim) this.#lapsed.push(this.thesis.claim);
    this.#endClaim(cause);
  }

  #closedTo(entry: Entry): Fault | undefined {
    const { approved, resolution, issue } = this.thesis;
    if (!approved) return invalid(`the ${entry.type} is for a thesis that is not approved`);
    const ended =
      resolution !== undefined || (issue.closedAt !== undefined && entry.createdAt > issue.closedAt);
    return ended ? invalid(`the ${entry.type} came after the thesis had ended`) : undefined;
  }

  #claim(claim: Posted<'claim'>): Fault | undefined {
    if (!isNodeName(claim.node)) return invalid("the claim's node has a name that no release could repeat");
    const held = this.thesis.claim;
    // Other clients void a claim that follows an expired one. Where their lead has agreed, it stays void.
    if (held && (!this.hasExpired(held, claim.createdAt) || acknowledges(this.thesis.notes, claim.id))) {
      return invalid(`the thesis was already claimed by ${held.node}`);
    }
    this.#lapse(claim);
    this.thesis.claim = claim;
    this.#latestClaim = { id: claim.id, endedAt: Number.POSITIVE_INFINITY };
    return undefined;
  }

  #release(release: Posted<'release'>): Fault | undefined {
    const held = this.thesis.claim;
    const claim = held?.node === release.node ? held : this.#lapsed.find(({ node }) => node === release.node);
    if (!claim) return invalid('the release names a node that holds no claim');
    if (release.author !== claim.author && release.author !== this.#program.lead) {
      return invalid('only the claimant or the lead may release a claim');
    }
    if (claim === held) this.#endClaim(release);
    else this.#lapsed.splice(this.#lapsed.indexOf(claim), 1);
    this.thesis.releases.push({ ...release, holder: fullNodeName(claim) });
    return undefined;
  }

  #attempt(attempt: Posted<'attempt'>): Fault | undefined {
    const { claim, attempts, issue } = this.thesis;
    if (claim?.author !== attempt.author) return invalid("the attempt's author holds no claim");
    if (thesisOfBranch(attempt.branch) !== issue.number)
      return invalid("the attempt's branch is of another thesis");
    if (attempts.some(({ branch }) => branch === attempt.branch)) {
      return duplicate('an attempt was already recorded for this branch');
    }
    attempts.push({ ...attempt, node: claim.node, claimId: claim.id });
    return undefined;
  }
}

/** The releases since the lead last reopened the thesis. */
export function standingReleases(thesis: Thesis): Release[] {
  return thesis.releases.filter((release) => isAfter(release, thesis.reopening));
}

function phaseOf(thesis: Thesis): Phase {
  const pending = thesis.candidates.filter(isPending);
  if (thesis.resolution) return 'resolved';
  if (pending.some(passOf)) return 'in_review';
  if (pending.length > 0) return 'candidate_submitted';
  if (thesis.activeClaim) return 'claimed';
  if (!thesis.approved) return thesis.issue.open ? 'submitted' : 'rejected';
  return standingReleases(thesis).some(({ reason }) => reason === 'no_improvement')
    ? 'exhausted'
    : 'approved';
}

/** Anyone can open a pull request from a branch with the right name. Until the lead rules on it, only the claimant's counts. */
function isSolicited({ pull, passes, decision }: Candidate, replay: ThesisReplay, program: Program): boolean {
  if (decision) return true;
  return pull.base === program.mainBranch && (passes.length > 0 || replay.isFromClaimant(pull));
}

export function replayThesis(
  issue: Issue,
  thread: { comments: Comment[]; candidates: Candidate[] },
  program: Program,
  now: number,
): Thesis {
  const entries = entriesOf(thread.comments).filter((entry) => ON_ISSUES.has(entry.type));
  const thesis: Thesis = {
    issue,
    phase: 'submitted',
    approved: false,
    claim: undefined,
    activeClaim: undefined,
    resolution: undefined,
    reopening: undefined,
    releases: [],
    attempts: [],
    annotations: [],
    verdicts: [],
    notes: leadNotes(entries, program),
    candidates: thread.candidates,
    findings: [],
  };
  const replay = new ThesisReplay(thesis, program);
  const scope = { type: 'issue', number: issue.number } as const;
  thesis.findings = replayEntries(scope, entries, program, (entry) => replay.apply(entry));
  replay.advanceTo();
  thesis.candidates = thread.candidates.filter((candidate) => isSolicited(candidate, replay, program));
  thesis.activeClaim = thesis.claim && !replay.hasExpired(thesis.claim, now) ? thesis.claim : undefined;
  thesis.phase = phaseOf(thesis);
  return thesis;
}
