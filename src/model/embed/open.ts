import { InputError } from '../../core/errors.ts';
import type { Job } from '../local/job.ts';
import { SERVICES } from '../services.ts';
import type { NamedModel } from '../types.ts';
import type { EmbeddingSource } from './types.ts';

const EMBEDDER_NAME = /^(local|openai|ollama):\s*\S/;

/** Refuses a name that is no embedder's. It needs no key, file or network. */
export function checkEmbedderName(name: string): void {
  if (EMBEDDER_NAME.test(name)) return;
  throw new InputError(
    `embedder "${name}"`,
    'an embedder is named local:REPO, openai:NAME or ollama:NAME',
    'Write it like local:Xenova/all-MiniLM-L6-v2.',
  );
}

/** Opens the embedder that a job names, with no paid call. `guard` puts a hosted one under the budget. */
export async function openEmbedder(
  job: Job,
  guard: (model: NamedModel) => NamedModel,
): Promise<EmbeddingSource> {
  checkEmbedderName(job.name);
  const service = SERVICES.get(job.name.slice(0, job.name.indexOf(':')));
  return service
    ? (await import('./hosted.ts')).hostedEmbedder(service, job, guard)
    : (await import('./local.ts')).localEmbedder(job);
}
