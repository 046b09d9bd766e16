import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { readTextFile, writeFileAtomic } from '../../core/files.ts';
import { ownPath, parseJson } from '../../core/json.ts';
import { shellCommand } from '../../core/shell.ts';
import { RoleError } from '../../roles/errors.ts';
import type { Context } from '../commands/context.ts';
import type { Program, ProtocolProject } from '../project/program.ts';
import type { Thesis } from '../state/types.ts';
import type { LoopBudget } from './budget.ts';
import { callLimitIn } from './searches.ts';
import { cacheFolder, runShell } from './workbench.ts';

const grown = z.object({
  protocol: z.string().nullish(),
  front: z.array(z.object({ protocol: z.string(), accuracy: z.number() })),
});

interface Search {
  thesis: Thesis;
  folder: string;
  program: Program;
  timeoutMs: number;
  /** For this search alone. */
  budgetUsd: number | undefined;
  budget: LoopBudget;
}

/** Searches without opening the sealed rows, and puts the best protocol in the worktree. Resolves with a summary. */
export async function growProtocol(
  context: Context,
  project: ProtocolProject,
  search: Search,
): Promise<string> {
  const { folder, timeoutMs, budgetUsd, budget } = search;
  const limit = callLimitIn(search.thesis.issue.body);
  const out = mkdtempSync(join(tmpdir(), 'espalier-grow-'));
  const command = shellCommand([
    ...['espalier', 'grow', project.domain, '--no-certify', '--json', '--baseline', project.file],
    // Candidates are compared on the search rows, and a student has learned from those.
    '--no-student',
    ...['--target', String(project.target), '--out', out, '--store', cacheFolder(context)],
    ...project.models.flatMap((model) => ['--model', model]),
    ...(limit === undefined ? [] : ['--max-calls-per-task', String(limit)]),
    ...(budgetUsd === undefined ? [] : ['--budget-usd', String(budgetUsd)]),
  ]);
  try {
    const stdout = await budget.spend(command, (capped) =>
      runShell(context, { command: capped, cwd: folder, timeoutMs }),
    );
    const result = grown.safeParse(parseJson(stdout)).data;
    const mostAccurate = result?.front.toSorted((a, b) => b.accuracy - a.accuracy)[0]?.protocol;
    const best = search.program.lowerIsBetter ? result?.protocol : mostAccurate;
    if (!best) throw new RoleError('grow found no protocol.', stdout);
    writeFileAtomic(join(folder, project.file), readTextFile(resolve(folder, best)));
    return limit === undefined ? 'Grown by search' : `Grown by search, with at most ${limit} calls a task`;
  } catch (error) {
    const stop = error instanceof RoleError && ownPath(parseJson(error.content), 'stop.message');
    throw stop ? new RoleError(`grow was stopped: ${stop}`, '') : error;
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}
