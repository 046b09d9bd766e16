import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, type EspalierError, InputError, messageOf, StoppedError } from './errors.ts';

/** Turns a failed file operation into an error that names the file and the remedy. */
export function fileError(path: string, error: unknown): EspalierError {
  const options = { cause: error };
  switch (codeOf(error)) {
    case 'ENOSPC':
    case 'EDQUOT':
    case 'EFBIG':
      return new StoppedError(
        'storage',
        `${path}: the disk is full. Free some space and run it again.`,
        options,
      );
    case 'ENOENT':
      return new InputError(path, 'there is no such file', 'Check the path.', options);
    case 'EISDIR':
      return new InputError(path, 'this is a folder', 'Give the path of a file.', options);
    case 'ENOTDIR':
    case 'EEXIST':
      return new InputError(
        path,
        'part of this path is a file, not a folder',
        'Choose another path.',
        options,
      );
    default:
      return new InputError(path, messageOf(error), 'Check the path and its permissions.', options);
  }
}

/** Reads a small text file that a person may have saved with a byte-order mark, in UTF-8 or UTF-16. */
export function readTextFile(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw fileError(path, error);
  }
  const mark = bytes.length >= 2 ? bytes.readUInt16BE(0) : 0;
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8').decode(bytes);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Removes the drafts that killed processes left in a folder. */
function removeOrphanedDrafts(folder: string): void {
  for (const name of readdirSync(folder)) {
    const pid = Number(/\.espalier-(\d+)\.partial$/.exec(name)?.[1]);
    if (pid && !isRunning(pid)) rmSync(join(folder, name), { force: true });
  }
}

/** Replaces a file in one step, so that a crash leaves the old content or the new, never a part. */
export function writeFileAtomic(path: string, content: string | Uint8Array): void {
  const draft = `${path}.espalier-${process.pid}.partial`;
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (error) {
    throw fileError(path, error);
  }
  try {
    writeFileSync(draft, content, { flush: true });
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw fileError(path, error);
  }
  try {
    removeOrphanedDrafts(dirname(path));
  } catch {
    // The file is written. A draft that is not ours to remove does no harm.
  }
}
