import { ForgeError, Refusal } from '../errors.ts';
import type { Comment } from '../forge/types.ts';
import { claimableBy, holds, isBy, isClaimable, workInHand } from '../state/queries.ts';
import { replay } from '../state/replay.ts';
import type { Thesis } from '../state/types.ts';
import { parseComment } from '../wire/comment.ts';
import { actorOf, type Context, nodeOf, post, type Report } from './context.ts';
import { fetchMain } from './upstream.ts';
import { dutiesIn, readView, requireDone, thesisIn, type View } from './view.ts';
import { ensureWorktree, hasWorktree } from './worktrees.ts';

const REREAD_WAITS_MS = [500, 2000, 5000];

async function withdraw(context: Context, commentId: number): Promise<void> {
  try {
    await context.forge.deleteComment(commentId);
  } catch (error) {
    if (!(error instanceof ForgeError && error.status === 404)) throw error;
  }
}

/**
 * Deletes this node's losing claims that a killed command or a lost reply left behind. One that was worked on
 * stays: it won, and whoever voided it since, by editing an earlier comment, can be overruled.
 */
export async function withdrawLostClaims(context: Context, { state, trail }: View): Promise<void> {
  const voided = new Set(state.findings.map((finding) => finding.comment?.id));
  const own = trail.comments
    .filter(({ id, author }) => voided.has(id) && author === context.login)
    .map(({ id, thread, body }) => ({ id, thread, message: parseComment(body) }));
  for (const { id, thread, message } of own) {
    if (message?.type !== 'claim' || !isBy({ ...message, author: context.login }, actorOf(context))) continue;
    const workedOn = own.some(
      (later) => later.thread === thread && later.id > id && later.message?.type === 'attempt',
    );
    if (!workedOn) await withdraw(context, id);
  }
}

/**
 * A forge can stamp a comment's time before it is its turn to be stored. Ids follow the order in which
 * comments become visible, so only they let every racer reach the same verdict.
 */
function inArrivalOrder(comments: Comment[]): Comment[] {
  let latest = 0;
  return comments
    .toSorted((a, b) => a.id - b.id)
    .map((comment) => {
      latest = Math.max(latest, comment.createdAt);
      return { ...comment, createdAt: latest };
    });
}

async function threadShowing(context: Context, issue: number, commentId: number): Promise<Comment[]> {
  for (const wait of REREAD_WAITS_MS) {
    const thread = await context.forge.thread(issue);
    if (thread.some((comment) => comment.id === commentId)) return thread;
    await context.host.sleep(wait);
  }
  throw new Refusal(`The forge does not show the claim on #${issue} yet. Run the same command again.`);
}

/** Claims and reads the thread again. Resolves with the thesis as held, or `undefined` once a losing claim is deleted. */
async function race(context: Context, view: View, thesis: Thesis): Promise<Thesis | undefined> {
  const { number } = thesis.issue;
  const id = await post(context, number, { type: 'claim', thesis: number, node: nodeOf(context) });
  if (context.dryRun) return thesis;
  const thread = inArrivalOrder(await threadShowing(context, number, id));
  const issues = [await context.forge.issue(number)];
  const comments = [...view.trail.comments.filter((comment) => comment.thread !== number), ...thread];
  const after = thesisIn(
    replay({ ...view.trail, issues, comments }, view.program, context.host.now()),
    number,
  );
  if (after.claim?.id === id && after.issue.open) return after;
  await withdraw(context, id);
  return undefined;
}

async function settleIn(context: Context, thesis: Thesis, start: { main: string; resumed: boolean }) {
  const { branch, path } = await ensureWorktree(context, thesis, start);
  return {
    issue: thesis.issue.number,
    node: nodeOf(context),
    branch,
    worktree_path: path,
    resumed: start.resumed,
  };
}

type Claimed = Awaited<ReturnType<typeof settleIn>>;

function describe({ issue, branch, worktree_path, resumed }: Claimed): string {
  return `${resumed ? 'Already holding' : 'Claimed'} thesis #${issue}. Work on ${branch} in ${worktree_path}`;
}

function freeSlots(context: Context, { state }: View): number {
  return (context.node.subAgents ?? Number.POSITIVE_INFINITY) - workInHand(state, actorOf(context)).length;
}

function requireRoom(context: Context, view: View): void {
  requireDone(dutiesIn(context, view).blocking);
  if (freeSlots(context, view) > 0) return;
  throw new Refusal(
    `This node has no free slot (sub_agents = ${context.node.subAgents}). Submit or release a thesis.`,
  );
}

function conditionOf({ issue, phase, activeClaim }: Thesis): string {
  if (!issue.open) return 'closed';
  if (phase === 'submitted') return 'not approved';
  return activeClaim ? `claimed by ${activeClaim.node}` : phase;
}

export async function claim(context: Context, issue: number): Promise<Report> {
  const view = await readView(context);
  const thesis = thesisIn(view.state, issue);
  await withdrawLostClaims(context, view);
  if (holds(thesis, actorOf(context))) {
    const held = await settleIn(context, thesis, {
      main: await fetchMain(context, view.program),
      resumed: true,
    });
    return { json: held, text: describe(held) };
  }
  requireRoom(context, view);
  if (!isClaimable(thesis)) {
    throw new Refusal(
      `Thesis #${issue} is ${conditionOf(thesis)}. Claim one that \`polyresearch status\` shows as approved.`,
    );
  }
  const main = await fetchMain(context, view.program);
  const won = await race(context, view, thesis);
  if (!won)
    throw new Refusal(`Another node got thesis #${issue} first; this claim is withdrawn. Claim another.`);
  const claimed = await settleIn(context, won, { main, resumed: false });
  return { json: claimed, text: describe(claimed) };
}

/** Claims up to `count` theses, lowest number first, and moves on to the next when it loses a race. */
export async function claimNext(
  context: Context,
  view: View,
  count: number,
  main: string,
): Promise<Claimed[]> {
  const claims: Claimed[] = [];
  const wanted = Math.min(count, freeSlots(context, view));
  for (const thesis of claimableBy(view.state, actorOf(context))) {
    if (claims.length >= wanted) break;
    const won = await race(context, view, thesis);
    if (won) claims.push(await settleIn(context, won, { main, resumed: false }));
  }
  return claims;
}

/** Claims that were posted but got no worktree count towards the batch, so a rerun finishes it. */
export async function batchClaim(context: Context, flags: { count?: number }): Promise<Report> {
  const view = await readView(context);
  await withdrawLostClaims(context, view);
  const unsettled = workInHand(view.state, actorOf(context)).filter(
    (thesis) => !hasWorktree(context, thesis),
  );
  if (unsettled.length === 0) requireRoom(context, view);
  const main = await fetchMain(context, view.program);
  const claims: Claimed[] = [];
  for (const thesis of unsettled) claims.push(await settleIn(context, thesis, { main, resumed: true }));
  const count = (flags.count ?? context.node.subAgents ?? 1) - claims.length;
  claims.push(...(await claimNext(context, view, count, main)));
  return { json: { claims }, text: claims.map(describe).join('\n') || 'No thesis is free for this node.' };
}
