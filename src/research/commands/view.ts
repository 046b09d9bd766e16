import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../../core/files.ts';
import { Refusal } from '../errors.ts';
import { readTrail } from '../forge/trail.ts';
import type { Trail } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import { type Duty, describeDuty, dutiesOf } from '../state/duties.ts';
import { LEDGER_FILE, missingRows, parseLedger, type Row } from '../state/ledger.ts';
import { holds } from '../state/queries.ts';
import { replay } from '../state/replay.ts';
import type { Candidate, Finding, State, Thesis } from '../state/types.ts';
import { actorOf, type Context, programOf } from './context.ts';

/** One reading of the project, and the gates that commands check against it. */
export interface View {
  program: Program;
  trail: Trail;
  state: State;
  ledgerText: string;
  ledger: Row[];
  /** The rows that the ledger lacks. */
  owed: Row[];
}

export async function readView(context: Context): Promise<View> {
  const program = programOf(context);
  const trail = await readTrail(context.forge);
  const state = replay(trail, program, context.host.now());
  const file = join(context.root, LEDGER_FILE);
  const ledgerText = existsSync(file) ? readTextFile(file) : '';
  const ledger = parseLedger(ledgerText);
  return { program, trail, state, ledgerText, ledger, owed: missingRows(state, ledger) };
}

export function dutiesIn(context: Context, { state, program, owed }: View) {
  const actor = { node: context.node.id, author: context.login };
  return dutiesOf({
    state,
    program,
    actor,
    ledgerCurrent: owed.length === 0,
    subAgents: context.node.subAgents,
  });
}

export function thesisIn(state: State, issue: number): Thesis {
  const thesis = state.theses.find((each) => each.issue.number === issue);
  if (thesis) return thesis;
  throw new Refusal(`#${issue} is not a thesis. \`polyresearch status\` lists them.`);
}

export function candidateIn(state: State, number: number): Candidate {
  const candidate = state.candidates.find(({ pull }) => pull.number === number);
  if (candidate) return candidate;
  throw new Refusal(
    `#${number} is not a claimant's pull request. \`polyresearch status\` lists those, and \`polyresearch audit\` the ignored ones.`,
  );
}

export function requireHolder(context: Context, thesis: Thesis): void {
  const actor = actorOf(context);
  if (holds(thesis, actor)) return;
  const { number, open } = thesis.issue;
  if (!open) throw new Refusal(`Thesis #${number} is closed. Claim another.`);
  const remedy = thesis.activeClaim
    ? `${thesis.activeClaim.node} holds it.`
    : `Run \`polyresearch claim ${number}\`.`;
  throw new Refusal(`${actor.node} has no unexpired claim on thesis #${number}. ${remedy}`);
}

/** The maintainer can reject a thesis while it is held. */
export function requireApproved({ approved, issue: { number } }: Thesis): void {
  if (approved) return;
  throw new Refusal(
    `The maintainer has rejected thesis #${number}. Run \`polyresearch release ${number} --reason timeout\`.`,
  );
}

export function requireLead(context: Context, program: Program): void {
  if (program.lead === undefined)
    throw new Refusal('This project has no lead. Set lead_github_login in PROGRAM.md.');
  if (context.login !== program.lead) {
    throw new Refusal(`Only the lead, ${program.lead}, may do this; the token belongs to ${context.login}.`);
  }
}

export function describeFinding({ scope, severity, message, comment }: Finding): string {
  const place = [scope.number && `#${scope.number}`, comment && `comment ${comment.id} by ${comment.author}`];
  return `${severity}: ${place.filter(Boolean).join(', ') || 'repository'}: ${message}`;
}

export function requireReady(context: Context, view: View): void {
  requireLead(context, view.program);
  const findings = view.state.findings.filter((finding) => finding.blocking).map(describeFinding);
  if (findings.length > 0) {
    const remedy = 'Run `polyresearch admin acknowledge-invalid COMMENT_ID --note TEXT` for each.';
    throw new Refusal(['The audit has findings.', ...findings, remedy].join('\n'));
  }
  if (view.owed.length > 0) throw new Refusal(`${LEDGER_FILE} lacks rows. Run \`polyresearch sync\` first.`);
}

export function requireDone(duties: Duty[]): void {
  if (duties.length === 0) return;
  throw new Refusal(['Blocking duties come first.', ...duties.map(describeDuty)].join('\n'));
}
