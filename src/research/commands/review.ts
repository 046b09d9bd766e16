import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../errors.ts';
import { excludeLocalFiles } from '../git/checkout.ts';
import type { Git } from '../git/git.ts';
import { confirmationsOf, hasReviewClaim, isPending, passOf } from '../state/candidate.ts';
import type { Candidate } from '../state/types.ts';
import type { Measured } from './attempt.ts';
import { actorOf, type Context, post, type Report } from './context.ts';
import { fetchHead, fetchMain } from './upstream.ts';
import { candidateIn, readView } from './view.ts';

/** Over the tracked files of `.polyresearch/`, by relative path, so that equal evaluators agree in any folder. */
export async function evaluatorHash(git: Git): Promise<string | undefined> {
  const files = (await git.paths('ls-files', '-z', '--', '.polyresearch'))
    .filter((path) => statSync(join(git.folder, path), { throwIfNoEntry: false })?.isFile())
    .sort((a, b) => (a.replaceAll('/', '\0') < b.replaceAll('/', '\0') ? -1 : 1));
  const hash = createHash('sha256');
  for (const path of files) hash.update(path).update(readFileSync(join(git.folder, path)));
  return files.length > 0 ? hash.digest('hex') : undefined;
}

function requireReviewable(context: Context, candidate: Candidate): void {
  const { number, author } = candidate.pull;
  if (author === context.login)
    throw new Refusal(`Pull request #${number} is your own. Someone else must review it.`);
  if (!isPending(candidate))
    throw new Refusal(`Pull request #${number} is decided or closed. Review another.`);
  if (!passOf(candidate))
    throw new Refusal(`The head of #${number} has not passed the policy check. Wait for the lead.`);
}

export async function reviewClaim(context: Context, pr: number): Promise<Report> {
  const actor = actorOf(context);
  const { state, program } = await readView(context);
  const candidate = candidateIn(state, pr);
  requireReviewable(context, candidate);
  const { thesis } = candidate;
  const head = await fetchHead(context, candidate.pull);
  const base = await context.git.run('merge-base', await fetchMain(context, program), head);
  if (!context.dryRun) excludeLocalFiles(context);
  if (!hasReviewClaim(candidate, actor))
    await post(context, pr, { type: 'review-claim', thesis, node: actor.node });
  return {
    json: { pr, thesis, node: actor.node, candidate_sha: head, base_sha: base },
    text: `Claimed the review of #${pr}. Measure ${head} against ${base}.`,
  };
}

interface ReviewFlags extends Measured {
  /** The commit that was measured. */
  sha?: string;
  /** Given by the loop, which measures in a worktree of its own. */
  envSha?: string;
}

export async function review(context: Context, pr: number, flags: ReviewFlags): Promise<Report> {
  const actor = actorOf(context);
  const { state, program } = await readView(context);
  const candidate = candidateIn(state, pr);
  const { thesis, pull } = candidate;
  const reviewed = (fields: Measured & { base_sha: string }) => ({
    json: {
      pr,
      thesis,
      node: actor.node,
      candidate_sha: pull.headSha,
      base_sha: fields.base_sha,
      observation: fields.observation,
    },
    text: `Reviewed #${pr}: ${fields.observation}.`,
  });
  const earlier = confirmationsOf(candidate).find(({ author }) => author === context.login);
  if (earlier) return reviewed({ ...earlier, baseline: earlier.baseline_metric });
  requireReviewable(context, candidate);
  if (!hasReviewClaim(candidate, actor)) throw new Refusal(`Run \`polyresearch review-claim ${pr}\` first.`);
  // With several passes the head has moved, and only the reviewer knows which commit was measured.
  if (flags.sha === undefined ? candidate.passes.length > 1 : !pull.headSha.startsWith(flags.sha)) {
    throw new Refusal(
      `The head of #${pr} has moved to ${pull.headSha}. Measure that commit, and pass it as --sha.`,
    );
  }
  const base_sha = await context.git.run(
    'merge-base',
    await fetchMain(context, program),
    await fetchHead(context, pull),
  );
  await post(context, pr, {
    type: 'review',
    thesis,
    candidate_sha: pull.headSha,
    base_sha,
    node: actor.node,
    metric: flags.metric,
    baseline_metric: flags.baseline,
    observation: flags.observation,
    env_sha: flags.envSha ?? (await evaluatorHash(context.git.in(context.here))),
    timestamp: new Date(context.host.now()).toISOString(),
  });
  return reviewed({ ...flags, base_sha });
}
