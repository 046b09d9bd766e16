import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { InputError, messageOf, StoppedError } from '../../core/errors.ts';
import type { Job } from './job.ts';

const BAR_STEPS = 10;
const SMALLEST_FILE_WITH_BAR = 10e6;

const listingSchema = z.array(
  z.object({ path: z.string(), size: z.number().default(0), lfs: z.object({ oid: z.string() }).nullish() }),
);
export type HubFile = z.infer<typeof listingSchema>[number];

/** The files at the top of a Hugging Face repository. */
export async function listFiles(repo: string, job: Job): Promise<HubFile[]> {
  const response = await request(`api/models/${repo}/tree/main`, job);
  const listing = listingSchema.safeParse(await response.json().catch(() => undefined));
  if (!listing.success) throw outage(job, 'it did not send a list of files');
  return listing.data;
}

/** Saves one file at `target`, and rejects unless it has the size and checksum that the hub listed. */
export async function downloadFile(repo: string, file: HubFile, target: string, job: Job): Promise<void> {
  const response = await request(`${repo}/resolve/main/${encodeURIComponent(file.path)}`, job);
  await pipeline(checkedChunks(response, file, job), createWriteStream(target));
}

async function* checkedChunks(response: Response, file: HubFile, job: Job): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  const advance = progressBar(file.size, job);
  let received = 0;
  try {
    for await (const chunk of response.body ?? []) {
      hash.update(chunk);
      received += chunk.length;
      advance(received);
      yield chunk;
    }
  } catch (error) {
    job.signal.throwIfAborted();
    throw outage(job, `${file.path} broke off after ${received} of ${file.size} bytes`, error);
  }
  if (received !== file.size) throw outage(job, `${file.path} has ${received} bytes, not ${file.size}`);
  if (file.lfs && hash.digest('hex') !== file.lfs.oid) throw outage(job, `${file.path} arrived damaged`);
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
  return (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
}

async function request(path: string, job: Job): Promise<Response> {
  const url = `${endpoint()}/${path}`;
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new InputError('HF_ENDPOINT', 'this is not a web address', 'Start it with https://, or unset it.');
  const token = process.env.HF_TOKEN?.trim();
  if (token && !/^[!-~]+$/.test(token))
    throw new InputError('HF_TOKEN', 'it has a character that no token has', 'Copy the token again.');
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { headers, signal: job.signal }).catch((error: Error) => {
    job.signal.throwIfAborted();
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
      'Check the network and run it again, or name a file: local:path/to/model.gguf.',
    { cause },
  );
}
