import { Refusal } from '../errors.ts';
import type { Pull } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import type { Context } from './context.ts';

/** Whether `origin` is a contributor's fork of the project that `--repo` names. */
export function inFork({ address }: Context): boolean {
  return address.originRepo !== undefined && address.originRepo.toLowerCase() !== address.repo.toLowerCase();
}

async function projectRemote(context: Context): Promise<string> {
  return inFork(context) ? (await context.forge.repository()).cloneUrl : 'origin';
}

/** Fetches objects and moves no ref, so that processes which share a clone never meet at a lock. */
async function fetchCommit(context: Context, sha: string, ref: string): Promise<string> {
  const { git } = context;
  if (await git.commitOf(sha)) return sha;
  await git.online(
    'fetch',
    '--quiet',
    '--no-tags',
    '--no-write-fetch-head',
    '--refmap=',
    '--',
    await projectRemote(context),
    ref,
  );
  if (await git.commitOf(sha)) return sha;
  throw new Refusal(`${ref} moved while it was being fetched. Run the command again.`);
}

/** The forge's main branch, fetched. A local one may be behind, or hold commits that were never pushed. */
export async function fetchMain(context: Context, program: Program): Promise<string> {
  const ref = `refs/heads/${program.mainBranch}`;
  const listing = await context.git.online('ls-remote', '--', await projectRemote(context), ref);
  const sha = listing
    .split('\n')
    .find((line) => line.endsWith(`\t${ref}`))
    ?.split('\t')[0];
  if (sha) return fetchCommit(context, sha, ref);
  throw new Refusal(
    `The forge has no branch ${program.mainBranch}. Push it, or set default_branch in PROGRAM.md.`,
  );
}

export function fetchHead(context: Context, pull: Pull): Promise<string> {
  return fetchCommit(context, pull.headSha, `refs/pull/${pull.number}/head`);
}

export async function requireMainCheckedOut(context: Context, program: Program): Promise<void> {
  if ((await context.git.branch()) === program.mainBranch) return;
  throw new Refusal(
    `${context.root} must stay on ${program.mainBranch}. Switch it back, and work in .worktrees/.`,
  );
}

/** Brings the root checkout up to the forge's main. It merges, because a rebase would leave the branch. */
export async function pullMain(context: Context, program: Program): Promise<string> {
  const { git } = context;
  await requireMainCheckedOut(context, program);
  if (await git.commitOf('MERGE_HEAD'))
    throw new Refusal(`A merge is under way in ${context.root}. Finish it first.`);
  const main = await fetchMain(context, program);
  try {
    await git.as(
      context.login,
      'merge',
      '--quiet',
      '--ff',
      '-m',
      `Merge the forge's ${program.mainBranch}`,
      main,
    );
  } catch (error) {
    await git.ask('merge', '--abort');
    throw error;
  }
  return main;
}

export async function pushMain(context: Context, { mainBranch }: Program): Promise<void> {
  await context.git.online('push', '--quiet', '--', await projectRemote(context), `refs/heads/${mainBranch}`);
}
