import {
  chmodSync,
  closeSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { encodingOf, linesBeforeDamage, UNICODE } from './encoding.ts';
import { codeOf, EspalierError, InputError, messageOf, StoppedError } from './errors.ts';
import { hasEnded } from './processes.ts';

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
  const encoding = encodingOf(bytes, UNICODE) ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    const place = `${path}, line ${1 + linesBeforeDamage(bytes, encoding)}`;
    throw new InputError(place, 'the text is not UTF-8', 'Save the file as UTF-8.', { cause });
  }
}

/** Removes the drafts that killed processes left in a folder. */
function removeOrphanedDrafts(folder: string): void {
  for (const name of readdirSync(folder)) {
    const pid = Number(/\.espalier-(\d+)\.partial$/.exec(name)?.[1]);
    if (pid && hasEnded(pid)) rmSync(join(folder, name), { force: true });
  }
}

/** Text or bytes, whole or in pieces. */
type Content = string | Uint8Array | Iterable<string | Uint8Array>;

export const draftPath = (path: string): string => `${path}.espalier-${process.pid}.partial`;

function writeContent(path: string, content: Content, mode?: number): void {
  const descriptor = openSync(path, 'w', mode);
  try {
    const isWhole = typeof content === 'string' || content instanceof Uint8Array;
    for (const piece of isWhole ? [content] : content) writeFileSync(descriptor, piece);
    if (fstatSync(descriptor).isFile()) fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Not `write-file-atomic`: when the disk fills midway, that puts the cut file in place and reports no error. */
function replaceFile(path: string, content: Content, mode: number | undefined): void {
  const draft = draftPath(path);
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeContent(draft, content, mode);
    if (mode !== undefined) chmodSync(draft, mode);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  try {
    removeOrphanedDrafts(dirname(path));
  } catch {
    // The file is written. A draft that is not ours to remove does no harm.
  }
}

/**
 * Replaces a file in one step, so that a crash leaves the old content or the new, never a part. A link to a file is followed,
 * a file keeps its mode, and a pipe or device is written to and left in place.
 */
export function writeFileAtomic(path: string, content: Content): void {
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) writeContent(path, content);
    else replaceFile(existing ? realpathSync(path) : path, content, existing?.mode);
  } catch (error) {
    throw error instanceof EspalierError ? error : fileError(path, error);
  }
}

/** Throws what `writeFileAtomic` would, before the work that makes the content is paid for. It makes the folder. */
export function assertWritable(path: string): void {
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) closeSync(openSync(path, 'r+'));
    if (existing && !existing.isFile()) return;
    const draft = draftPath(existing ? realpathSync(path) : path);
    mkdirSync(dirname(draft), { recursive: true });
    try {
      writeFileSync(draft, '\n');
    } finally {
      rmSync(draft, { force: true });
    }
  } catch (error) {
    throw fileError(path, error);
  }
}
