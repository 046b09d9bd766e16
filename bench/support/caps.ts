import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { onExit } from 'signal-exit';
import { endTree, signalTree, treeOf } from '../../src/roles/process-tree.ts';

const POLL_MS = 1000;

export interface Caps {
  minutes: number;
  /** The resident memory of the benchmark and of all that it starts. */
  gigabytes: number;
}

async function gigabytesOf(leader: number): Promise<number> {
  const pids = treeOf(leader);
  if (pids.length === 0) return 0;
  // `ps` exits with 1 if all of them have just ended.
  const ps = await execa('ps', ['-o', 'rss=', '-p', pids.join(',')], { reject: false });
  if (ps.exitCode === undefined) throw new Error('The memory cap needs `ps`. Install procps.');
  return (ps.stdout.split('\n').reduce((kibibytes, line) => kibibytes + Number(line), 0) * 1024) / 1e9;
}

/**
 * Runs Node, and gives its exit code or the cap that it passed. Memory is watched and not limited by the system,
 * because V8 and WebAssembly reserve far more address space than they use. Nothing that it started outlives it.
 */
export async function runCapped(args: string[], caps: Caps): Promise<number | keyof Caps> {
  const deadline = performance.now() + caps.minutes * 60_000;
  const child = spawn(process.execPath, args, { stdio: 'inherit', detached: true });
  await once(child, 'spawn');
  const leader = child.pid as number;
  const exit = once(child, 'exit').then(([code]): number => code ?? 1);
  const stopGuarding = onExit(() => signalTree(leader));
  try {
    for (;;) {
      const code = await Promise.race([exit, sleep(POLL_MS, undefined, { ref: false })]);
      if (code !== undefined) return code;
      if (performance.now() > deadline) return 'minutes';
      if ((await gigabytesOf(leader)) > caps.gigabytes) return 'gigabytes';
    }
  } finally {
    await endTree(leader);
    stopGuarding();
  }
}
