import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { EspalierError, InputError, messageOf } from '../core/errors.ts';
import { fileError } from '../core/files.ts';
import { MAX_WHOLE_SIZE, MB } from './limits.ts';

const GZIP_MARK = '1f8b';
const MAX_EXPANSION = 500;
/** Below this unpacked size any expansion is harmless. */
const FREE_EXPANSION = 4 * MB;

/** Reads chunks until `isEnough` accepts one. `all` yields the whole stream, those chunks included. */
export async function peek<T>(
  source: AsyncGenerator<T>,
  isEnough: (chunk: T) => boolean,
): Promise<{ head: T[]; ended: boolean; all: AsyncGenerator<T> }> {
  const head: T[] = [];
  let next = await source.next();
  for (; !next.done; next = await source.next()) {
    head.push(next.value);
    if (isEnough(next.value)) break;
  }
  async function* replay() {
    yield* head;
    yield* source;
  }
  return { head, ended: next.done === true, all: replay() };
}

/** The first bytes of a stream, by which its format is known, and the whole stream. */
export async function peekMark(source: AsyncGenerator<Buffer>) {
  let size = 0;
  const { head, all } = await peek(source, (chunk) => {
    size += chunk.length;
    return size >= 8;
  });
  return { mark: Buffer.concat(head, Math.min(size, 8)).toString('hex'), all };
}

/** The bytes of a file, or of stdin for `-`. Ending the generator closes the file. */
export async function* fileBytes(path: string, name: string): AsyncGenerator<Buffer> {
  try {
    yield* path === '-' ? process.stdin : createReadStream(path);
  } catch (error) {
    throw fileError(name, error);
  }
}

/** For a format that cannot be read as a stream. */
export async function wholeFile(bytes: AsyncIterable<Buffer>, tooLarge: () => InputError): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of bytes) {
    size += chunk.length;
    if (size > MAX_WHOLE_SIZE) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Undoes gzip where the content, whatever its name, is gzip. */
export async function* unpacked(source: AsyncGenerator<Buffer>, name: string): AsyncGenerator<Buffer> {
  const { mark, all } = await peekMark(source);
  if (!mark.startsWith(GZIP_MARK)) return yield* all;
  const gunzip = createGunzip({ chunkSize: 64 * 1024 });
  let size = 0;
  try {
    // The pipeline's errors reach the loop, so its callback has nothing to do.
    for await (const chunk of pipeline(Readable.from(all), gunzip, () => {})) {
      size += chunk.length;
      if (size > FREE_EXPANSION && size > gunzip.bytesWritten * MAX_EXPANSION) {
        const problem = `it unpacks to more than ${MAX_EXPANSION} times its size`;
        throw new InputError(name, problem, 'If you trust it, unpack it first with gunzip.');
      }
      yield chunk;
    }
  } catch (error) {
    if (error instanceof EspalierError) throw error;
    const problem = `the gzip data is damaged (${messageOf(error)})`;
    throw new InputError(name, problem, 'Download or compress it again.', { cause: error });
  }
}
