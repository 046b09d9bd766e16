import { passOf } from '../state/candidate.ts';
import type { Duty } from '../state/duties.ts';
import { LEDGER_FILE } from '../state/ledger.ts';
import { bestAcceptedMetric, pendingCandidate, queueDepth } from '../state/queries.ts';
import type { Candidate, Finding, Stamp, Thesis } from '../state/types.ts';
import { formatMetric, inertLine } from '../wire/comment.ts';
import type { Context, Report } from './context.ts';
import { describeFinding, dutiesIn, readView } from './view.ts';

const isoTime = (ms: number) => new Date(ms).toISOString();

function stampJson({ id, author, createdAt }: Stamp) {
  return { comment_id: id, author, created_at: isoTime(createdAt) };
}

function findingJson({ scope, severity, message, comment, blocking }: Finding) {
  const stamp = comment ? stampJson(comment) : { comment_id: null, author: null, created_at: null };
  return { scope, severity, message, ...stamp, blocking };
}

function candidateJson(candidate: Candidate) {
  const { pull, reviews, decision, findings } = candidate;
  return {
    pr: {
      number: pull.number,
      title: pull.title,
      author: pull.author,
      state: pull.merged ? 'MERGED' : pull.open ? 'OPEN' : 'CLOSED',
    },
    branch: pull.branch,
    head_sha: pull.headSha,
    policy_pass: passOf(candidate) !== undefined,
    reviews: reviews.map((review) => {
      const { node, candidate_sha, metric, baseline_metric, observation } = review;
      return { node, candidate_sha, metric, baseline_metric, observation, ...stampJson(review) };
    }),
    decision: decision
      ? { outcome: decision.outcome, confirmations: decision.confirmations, ...stampJson(decision) }
      : null,
    findings: findings.map(findingJson),
  };
}

function thesisJson(thesis: Thesis) {
  const { issue, resolution, activeClaim } = thesis;
  return {
    issue: {
      number: issue.number,
      title: issue.title,
      body: issue.body,
      state: issue.open ? 'OPEN' : 'CLOSED',
    },
    phase: resolution ? { resolved: { outcome: resolution.outcome } } : thesis.phase,
    approved: thesis.approved,
    active_claims: activeClaim ? [{ node: activeClaim.node, ...stampJson(activeClaim) }] : [],
    releases: thesis.releases.map((release) => ({
      node: release.node,
      reason: release.reason,
      ...stampJson(release),
    })),
    attempts: thesis.attempts.map((attempt) => {
      const {
        node,
        branch,
        metric,
        baseline_metric = null,
        observation,
        summary,
        annotations = [],
      } = attempt;
      return {
        node,
        branch,
        metric,
        baseline_metric,
        observation,
        summary,
        annotations,
        ...stampJson(attempt),
      };
    }),
    annotations: thesis.annotations.map((note) => ({ node: note.node, text: note.text, ...stampJson(note) })),
    pull_requests: thesis.candidates.map(candidateJson),
    findings: thesis.findings.map(findingJson),
  };
}

function thesisLine(thesis: Thesis): string {
  const { issue, resolution, activeClaim, phase } = thesis;
  const pull = pendingCandidate(thesis)?.pull;
  const label = resolution?.outcome ?? (phase === 'approved' && !issue.open ? 'closed' : phase);
  const detail = pull ? ` (pull request #${pull.number})` : activeClaim ? ` (${activeClaim.node})` : '';
  return `${`#${issue.number}`.padEnd(6)}${label.padEnd(21)}${inertLine(issue.title)}${detail}`;
}

export async function status(context: Context): Promise<Report> {
  const { state, program, owed } = await readView(context);
  const best = bestAcceptedMetric(state, program);
  const json = {
    repo: context.address.repo,
    queue_depth: queueDepth(state, program),
    active_nodes: [
      ...new Set(state.theses.flatMap(({ issue, activeClaim }) => (issue.open && activeClaim?.node) || [])),
    ].sort(),
    current_best_accepted_metric: best ?? null,
    ledger_current: owed.length === 0,
    audit_findings: state.findings.map(findingJson),
    theses: state.theses.map(thesisJson),
  };
  const summary = [
    `${json.repo}: queue ${json.queue_depth}`,
    `active nodes ${json.active_nodes.length}`,
    `best ${best === undefined ? 'none yet' : formatMetric(best)}`,
    `ledger ${json.ledger_current ? 'current' : 'behind'}`,
    `findings ${state.findings.length}`,
  ];
  return { json, text: [summary.join(', '), ...state.theses.map(thesisLine)].join('\n') };
}

export async function audit(context: Context): Promise<Report> {
  const { state, owed } = await readView(context);
  const findings = [...state.findings];
  if (owed.length > 0) {
    const message = `${LEDGER_FILE} lacks ${owed.length} of its rows; pull, or have the lead run \`polyresearch sync\``;
    findings.push({ scope: { type: 'repository' }, severity: 'invalid', message, blocking: true });
  }
  const count = (severity: string) => findings.filter((finding) => finding.severity === severity).length;
  const lines = findings.map(
    (finding) => `${describeFinding(finding)}${finding.blocking ? ' (blocks the lead)' : ''}`,
  );
  return {
    json: {
      ledger_current: owed.length === 0,
      invalid_count: count('invalid'),
      suspicious_count: count('suspicious'),
      findings: findings.map(findingJson),
    },
    text: lines.join('\n') || 'The audit is clean, and the ledger is current.',
  };
}

export async function duties(context: Context): Promise<Report> {
  const { blocking, advisory } = dutiesIn(context, await readView(context));
  const lines = (label: string, list: Duty[]) =>
    list.map((duty) => `${label}  ${duty.message}\n          ${duty.command}`);
  return {
    json: { blocking, advisory, clean: blocking.length === 0 },
    text: [...lines('BLOCKING', blocking), ...lines('advisory', advisory)].join('\n') || 'Nothing is due.',
  };
}
