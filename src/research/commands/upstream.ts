import { Refusal } from '../errors.ts';
import type { Pull } from '../forge/types.ts';
import type { Program } from '../project/program.ts';
import type { Session } from './session.ts';

/** Whether `origin` is a contributor's fork of the project that `--repo` names. */
export function inFork({ address }: Session): boolean {
  return address.originRepo !== undefined && address.originRepo.toLowerCase() !== address.repo.toLowerCase();
}

async function projectRemote(session: Session): Promise<string> {
  return inFork(session) ? (await session.forge.repository()).cloneUrl : 'origin';
}

/** Fetches objects and moves no ref, so that processes which share a clone never meet at a lock. */
async function fetchCommit(session: Session, sha: string, ref: string): Promise<string> {
  const { git } = session;
  if (await git.commitOf(sha)) return sha;
  await git.online(
    'fetch',
    '--quiet',
    '--no-tags',
    '--no-write-fetch-head',
    '--refmap=',
    '--',
    await projectRemote(session),
    ref,
  );
  if (await git.commitOf(sha)) return sha;
  throw new Refusal(`${ref} moved while it was being fetched. Run the command again.`);
}

/** The forge's main branch, fetched. A local one may be behind, or hold commits that were never pushed. */
export async function fetchMain(session: Session, program: Program): Promise<string> {
  const ref = `refs/heads/${program.mainBranch}`;
  const listing = await session.git.online('ls-remote', '--', await projectRemote(session), ref);
  const sha = listing
    .split('\n')
    .find((line) => line.endsWith(`\t${ref}`))
    ?.split('\t')[0];
  if (sha) return fetchCommit(session, sha, ref);
  throw new Refusal(
    `The forge has no branch ${program.mainBranch}. Push it, or set default_branch in PROGRAM.md.`,
  );
}

export function fetchHead(session: Session, pull: Pull): Promise<string> {
  return fetchCommit(session, pull.headSha, `refs/pull/${pull.number}/head`);
}

export async function requireMainCheckedOut(session: Session, program: Program): Promise<void> {
  if ((await session.git.branch()) === program.mainBranch) return;
  throw new Refusal(
    `${session.root} must stay on ${program.mainBranch}. Switch it back, and work in .worktrees/.`,
  );
}

/** Brings the root checkout up to the forge's main. It merges, because a rebase would leave the branch. */
export async function pullMain(session: Session, program: Program): Promise<string> {
  const { git } = session;
  await requireMainCheckedOut(session, program);
  if (await git.commitOf('MERGE_HEAD'))
    throw new Refusal(`A merge is under way in ${session.root}. Finish it first.`);
  const main = await fetchMain(session, program);
  try {
    await git.as(
      session.login,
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

export async function pushMain(session: Session, { mainBranch }: Program): Promise<void> {
  await session.git.online('push', '--quiet', '--', await projectRemote(session), `refs/heads/${mainBranch}`);
}
