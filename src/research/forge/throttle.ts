import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.ts';

const ABANDONED_LOCK_MS = 1000;
/** A stamp further ahead than this comes from a clock that was changed, not from a queue. */
const LONGEST_QUEUE_MS = 60_000;

async function lock(folder: string): Promise<void> {
  for (;;) {
    try {
      mkdirSync(folder);
      return;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    const takenAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - takenAt) > ABANDONED_LOCK_MS) rmSync(folder, { recursive: true, force: true });
    await sleep(2);
  }
}

async function reserveSlot(file: string, delayMs: number): Promise<number> {
  await lock(`${file}.lock`);
  try {
    const last = Number(readFileSync(file, { encoding: 'utf8', flag: 'a+' }));
    const now = Date.now();
    const slot = last < now + LONGEST_QUEUE_MS ? Math.max(now, last + delayMs) : now;
    writeFileSync(file, String(slot));
    return slot;
  } finally {
    rmSync(`${file}.lock`, { recursive: true, force: true });
  }
}

/** Waits for this request's turn among all local processes. `file` holds the time of the latest turn. */
export async function takeTurn(file: string, delayMs: number): Promise<void> {
  // Without a writable home folder, a process can still space its own requests.
  const slot = await reserveSlot(file, delayMs).catch(() => Date.now() + delayMs);
  if (slot > Date.now()) await sleep(slot - Date.now());
}
