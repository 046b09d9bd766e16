import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { hasEnded } from '../../core/processes.ts';
import { excludeLocalFiles, WORKTREES } from '../git/checkout.ts';
import type { Git } from '../git/git.ts';
import type { Program } from '../project/program.ts';
import { attemptsOfClaim } from '../state/queries.ts';
import type { Thesis } from '../state/types.ts';
import { freeBranch, slugOf, thesisBranch } from '../wire/names.ts';
import type { Context, Report } from './context.ts';
import { readView } from './view.ts';

function worktreeFolders(context: Context): string[] {
  const parent = join(context.root, WORKTREES);
  const entries = existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => join(parent, entry.name));
}

const isWorktree = (folder: string) => existsSync(join(folder, '.git'));

/** Found by number, because the issue's title may have changed since the claim. */
export function worktreeOf(context: Context, { issue }: Thesis): string {
  const existing = worktreeFolders(context).find((folder) => basename(folder).startsWith(`${issue.number}-`));
  return existing ?? join(context.root, WORKTREES, `${issue.number}-${slugOf(issue.title)}`);
}

export const hasWorktree = (context: Context, thesis: Thesis): boolean =>
  isWorktree(worktreeOf(context, thesis));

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
  context: Context,
  thesis: Thesis,
  { main, resumed }: { main: string; resumed: boolean },
): Promise<{ branch: string; path: string }> {
  const path = worktreeOf(context, thesis);
  const { git } = context;
  const inside = git.in(path);
  if (!context.dryRun) excludeLocalFiles(context);
  const current = isWorktree(path) ? await inside.branch() : undefined;
  if (current && (resumed || !(await isClean(inside)))) return { branch: current, path };
  const last =
    attemptsOfClaim(thesis).at(-1)?.branch ?? (thesis.attempts.length === 0 && thesisBranch(thesis.issue));
  const restored = resumed && last && (await localBranches(git, thesis)).includes(last) ? last : undefined;
  const branch = restored ?? (await unusedBranch(git, thesis));
  if (context.dryRun) return { branch, path };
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

export async function removeWorktree(context: Context, path: string): Promise<void> {
  await context.git.ask('worktree', 'remove', '--force', '--force', path);
}

/** Commits the changes inside the editable surface. Resolves with the changed paths outside it. */
export async function commitEditable(
  context: Context,
  git: Git,
  program: Program,
  thesis: Thesis,
): Promise<string[]> {
  const changed = (
    await git.paths('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all')
  ).map((entry) => entry.slice(3));
  const editable = changed.filter(program.editable);
  if (editable.length > 0 && !context.dryRun) {
    await git.run('update-index', '--add', '--remove', '--', ...editable);
    // No user text goes in the message: a forge would obey "fixes #3" in it.
    await git.as(
      context.login,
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
export function throwawayFolder(context: Context): string {
  return join(context.root, WORKTREES, `throwaway-${process.pid}-${randomBytes(3).toString('hex')}`);
}

function isAbandoned(folder: string): boolean {
  const owner = /^throwaway-([1-9]\d*)-[\da-f]{6}$/.exec(basename(folder))?.[1];
  return owner !== undefined && hasEnded(Number(owner));
}

export async function prune(context: Context): Promise<Report> {
  const { state } = await readView(context);
  const ended = state.theses.filter(({ phase, issue }) => phase === 'resolved' || !issue.open);
  const finished = new Set(ended.map((thesis) => worktreeOf(context, thesis)));
  const isSpent = async (folder: string) =>
    isWorktree(folder) &&
    (isAbandoned(folder) || (finished.has(folder) && (await isClean(context.git.in(folder)))));
  const removed: string[] = [];
  if (!context.dryRun) await context.git.run('worktree', 'prune');
  for (const folder of worktreeFolders(context)) {
    const empty = readdirSync(folder).length === 0;
    if (!empty && !(await isSpent(folder))) continue;
    removed.push(folder);
    if (context.dryRun) continue;
    if (empty) rmdirSync(folder);
    else await context.git.run('worktree', 'remove', '--force', folder);
  }
  return {
    json: { removed },
    text: removed.map((folder) => `Removed ${folder}`).join('\n') || 'Nothing to remove.',
  };
}
