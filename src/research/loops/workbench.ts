import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { readTextFile, writeFileAtomic } from '../../core/files.ts';
import { shellCommand } from '../../core/shell.ts';
import { runProgram } from '../../roles/spawn.ts';
import type { SpawnEnv } from '../../roles/types.ts';
import type { Context } from '../commands/context.ts';
import { removeWorktree, throwawayFolder } from '../commands/worktrees.ts';
import { excludeLocalFiles } from '../git/checkout.ts';
import { gitSettings } from '../git/environment.ts';

/** Lets PREPARE.md say `espalier` and mean this installation, however it was installed. */
function toolsFolder({ localFolder, host }: Context): string {
  const folder = join(localFolder, 'bin');
  const file = join(folder, 'espalier');
  const script = `#!/bin/sh\nexec ${shellCommand(host.espalier)} "$@"\n`;
  // A new file is not executable for a moment, and a parallel experiment may be starting it.
  if (!existsSync(file) || readTextFile(file) !== script) writeFileAtomic(file, script);
  chmodSync(file, 0o755);
  return folder;
}

export const cacheFolder = (context: Context): string => join(context.localFolder, 'cache');

/**
 * The environment of an evaluator or an agent: no token, and none of the usual ways to ask for one.
 * It is laid over this process's own, so every variable that must go is named.
 */
export function childEnvironment(context: Context): SpawnEnv {
  return {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...context.cleanEnv,
    ...gitSettings([['credential.helper', '']]),
    GIT_ASKPASS: undefined,
    SSH_AUTH_SOCK: undefined,
    GIT_TERMINAL_PROMPT: '0',
    GH_CONFIG_DIR: join(context.localFolder, 'no-login'),
    PATH: [toolsFolder(context), context.cleanEnv.PATH].filter(Boolean).join(delimiter),
    POLYRESEARCH_CACHE: cacheFolder(context),
  };
}

interface Job {
  command: string;
  cwd: string;
  timeoutMs: number;
  stdin?: string;
  env?: SpawnEnv;
}

/** Resolves with stdout. Rejects with `RoleError` on a failure or at the time limit, having ended the whole tree. */
export async function runShell(context: Context, { command, env, ...job }: Job): Promise<string> {
  const { stdout } = await runProgram({
    binary: 'sh',
    args: ['-c', command],
    install: 'The loops need a POSIX shell.',
    env: { ...childEnvironment(context), ...env },
    signal: context.host.signal,
    ...job,
  });
  return stdout;
}

/** Runs `work` in a throwaway worktree that holds exactly `commit`. */
export async function inCleanCheckout<T>(
  context: Context,
  commit: string,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const folder = throwawayFolder(context);
  excludeLocalFiles(context);
  await context.git.run('worktree', 'add', '--quiet', '--detach', folder, commit);
  try {
    return await work(folder);
  } finally {
    await removeWorktree(context, folder);
  }
}
