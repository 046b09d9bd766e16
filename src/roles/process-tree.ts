import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
}

/** Hermes gives its tools 1.5 seconds to clean up after SIGTERM. */
const GRACE_MS = 2000;
const POLL_MS = 25;

/** "pid state parent group". Small Linux images have no `ps`, so `/proc` is read there. */
function processLines(): string[] {
  if (process.platform !== 'linux') {
    const { stdout } = spawnSync('ps', ['-A', '-o', 'pid=,stat=,ppid=,pgid='], { encoding: 'utf8' });
    return stdout?.split('\n') ?? [];
  }
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
        return pid + stat.slice(stat.lastIndexOf(')') + 1);
      } catch {
        return [];
      }
    });
}

function liveProcesses(): ProcessRow[] {
  return processLines()
    .map((line) => line.trim().split(/\s+/))
    .filter(([, state]) => state !== undefined && !state.startsWith('Z'))
    .map(([pid, , parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }));
}

/** The leader's group, those of `known` that still run, and all their descendants in whatever group. */
export function treeOf(leader: number, known: number[] = []): number[] {
  const rows = liveProcesses();
  const tree = new Set(
    rows.filter((row) => row.group === leader || known.includes(row.pid)).map((row) => row.pid),
  );
  for (const member of tree) for (const row of rows) if (row.parent === member) tree.add(row.pid);
  return [...tree];
}

function send(signal: NodeJS.Signals, pids: number[]): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended in the meantime.
    }
  }
}

/** For when this process is exiting, and cannot wait. */
export function signalTree(leader: number): void {
  send('SIGTERM', treeOf(leader));
}

/** Ends a process that leads its own group, and all that it started: SIGTERM, then SIGKILL for what stays. */
export async function endTree(leader: number): Promise<void> {
  let tree = treeOf(leader);
  send('SIGTERM', tree);
  const deadline = performance.now() + GRACE_MS;
  while (tree.length > 0 && performance.now() < deadline) {
    await sleep(POLL_MS);
    tree = treeOf(leader, tree);
  }
  send('SIGKILL', tree);
}
