import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, rename, rm } from 'node:fs/promises';
import { homedir, hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { codeOf, EspalierError } from '../../core/errors.ts';
import { fileError } from '../../core/files.ts';
import { hasEnded } from '../../core/processes.ts';

const DRAFT_PREFIX = `.partial-${hostname()}-`;

function modelFolder(): string {
  const { ESPALIER_MODEL_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(
    ESPALIER_MODEL_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'espalier', 'models'),
  );
}

/**
 * Returns the path of a cached file, first calling `build` if it is missing. `build` writes `draft`, in a scratch
 * folder of its own, and the result is moved into place in one step: no process ever sees a part of it.
 */
export async function cached(key: string, build: (draft: string) => Promise<void>): Promise<string> {
  const root = modelFolder();
  const path = join(root, key);
  if (existsSync(path)) return path;
  let scratch: string | undefined;
  try {
    await mkdir(root, { recursive: true });
    await removeAbandonedDrafts(root);
    scratch = await mkdtemp(join(root, `${DRAFT_PREFIX}${process.pid}-`));
    const draft = join(scratch, 'model.gguf');
    await build(draft);
    await flush(draft);
    await mkdir(dirname(path), { recursive: true });
    if (!existsSync(path)) await rename(draft, path);
    return path;
  } catch (error) {
    throw error instanceof EspalierError || !codeOf(error)?.startsWith('E') ? error : fileError(root, error);
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

/**
 * Runs `fill`, which appends to `target`. If it fails, what it wrote is put by under `checksum`, and is at
 * `target` again the next time. Each move is one rename, so that two processes never append to one file.
 */
export async function resuming(checksum: string, target: string, fill: () => Promise<void>): Promise<void> {
  const kept = join(modelFolder(), `.unfinished-${checksum}`);
  await moveIfPresent(kept, target);
  try {
    await fill();
  } catch (error) {
    await moveIfPresent(target, kept);
    throw error;
  }
}

async function moveIfPresent(from: string, to: string): Promise<void> {
  await rename(from, to).catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
}

async function flush(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.sync().finally(() => file.close());
}

async function removeAbandonedDrafts(root: string): Promise<void> {
  for (const entry of await readdir(root)) {
    if (entry.startsWith(DRAFT_PREFIX) && hasEnded(Number.parseInt(entry.slice(DRAFT_PREFIX.length), 10)))
      await rm(join(root, entry), { recursive: true, force: true });
  }
}
