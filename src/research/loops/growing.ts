import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { readTextFile, writeFileAtomic } from '../../core/files.ts';
import { RoleError } from '../../roles/errors.ts';
import type { Proposal } from '../commands/generate.ts';
import type { Session } from '../commands/session.ts';
import type { View } from '../commands/view.ts';
import type { Program, ProtocolProject } from '../project/program.ts';
import { shellCommand } from '../project/shell.ts';
import type { Thesis } from '../state/types.ts';
import { parseJsonText } from '../wire/events.ts';
import { cacheFolder, runShell } from './workbench.ts';

const CALL_LIMITS = [3, 5, 9, 15, 25];

const grown = z.object({
  protocol: z.string().nullish(),
  front: z.array(z.object({ protocol: z.string(), accuracy: z.number() })),
});

/** The one setting that a thesis can give `grow`. It cannot name a model, a file or a command. */
function callLimitOf({ issue }: Thesis): number | undefined {
  const digits = /^max_calls_per_task:[ \t]*([1-9]\d?)\s*$/m.exec(issue.body)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/**
 * Theses for a protocol project whose lead has no agent: ever larger searches. It skips limits that were tried,
 * and stops below any that the maintainer rejected.
 */
export function growingProposals({ state }: View): Proposal[] {
  const tried = new Set(state.theses.map(callLimitOf));
  const rejected = state.theses.filter((thesis) => thesis.verdicts.at(-1)?.verdict === 'reject');
  const ceiling = Math.min(...rejected.flatMap((thesis) => callLimitOf(thesis) ?? []));
  return CALL_LIMITS.filter((limit) => !tried.has(limit) && limit < ceiling).map((limit) => ({
    title: `Grow a protocol of at most ${limit} calls a task`,
    body: `Search from the present protocol for a better one that never makes more than ${limit} model calls for one task.\n\nmax_calls_per_task: ${limit}\n`,
  }));
}

export interface GrowFlags {
  /** For one search. */
  budgetUsd?: number;
}

interface Search extends GrowFlags {
  thesis: Thesis;
  folder: string;
  program: Program;
  timeoutMs: number;
}

/** Searches without opening the sealed rows, and puts the best protocol in the worktree. Resolves with a summary. */
export async function growProtocol(
  session: Session,
  project: ProtocolProject,
  search: Search,
): Promise<string> {
  const { folder, timeoutMs, budgetUsd } = search;
  const limit = callLimitOf(search.thesis);
  const out = mkdtempSync(join(tmpdir(), 'espalier-grow-'));
  const command = shellCommand([
    ...['espalier', 'grow', project.domain, '--no-certify', '--json', '--baseline', project.file],
    ...['--target', String(project.target), '--out', out, '--store', cacheFolder(session)],
    ...project.models.flatMap((model) => ['--model', model]),
    ...(limit === undefined ? [] : ['--max-calls-per-task', String(limit)]),
    ...(budgetUsd === undefined ? [] : ['--budget-usd', String(budgetUsd)]),
  ]);
  try {
    // Exit code 1 only says that the target is not met yet.
    const stdout = await runShell(session, { command: `${command} || [ $? -eq 1 ]`, cwd: folder, timeoutMs });
    const result = grown.safeParse(parseJsonText(stdout)).data;
    const mostAccurate = result?.front.toSorted((a, b) => b.accuracy - a.accuracy)[0]?.protocol;
    const best = search.program.lowerIsBetter ? result?.protocol : mostAccurate;
    if (!best) throw new RoleError('grow found no protocol.', stdout);
    writeFileAtomic(join(folder, project.file), readTextFile(resolve(folder, best)));
    return limit === undefined ? 'Grown by search' : `Grown by search, with at most ${limit} calls a task`;
  } finally {
    rmSync(out, { recursive: true, force: true });
  }
}
