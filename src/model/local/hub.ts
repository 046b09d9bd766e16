import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { InputError, messageOf, StoppedError } from '../../core/errors.ts';
import { checkedKey, checkedUrl } from '../address.ts';
import { fetchOutside } from '../http.ts';
import { resuming } from './cache.ts';
import type { Job } from './job.ts';

const BAR_STEPS = 10;
const SMALLEST_FILE_WITH_BAR = 10e6;

const listingSchema = z.array(
  z.object({
    path: z.string(),
    size: z.number().default(0),
    lfs: z.object({ oid: z.string().regex(/^([\da-f]*|\*+)$/i) }).nullish(),
  }),
);
export type HubFile = z.infer<typeof listingSchema>[number];

/** Reads `owner/repository` or `owner/repository:variant`. Anything else has no `repo`. */
export function parseRepository(location: string): { repo?: string; variant?: string } {
  const [, repo, variant] = /^(\w[\w.-]*\/\w[\w.-]*)(?::(\w+))?$/.exec(location) ?? [];
  return { repo, variant };
}

/** The files at the top of a Hugging Face repository, or in all of it. */
export async function listFiles(repo: string, job: Job, { recursive = false } = {}): Promise<HubFile[]> {
  const response = await request(`api/models/${repo}/tree/main${recursive ? '?recursive=true' : ''}`, job);
  const listing = listingSchema.safeParse(await response.json().catch(() => undefined));
  job.signal.throwIfAborted();
  if (!listing.success) throw outage(job, 'it did not send a list of files');
  // A gated repository lists its files to anyone, with stars for their checksums.
  if (!listing.data.some(({ lfs }) => lfs?.oid.startsWith('*'))) return listing.data;
  const remedy = `Accept its terms at ${endpoint()}/${repo}, and set HF_TOKEN to a token of that account.`;
  throw new InputError(job.name, 'this model is gated', remedy);
}

/** Saves one file at `target`, and rejects unless it has the size and checksum that the hub listed. */
export async function downloadFile(repo: string, file: HubFile, target: string, job: Job): Promise<void> {
  const fill = () => fillFile(repo, file, target, job);
  // Without a checksum, nothing would show that the rest belongs to the same file as the part that was kept.
  await (file.lfs ? resuming(file.lfs.oid, target, fill) : fill());
  const intact = sizeOf(target) === file.size && (!file.lfs || (await checksumOf(target)) === file.lfs.oid);
  if (!intact) throw outage(job, `${file.path} arrived damaged`);
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

export async function checksumOf(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}

/** Asks for the rest of the file, again and again, for as long as each request brings more of it. */
async function fillFile(repo: string, file: HubFile, target: string, job: Job): Promise<void> {
  const path = `${repo}/resolve/main/${file.path.split('/').map(encodeURIComponent).join('/')}`;
  const advance = progressBar(file.size, job);
  for (let held = sizeOf(target); held < file.size; held = sizeOf(target)) {
    const response = await request(path, job, held > 0 ? { range: `bytes=${held}-` } : {});
    // A server that ignores the range sends the whole file.
    const start = response.status === 206 ? held : 0;
    const chunks = chunksUntilCut(response, (received) => advance(start + received));
    await pipeline(chunks, createWriteStream(target, { flags: start > 0 ? 'a' : 'w' }));
    job.signal.throwIfAborted();
    if (sizeOf(target) <= held)
      throw outage(job, `${file.path} broke off after ${sizeOf(target)} of ${file.size} bytes`);
  }
}

async function* chunksUntilCut(
  response: Response,
  advance: (received: number) => void,
): AsyncGenerator<Uint8Array> {
  let received = 0;
  try {
    for await (const chunk of response.body ?? []) {
      received += chunk.length;
      advance(received);
      yield chunk;
    }
  } catch {
    // Ending quietly lets what has arrived reach the disk. The file's size tells the rest.
  }
}

function progressBar(size: number, job: Job): (received: number) => void {
  let shown = -1;
  return (received) => {
    const step = Math.min(BAR_STEPS, Math.floor((received / size) * BAR_STEPS));
    if (size < SMALLEST_FILE_WITH_BAR || step === shown) return;
    shown = step;
    const bar = '#'.repeat(step).padEnd(BAR_STEPS, '-');
    job.report(`Downloading ${job.name} [${bar}] ${Math.round(received / 1e6)}/${Math.round(size / 1e6)} MB`);
  };
}

function endpoint(): string {
  return checkedUrl(process.env.HF_ENDPOINT || 'https://huggingface.co', 'HF_ENDPOINT');
}

async function request(path: string, job: Job, headers: Record<string, string> = {}): Promise<Response> {
  const token = checkedKey(process.env.HF_TOKEN, 'HF_TOKEN');
  const response = await fetchOutside(`${endpoint()}/${path}`, {
    headers: token ? { ...headers, authorization: `Bearer ${token}` } : headers,
    signal: job.signal,
  }).catch((error: Error) => {
    job.signal.throwIfAborted();
    if (error instanceof InputError) throw error;
    throw outage(job, messageOf(error.cause ?? error) || 'there is no connection', error);
  });
  if (response.ok) return response;
  await response.body?.cancel();
  if (![401, 403, 404].includes(response.status)) throw outage(job, `HTTP ${response.status}`);
  throw new InputError(
    job.name,
    `${endpoint()} has no such model, or does not let you read it (HTTP ${response.status})`,
    'Check the name; for a private or gated model, set HF_TOKEN.',
  );
}

function outage(job: Job, reason: string, cause?: unknown): StoppedError {
  return new StoppedError(
    'outage',
    `${job.name}: the download from ${endpoint()} failed (${reason}). ` +
      'Check the network and run it again, or name a copy on this machine: local:path/to/model.',
    { cause },
  );
}
