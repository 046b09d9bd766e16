import { ForgeError, Refusal } from '../errors.ts';
import type { Issue } from '../forge/types.ts';
import { protocolViolation } from '../project/models.ts';
import type { Program } from '../project/program.ts';
import { confirmationsOf, isPending, maintainerAllows, passOf } from '../state/candidate.ts';
import { closesThesis, conflictOf, type Ruling, ruleOnAttempt, ruleOnReviews } from '../state/decision.ts';
import { hasRow, LEDGER_FILE } from '../state/ledger.ts';
import { attemptOf } from '../state/queries.ts';
import { acknowledges, isAfter } from '../state/thread.ts';
import type { Candidate, Thesis } from '../state/types.ts';
import type { Outcome } from '../wire/events.ts';
import { type Context, post, type Report } from './context.ts';
import { fetchHead, fetchMain } from './upstream.ts';
import { candidateIn, readView, requireLead, requireReady, thesisIn, type View } from './view.ts';

export async function askMaintainer(context: Context, thread: Issue, { maintainer }: Program): Promise<void> {
  if (maintainer && !thread.assignees.includes(maintainer)) await context.forge.assign(thread, maintainer);
}

/** Other clients flag a rejection that follows no pass, and a second pass. This note keeps their audit clean. */
async function vouchFor(context: Context, candidate: Candidate, commentId: number): Promise<void> {
  if (acknowledges(candidate.notes, commentId)) return;
  await post(context, candidate.pull.number, {
    type: 'admin-note',
    action: 'acknowledge_invalid',
    target: `comment ${commentId}`,
    note: 'The comment above stands. This note is for clients that would flag it.',
    related_comment_id: commentId,
  });
}

/** What follows a decision. Each step is skipped once done, so it can finish a command that was cut short. */
async function wrapUp(
  context: Context,
  thesis: Thesis,
  candidate: Candidate,
  decision: { id: number; outcome: Outcome; confirmations: number },
): Promise<void> {
  if (candidate.passes.length === 0) await vouchFor(context, candidate, decision.id);
  if (candidate.pull.open && decision.outcome !== 'accepted')
    await context.forge.closePull(candidate.pull.number);
  const reopened = candidate.decision && thesis.reopening && isAfter(thesis.reopening, candidate.decision);
  if (thesis.issue.open && closesThesis(decision) && !reopened)
    await context.forge.setOpen(thesis.issue.number, false);
}

/** Posts whatever an interrupted `policy-check` or `decide` left undone for this candidate. */
export async function finishCandidate(context: Context, thesis: Thesis, candidate: Candidate): Promise<void> {
  for (const pass of candidate.passes.slice(1)) await vouchFor(context, candidate, pass.id);
  if (candidate.decision) await wrapUp(context, thesis, candidate, candidate.decision);
}

async function record(
  context: Context,
  thesis: Thesis,
  candidate: Candidate,
  ruling: Ruling,
  confirmations: number,
) {
  const { number, headSha } = candidate.pull;
  const decision = {
    thesis: candidate.thesis,
    candidate_sha: headSha,
    outcome: ruling.outcome,
    confirmations,
  };
  const id = await post(context, number, { type: 'decision', ...decision }, ruling.why);
  await wrapUp(context, thesis, candidate, { id, ...decision });
}

/** As a code block, a candidate's text cannot mention people. */
function listing(heading: string, items: string[]): string {
  const lines = items.slice(0, 20).map((item) => `    ${JSON.stringify(item.slice(0, 300))}`);
  return [heading, '', ...lines].join('\n');
}

/** The files for which a candidate must be rejected, and the explanation for its thread. */
interface Violations {
  files: string[];
  why: string;
}

async function violationsOf(context: Context, { pull }: Candidate, program: Program): Promise<Violations> {
  const paths = await context.forge.changedPaths(pull);
  if ((await context.forge.pull(pull.number)).headSha !== pull.headSha) {
    throw new Refusal(`The head of #${pull.number} moved during the check. Run the command again.`);
  }
  const outside = paths?.filter((path) => !program.editable(path)) ?? [
    '(more files than the forge can list)',
  ];
  if (outside.length === 0 && program.protocol) {
    const violation = await protocolViolation(context.git, await fetchHead(context, pull), program);
    if (violation)
      return { files: [program.protocol.file], why: listing('The protocol may not run:', [violation]) };
  }
  return { files: outside, why: listing('These paths are outside the editable surface:', outside) };
}

async function openCandidate(context: Context, pr: number) {
  const view = await readView(context);
  requireLead(context, view.program);
  const candidate = candidateIn(view.state, pr);
  const thesis = thesisIn(view.state, candidate.thesis);
  await finishCandidate(context, thesis, candidate);
  if (!candidate.decision && !isPending(candidate))
    throw new Refusal(`Pull request #${pr} is closed. Reopen it first.`);
  return { view, candidate, thesis };
}

export async function policyCheck(context: Context, pr: number): Promise<Report> {
  const { view, candidate, thesis } = await openCandidate(context, pr);
  const checked = ({ files, why }: Violations, passed = files.length === 0) => ({
    json: { pr, thesis: candidate.thesis, passed, violating_files: files },
    text: passed ? `#${pr} passes the policy check.` : `#${pr} is rejected. ${why}`,
  });
  if (candidate.decision?.outcome === 'policy_rejection') {
    return checked(await violationsOf(context, candidate, view.program), false);
  }
  if (candidate.decision)
    throw new Refusal(`Pull request #${pr} is already decided: ${candidate.decision.outcome}.`);
  if (passOf(candidate)) return checked({ files: [], why: '' });
  requireReady(context, view);
  const violations = await violationsOf(context, candidate, view.program);
  if (violations.files.length > 0) {
    await record(context, thesis, candidate, { outcome: 'policy_rejection', why: violations.why }, 0);
  } else {
    const pass = { thesis: candidate.thesis, candidate_sha: candidate.pull.headSha };
    const id = await post(context, pr, { type: 'policy-pass', ...pass });
    if (candidate.passes.length > 0) await vouchFor(context, candidate, id);
  }
  return checked(violations);
}

/** A commit that only adds to the ledger leaves a baseline as it was. */
async function baseMoved(context: Context, bases: string[], program: Program): Promise<boolean> {
  const main = await fetchMain(context, program);
  for (const base of new Set(bases)) {
    const known = /^[\da-f]{7,64}$/.test(base) && (await context.git.commitOf(base));
    const changed =
      known && (await context.git.paths('diff', '--name-only', '--no-renames', '-z', known, main));
    if (!changed || changed.some((path) => path !== LEDGER_FILE)) return true;
  }
  return false;
}

async function rule(context: Context, view: View, thesis: Thesis, candidate: Candidate): Promise<Ruling> {
  const { program } = view;
  const { number, headSha } = candidate.pull;
  const attempt = attemptOf(thesis, candidate);
  const conflict = conflictOf(attempt, thesis, program);
  if (conflict) return { outcome: 'stale', why: conflict };
  if (program.requiredConfirmations === 0) {
    // Its author can delete an attempt after the pass. A refusal would leave the lead a duty that cannot be done.
    if (!attempt) return { outcome: 'stale', why: 'No attempt is recorded for this branch.' };
    return ruleOnAttempt(attempt, headSha, view.ledger, program);
  }
  const reviews = confirmationsOf(candidate);
  if (reviews.length < program.requiredConfirmations) {
    const count = `${reviews.length} of ${program.requiredConfirmations}`;
    throw new Refusal(`The head of #${number} has ${count} reviews from different logins. Wait for more.`);
  }
  const bases = reviews.map((review) => review.base_sha);
  return ruleOnReviews(reviews, await baseMoved(context, bases, program), program);
}

async function mergeOrRequeue(
  context: Context,
  { pull }: Candidate,
  ruling: Ruling,
  { program, ledger }: View,
): Promise<Ruling> {
  // A row is never revised, so this merge would be missing from the ledger and from its best metric.
  if (hasRow(ledger, pull.branch))
    return { outcome: 'stale', why: `${LEDGER_FILE} already says how this branch's attempt ended.` };
  if ((await context.forge.changedPaths(pull))?.length === 0)
    return { outcome: 'stale', why: 'The candidate changes no file.' };
  try {
    await context.forge.merge(pull);
    return ruling;
  } catch (error) {
    if (!(error instanceof ForgeError && (error.status === 405 || error.status === 409))) throw error;
    if (!(await context.git.conflicts(await fetchMain(context, program), await fetchHead(context, pull))))
      throw error;
    return { outcome: 'stale', why: `The candidate conflicts with ${program.mainBranch}.` };
  }
}

export async function decide(context: Context, pr: number): Promise<Report> {
  const { view, candidate, thesis } = await openCandidate(context, pr);
  const { program } = view;
  const decided = (outcome: Outcome, confirmations: number, why: string) => ({
    json: { pr, thesis: candidate.thesis, outcome, confirmations },
    text: `#${pr}: ${outcome}. ${why}`.trim(),
  });
  const earlier = candidate.decision;
  if (earlier) return decided(earlier.outcome, earlier.confirmations, earlier.text);
  requireReady(context, view);
  if (!passOf(candidate))
    throw new Refusal(`The head of #${pr} has no policy pass. Run \`polyresearch policy-check ${pr}\`.`);
  if (program.tolerance === undefined)
    throw new Refusal('Deciding needs a tolerance. Set metric_tolerance in PROGRAM.md.');
  let ruling: Ruling = { outcome: 'accepted', why: 'It is merged.' };
  if (!candidate.pull.merged) {
    if (!maintainerAllows(candidate, program)) {
      await askMaintainer(context, candidate.pull, program);
      throw new Refusal(
        `#${pr} needs /approve from the maintainer, ${program.maintainer ?? 'whom PROGRAM.md must name'}.`,
      );
    }
    ruling = await rule(context, view, thesis, candidate);
    if (ruling.outcome === 'accepted') ruling = await mergeOrRequeue(context, candidate, ruling, view);
  }
  const confirmations = program.requiredConfirmations === 0 ? 0 : confirmationsOf(candidate).length;
  await record(context, thesis, candidate, ruling, confirmations);
  return decided(ruling.outcome, confirmations, ruling.why);
}
