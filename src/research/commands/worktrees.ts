import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf } from '../../core/errors.ts';
import { excludeLocalFiles, WORKTREES } from '../git/checkout.ts';
import type { Git } from '../git/git.ts';
import type { Program } from '../project/program.ts';
import { attemptsOfClaim } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { freeBranch, slugOf, thesisBranch } from '../wire/names.ts';
import type { Report, Session } from './session.ts';
import { readView } from './view.ts';

function worktreeFolders(session: Session): string[] {
  const parent = join(session.root, WORKTREES);
  const entries = existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => join(parent, entry.name));
}

const isWorktree = (folder: string) => existsSync(join(folder, '.git'));

/** Found by number, because the issue's title may have changed since the claim. */
export function worktreeOf(session: Session, { issue }: Thesis): string {
  const existing = worktreeFolders(session).find((folder) => basename(folder).startsWith(`${issue.number}-`));
  return existing ?? join(session.root, WORKTREES, `${issue.number}-${slugOf(issue.title)}`);
}

export const hasWorktree = (session: Session, thesis: Thesis): boolean =>
  isWorktree(worktreeOf(session, thesis));

async function localBranches(git: Git, thesis: Thesis): Promise<string[]> {
  const pattern = `refs/heads/thesis/${thesis.issue.number}-*`;
  return (await git.run('for-each-ref', '--format=%(refname:lstrip=2)', pattern)).split('\n');
}

/** A branch name that no attempt has recorded and that this clone does not have. */
export async function unusedBranch(git: Git, thesis: Thesis): Promise<string> {
  const recorded = thesis.attempts.map((attempt) => attempt.branch);
  return freeBranch(thesis.issue, new Set([...recorded, ...(await localBranches(git, thesis))]));
}

const isClean = async (git: Git) => (await git.ask('status', '--porcelain')) === '';

/** Makes or restores the worktree of a held thesis. Nothing that an earlier claim left there is destroyed. */
export async function ensureWorktree(
  session: Session,
  thesis: Thesis,
  { main, resumed }: { main: string; resumed: boolean },
): Promise<{ branch: string; path: string }> {
  const path = worktreeOf(session, thesis);
  const { git } = session;
  const inside = git.in(path);
  const current = isWorktree(path) ? await inside.branch() : undefined;
  if (current && (resumed || !(await isClean(inside)))) return { branch: current, path };
  const last =
    attemptsOfClaim(thesis).at(-1)?.branch ?? (thesis.attempts.length === 0 && thesisBranch(thesis.issue));
  const restored = resumed && last && (await localBranches(git, thesis)).includes(last) ? last : undefined;
  const branch = restored ?? (await unusedBranch(git, thesis));
  if (session.dryRun) return { branch, path };
  excludeLocalFiles(session);
  if (isWorktree(path)) {
    await inside.run('switch', '--quiet', ...(restored ? [branch] : ['--create', branch, main]));
  } else {
    // `--force` takes over the registration of a worktree whose folder was deleted.
    await git.run(
      'worktree',
      'add',
      '--quiet',
      '--force',
      ...(restored ? [path, branch] : ['-b', branch, path, main]),
    );
  }
  return { branch, path };
}

export async function removeWorktree(session: Session, path: string): Promise<void> {
  await session.git.ask('worktree', 'remove', '--force', '--force', path);
}

/** Commits the changes inside the editable surface. Resolves with the changed paths outside it. */
export async function commitEditable(
  session: Session,
  git: Git,
  program: Program,
  thesis: Thesis,
): Promise<string[]> {
  const changed = (
    await git.paths('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all')
  ).map((entry) => entry.slice(3));
  const editable = changed.filter(program.editable);
  if (editable.length > 0 && !session.dryRun) {
    await git.run('update-index', '--add', '--remove', '--', ...editable);
    // No user text goes in the message: a forge would obey "fixes #3" in it.
    await git.as(
      session.login,
      'commit',
      '--quiet',
      '-m',
      `Attempt at thesis ${thesis.issue.number}`,
      '--',
      ...editable,
    );
  }
  return changed.filter((path) => !program.editable(path));
}

/** Named after this process, so that `prune` can tell when it was left behind. */
export function throwawayFolder(session: Session): string {
  return join(session.root, WORKTREES, `throwaway-${process.pid}-${randomBytes(3).toString('hex')}`);
}

function isAbandoned(folder: string): boolean {
  const owner = /^throwaway-([1-9]\d*)-[\da-f]{6}$/.exec(basename(folder))?.[1];
  try {
    // Signal 0 only asks whether the process exists.
    if (owner) process.kill(Number(owner), 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

export async function prune(session: Session): Promise<Report> {
  const { state } = await readView(session);
  const ended = state.theses.filter(({ phase, issue }) => phase === 'resolved' || !issue.open);
  const finished = new Set(ended.map((thesis) => worktreeOf(session, thesis)));
  const isSpent = async (folder: string) =>
    isWorktree(folder) &&
    (isAbandoned(folder) || (finished.has(folder) && (await isClean(session.git.in(folder)))));
  const removed: string[] = [];
  if (!session.dryRun) await session.git.run('worktree', 'prune');
  for (const folder of worktreeFolders(session)) {
    const empty = readdirSync(folder).length === 0;
    if (!empty && !(await isSpent(folder))) continue;
    removed.push(folder);
    if (session.dryRun) continue;
    if (empty) rmdirSync(folder);
    else await session.git.run('worktree', 'remove', '--force', folder);
  }
  return {
    json: { removed },
    text: removed.map((folder) => `Removed ${folder}`).join('\n') || 'Nothing to remove.',
  };
}
