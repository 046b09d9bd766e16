import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { InputError } from '../../core/errors.ts';
import type { Environment } from '../forge/address.ts';
import { NODE_FILE } from '../project/node.ts';
import { Git } from './git.ts';

export const WORKTREES = '.worktrees';

export interface Checkout {
  /** The project in the main checkout. Settings come from here, never from a candidate's worktree. */
  root: string;
  /** The top of the checkout or worktree in which the command was typed. */
  here: string;
  /** The `.git` folder that all worktrees share. */
  gitFolder: string;
  origin: string | undefined;
}

export async function findCheckout(cwd: string, env: Environment): Promise<Checkout> {
  const git = new Git(cwd, env);
  const found = await git.ask('rev-parse', '--path-format=absolute', '--show-toplevel', '--git-common-dir');
  const [here, gitFolder] = found?.split('\n') ?? [];
  if (!here || !gitFolder) {
    throw new InputError(
      cwd,
      'this is not a git checkout, or git is missing',
      'Run it in a clone of the project.',
    );
  }
  let project = realpathSync(cwd);
  while (project.length > here.length && !existsSync(join(project, 'PROGRAM.md'))) project = dirname(project);
  const main = basename(gitFolder) === '.git' ? dirname(gitFolder) : here;
  const origin = await git.ask('config', '--get', 'remote.origin.url');
  return { root: join(main, relative(here, project)), here, gitFolder, origin };
}

/** Adds the lines that a file lacks, and says whether it lacked any. */
export function ensureLines(file: string, lines: string[], write = true): boolean {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const missing = lines.filter((line) => !text.split(/\r?\n/).includes(line));
  if (missing.length > 0 && write) {
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, `${/[^\n]$/.test(text) ? '\n' : ''}${missing.join('\n')}\n`);
  }
  return missing.length > 0;
}

/** Agents send the evaluator's output to run.log, and git removes no worktree that holds an unignored file. */
export const LOCAL_FILES = [NODE_FILE, `${WORKTREES}/`, 'run.log'];

/** Keeps this node's files out of commits, even in a project whose .gitignore does not name them. */
export function excludeLocalFiles(checkout: Checkout): void {
  ensureLines(join(checkout.gitFolder, 'info', 'exclude'), LOCAL_FILES);
}
