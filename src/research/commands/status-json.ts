import type { Issue } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import { isPending, maintainerAllows, passOf } from '../state/candidate.ts';
import { awaitsApproval, bestAcceptedMetric, bestOf, queueDepth } from '../state/queries.ts';
import type { Candidate, Finding, Stamp, State, Thesis, Verdict } from '../state/types.ts';
import { didNotRun } from '../wire/events.ts';
import { fullNodeName } from '../wire/names.ts';
import type { View } from './view.ts';

const isoTime = (ms: number | undefined) => (ms === undefined ? null : new Date(ms).toISOString());

function stampJson({ id, author, createdAt }: Stamp) {
  return { comment_id: id, author, created_at: isoTime(createdAt) };
}

export function findingJson({ scope, severity, message, comment, blocking }: Finding) {
  const stamp = comment ? stampJson(comment) : { comment_id: null, author: null, created_at: null };
  return { scope, severity, message, ...stamp, blocking };
}

export function findingCounts(findings: Finding[]) {
  const count = (severity: string) => findings.filter((finding) => finding.severity === severity).length;
  return { invalid_count: count('invalid'), suspicious_count: count('suspicious') };
}

function verdictJson(verdicts: Verdict[]) {
  const latest = verdicts.at(-1)?.verdict;
  return { maintainer_approved: latest === 'approve', maintainer_rejected: latest === 'reject' };
}

function threadJson({ number, title, body, open, url, createdAt, closedAt }: Issue) {
  const times = { createdAt: isoTime(createdAt), closedAt: isoTime(closedAt) };
  return { number, title, body, state: open ? 'OPEN' : 'CLOSED', url, ...times };
}

function candidateJson(candidate: Candidate) {
  const { pull, reviews, decision, findings } = candidate;
  return {
    pr: {
      ...threadJson(pull),
      ...(pull.merged && { state: 'MERGED' }),
      // Other clients give `{ login }` here, but scripts written for our first release read text.
      author: pull.author,
      headRefName: pull.branch,
      headRefOid: pull.headSha,
      baseRefName: pull.base,
      mergedAt: isoTime(pull.mergedAt),
    },
    thesis_number: candidate.thesis,
    branch: pull.branch,
    head_sha: pull.headSha,
    policy_pass: passOf(candidate) !== undefined,
    ...verdictJson(candidate.verdicts),
    review_claims: candidate.reviewClaims.map((claim) => ({ node: claim.node, ...stampJson(claim) })),
    reviews: reviews.map((review) => ({
      node: review.node,
      candidate_sha: review.candidate_sha,
      base_sha: review.base_sha,
      env_sha: review.env_sha ?? null,
      metric: review.metric,
      baseline_metric: review.baseline_metric,
      observation: review.observation,
      timestamp: review.timestamp,
      ...stampJson(review),
    })),
    decision: decision
      ? {
          outcome: decision.outcome,
          candidate_sha: decision.candidate_sha,
          confirmations: decision.confirmations,
          ...stampJson(decision),
        }
      : null,
    findings: findings.map(findingJson),
  };
}

function thesisJson(thesis: Thesis, program: Program) {
  const { issue, resolution, activeClaim } = thesis;
  const measured = thesis.attempts.filter(({ observation }) => !didNotRun(observation));
  return {
    issue: {
      ...threadJson(issue),
      author: { login: issue.author },
      labels: issue.labels.map((name) => ({ name })),
    },
    phase: resolution ? { resolved: { outcome: resolution.outcome } } : thesis.phase,
    approved: thesis.approved,
    ...verdictJson(thesis.verdicts),
    active_claims: activeClaim ? [{ node: activeClaim.node, expired: false, ...stampJson(activeClaim) }] : [],
    releases: thesis.releases.map((release) => ({
      node: release.node,
      reason: release.reason,
      ...stampJson(release),
    })),
    attempts: thesis.attempts.map((attempt) => ({
      thesis: attempt.thesis,
      node: attempt.node,
      branch: attempt.branch,
      candidate_sha: attempt.candidate_sha ?? null,
      metric: attempt.metric,
      baseline_metric: attempt.baseline_metric ?? null,
      observation: attempt.observation,
      summary: attempt.summary,
      annotations: attempt.annotations ?? [],
      ...stampJson(attempt),
    })),
    best_attempt_metric: bestOf(measured, program)?.metric ?? null,
    annotations: thesis.annotations.map((note) => ({ node: note.node, text: note.text, ...stampJson(note) })),
    pull_requests: thesis.candidates.map(candidateJson),
    findings: thesis.findings.map(findingJson),
  };
}

/** The open threads that await the maintainer or were turned down, in the words that other clients' scripts match. */
function maintainerJson({ theses }: State, program: Program) {
  const gated = program.autoApprove ? [] : theses.filter(({ issue }) => issue.open);
  const threads = gated.flatMap((thesis) => [
    {
      name: `thesis #${thesis.issue.number}`,
      awaits: awaitsApproval(thesis),
      ...verdictJson(thesis.verdicts),
    },
    ...thesis.candidates.filter(isPending).map((candidate) => ({
      name: `PR #${candidate.pull.number}`,
      awaits: !maintainerAllows(candidate, program),
      ...verdictJson(candidate.verdicts),
    })),
  ]);
  const items = threads.filter(({ awaits, maintainer_rejected }) => awaits || maintainer_rejected);
  const rejected = items.filter((item) => item.maintainer_rejected).length;
  return {
    auto_approve: program.autoApprove,
    maintainer_github_login: program.maintainer ?? null,
    maintainer_pending_count: items.length - rejected,
    maintainer_rejected_count: rejected,
    maintainer_items: items.map(
      (item) => `${item.name} ${item.maintainer_rejected ? 'rejected' : 'awaiting /approve'}`,
    ),
  };
}

/** The keys of `status --json` are those of other clients, with a few more. */
export function statusJson(repo: string, { state, program, owed }: View) {
  const claims = state.theses.flatMap(({ issue, activeClaim }) => (issue.open && activeClaim) || []);
  return {
    repo,
    queue_depth: queueDepth(state, program),
    active_nodes: [...new Set(claims.map(fullNodeName))].sort(),
    current_best_accepted_metric: bestAcceptedMetric(state, program) ?? null,
    ledger_current: owed.length === 0,
    ...maintainerJson(state, program),
    ...findingCounts(state.findings),
    audit_findings: state.findings.map(findingJson),
    thesis_count: state.theses.length,
    theses: state.theses.map((thesis) => thesisJson(thesis, program)),
  };
}
