import { formatMetric, inertLine } from '../wire/comment.ts';
import { didNotRun, parseFloatText } from '../wire/events.ts';
import { isPending } from './candidate.ts';
import { isAfter } from './thread.ts';
import type { Attempt, State, Thesis } from './types.ts';

export const LEDGER_FILE = 'results.tsv';
export const LEDGER_HEADER = 'thesis\tattempt\tmetric\tbaseline\tstatus\tsummary\n';

export type Row = [
  thesis: string,
  branch: string,
  metric: string,
  baseline: string,
  status: string,
  summary: string,
];

export function parseLedger(text: string): Row[] {
  return text
    .split(/\r?\n/)
    .slice(1)
    .map((line) => line.split('\t'))
    .filter((cells): cells is Row => cells.length === 6);
}

/** A spreadsheet runs a cell that starts like a formula, and reads one that starts with `"` across rows. */
function textCell(text: string): string {
  return inertLine(text).replace(/^[=+\-@"＝＋－＠]/, "'$&");
}

export function hasRow(ledger: readonly Row[], branch: string): boolean {
  const cell = textCell(branch);
  return ledger.some(([, written]) => written === cell);
}

/** `undefined` while the attempt's fate is open. A row is never revised, so it must not be written early. */
function statusOf(attempt: Attempt, thesis: Thesis): string | undefined {
  const candidates = thesis.candidates.filter(({ pull }) => pull.branch === attempt.branch);
  const decision = candidates.findLast((candidate) => candidate.decision)?.decision;
  if (decision) return decision.outcome;
  if (candidates.some(isPending)) return undefined;
  if (didNotRun(attempt.observation)) return attempt.observation;
  const released = thesis.releases.some((release) => isAfter(release, attempt));
  const abandoned = thesis.claim?.id !== attempt.claimId || (!thesis.issue.open && candidates.length === 0);
  return released || abandoned ? 'discarded' : undefined;
}

/** The rows that the trail owes and the ledger lacks, by issue and then by time. */
export function missingRows(state: State, ledger: readonly Row[]): Row[] {
  const written = new Set(ledger.map(([, branch]) => branch));
  return state.theses.flatMap((thesis) =>
    thesis.attempts.flatMap((attempt): Row[] => {
      const status = statusOf(attempt, thesis);
      const branch = textCell(attempt.branch);
      if (status === undefined || written.has(branch)) return [];
      const metric = didNotRun(attempt.observation) ? '—' : formatMetric(attempt.metric);
      const baseline = attempt.baseline_metric === undefined ? 'N/A' : formatMetric(attempt.baseline_metric);
      return [[`#${thesis.issue.number}`, branch, metric, baseline, status, textCell(attempt.summary)]];
    }),
  );
}

export function appendRows(text: string, rows: readonly Row[]): string {
  const start = text.trim() === '' ? LEDGER_HEADER : text.replace(/(?<!\n)$/, '\n');
  return start + rows.map((row) => `${row.join('\t')}\n`).join('');
}

export function acceptedMetrics(ledger: readonly Row[]): { metric: number }[] {
  return ledger.flatMap(([, , cell, , status]) => {
    const metric = parseFloatText(cell);
    return status === 'accepted' && metric !== undefined ? [{ metric }] : [];
  });
}
