import { ForgeError, Refusal } from '../errors.ts';
import type { Program } from '../project/program.ts';
import { conflictOf } from '../state/decision.ts';
import {
  bestOf,
  claimedImprovements,
  isBy,
  pendingCandidate,
  unsubmittedImprovements,
} from '../state/queries.ts';
import { standingReleases } from '../state/thesis.ts';
import type { Attempt, Thesis } from '../state/types.ts';
import { formatMetric } from '../wire/comment.ts';
import type { ReleaseReason } from '../wire/events.ts';
import { nameTheCommit } from './attempt.ts';
import { actorOf, type Context, post, type Report } from './context.ts';
import { inFork } from './upstream.ts';
import { readView, requireApproved, requireHolder, thesisIn } from './view.ts';

function pullBody({ thesis, metric, baseline_metric, summary }: Attempt): string {
  const baseline = baseline_metric === undefined ? 'N/A' : formatMetric(baseline_metric);
  // Inside a code span, a summary cannot mention people or close issues.
  const quoted = `\`${summary.replaceAll('`', "'")}\``;
  return `References #${thesis}\n\nMetric: ${formatMetric(metric)}\nBaseline: ${baseline}\nSummary: ${quoted}\n`;
}

async function attemptToSubmit(context: Context, thesis: Thesis, program: Program): Promise<Attempt> {
  const improved = unsubmittedImprovements(thesis, program);
  const current = await context.git.in(context.here).branch();
  const chosen = improved.find(({ branch }) => branch === current) ?? bestOf(improved, program);
  if (chosen) return chosen;
  const { number } = thesis.issue;
  const conflict = conflictOf(claimedImprovements(thesis)[0], thesis, program);
  if (conflict) throw new Refusal(`${conflict} ${nameTheCommit(number)}`);
  throw new Refusal(
    `Thesis #${number} has no improved attempt to submit. Record one with \`polyresearch attempt\`.`,
  );
}

/** Pushes the commit that the attempt measured, whatever has been committed since. */
export async function submit(context: Context, issue: number): Promise<Report> {
  const { state, program } = await readView(context);
  const thesis = thesisIn(state, issue);
  const submitted = (pr: number, branch: string) => ({
    json: { issue, pr, branch },
    text: `Submitted ${branch} as pull request #${pr}.`,
  });
  const open = pendingCandidate(thesis)?.pull;
  if (open?.author === context.login) return submitted(open.number, open.branch);
  requireHolder(context, thesis);
  requireApproved(thesis);
  const chosen = await attemptToSubmit(context, thesis, program);
  const { branch } = chosen;
  const sha = await context.git.commitOf(chosen.candidate_sha ?? `refs/heads/${branch}`);
  if (!sha)
    throw new Refusal(
      `This clone lacks the commit of ${branch}. Submit from the clone that made it, or release.`,
    );
  if (!context.dryRun) await context.git.online('push', '--quiet', 'origin', `${sha}:refs/heads/${branch}`);
  const pr = await context.forge.createPull({
    title: `Thesis #${issue}: ${thesis.issue.title}`.slice(0, 255),
    body: pullBody(chosen),
    head: inFork(context) ? `${context.address.originRepo?.split('/')[0]}:${branch}` : branch,
    base: program.mainBranch,
  });
  return submitted(pr, branch);
}

/** Someone without write access cannot close the issue; the lead's loop then does. */
export async function closeIfExhausted(
  context: Context,
  thesis: Thesis,
  reason: ReleaseReason,
): Promise<boolean> {
  if (reason !== 'no_improvement' || !thesis.approved || thesis.resolution || pendingCandidate(thesis))
    return false;
  try {
    if (thesis.issue.open) await context.forge.setOpen(thesis.issue.number, false);
    return true;
  } catch (error) {
    if (!(error instanceof ForgeError && (error.status === 403 || error.status === 404))) throw error;
    context.host.note(`${context.login} may not close #${thesis.issue.number}; it is left for the lead.`);
    return false;
  }
}

export async function release(
  context: Context,
  issue: number,
  { reason }: { reason: ReleaseReason },
): Promise<Report> {
  const actor = actorOf(context);
  const thesis = thesisIn((await readView(context)).state, issue);
  const last = standingReleases(thesis).at(-1);
  const repeated = !isBy(thesis.claim, actor) && isBy(last, actor) && last?.reason === reason;
  if (!repeated) {
    // A node may also give back a claim that has expired.
    if (!isBy(thesis.claim, actor)) requireHolder(context, thesis);
    const open = pendingCandidate(thesis)?.pull.number;
    if (open) throw new Refusal(`Pull request #${open} is undecided. Wait for the lead, or close it first.`);
    await post(context, issue, {
      type: 'release',
      thesis: issue,
      node: thesis.claim?.node ?? actor.node,
      reason,
    });
  }
  const closed = !(repeated && thesis.activeClaim) && (await closeIfExhausted(context, thesis, reason));
  const text = `Released thesis #${issue}: ${reason}.${closed ? ' It is exhausted and closed.' : ''}`;
  return { json: { issue, node: actor.node, reason, closed }, text };
}
