import { type Duty, describeDuty } from '../state/duties.ts';
import { LEDGER_FILE } from '../state/ledger.ts';
import { pendingCandidate } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { formatMetric, inertLine } from '../wire/comment.ts';
import type { Context, Report } from './context.ts';
import { findingCounts, findingJson, statusJson } from './status-json.ts';
import { ledgerDrift } from './sync.ts';
import { describeFinding, dutiesIn, readView } from './view.ts';

function thesisLine(thesis: Thesis): string {
  const { issue, resolution, activeClaim, phase } = thesis;
  const pull = pendingCandidate(thesis)?.pull;
  const label = resolution?.outcome ?? (phase === 'approved' && !issue.open ? 'closed' : phase);
  const detail = pull ? ` (pull request #${pull.number})` : activeClaim ? ` (${activeClaim.node})` : '';
  return `${`#${issue.number}`.padEnd(6)}${label.padEnd(21)}${inertLine(issue.title)}${detail}`;
}

export async function status(context: Context): Promise<Report> {
  const view = await readView(context);
  const { state } = view;
  const json = statusJson(context.address.repo, view);
  const best = json.current_best_accepted_metric;
  const summary = [
    `${json.repo}: queue ${json.queue_depth}`,
    `active nodes ${json.active_nodes.length}`,
    `best ${best === null ? 'none yet' : formatMetric(best)}`,
    `ledger ${json.ledger_current ? 'current' : 'behind'}`,
    `findings ${state.findings.length}`,
  ];
  return { json, text: [summary.join(', '), ...state.theses.map(thesisLine)].join('\n') };
}

export async function audit(context: Context): Promise<Report> {
  const { state, program, owed } = await readView(context);
  const findings = [...state.findings];
  if (owed.length > 0) {
    const message = `${LEDGER_FILE} lacks ${owed.length} of its rows; pull, or have the lead run \`polyresearch sync\``;
    findings.push({ scope: { type: 'repository' }, severity: 'invalid', message, blocking: true });
  }
  const lines = findings.map(
    (finding) => `${describeFinding(finding)}${finding.blocking ? ' (blocks the lead)' : ''}`,
  );
  const drift = await ledgerDrift(context, program);
  if (drift) lines.push(describeDuty(drift));
  return {
    json: {
      ledger_current: owed.length === 0,
      ...findingCounts(findings),
      findings: findings.map(findingJson),
    },
    text: lines.join('\n') || 'The audit is clean, and the ledger is current.',
  };
}

export async function duties(context: Context): Promise<Report> {
  const view = await readView(context);
  const { blocking, advisory } = dutiesIn(context, view);
  const drift = await ledgerDrift(context, view.program);
  if (drift) blocking.push(drift);
  const lines = (label: string, list: Duty[]) =>
    list.map((duty) => `${label}  ${duty.message}\n          ${duty.command}`);
  return {
    json: { blocking, advisory, clean: blocking.length === 0 },
    text: [...lines('BLOCKING', blocking), ...lines('advisory', advisory)].join('\n') || 'Nothing is due.',
  };
}
