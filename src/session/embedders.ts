import { yieldIfBusy } from '../core/async.ts';
import type { Cost } from '../core/cost.ts';
import { InputError } from '../core/errors.ts';
import { fingerprint } from '../core/json.ts';
import type { Embedder, EmbeddingSource, RawEmbedding } from '../model/embed/types.ts';
import type { EmbedderName } from '../protocol/types.ts';
import type { DrawLog } from '../store/draws.ts';

/** Its vector is 32-bit numbers, in base 64. */
export type StoredEmbedding = Omit<RawEmbedding, 'vector'> & { vector: string };

function packed({ vector, ...rest }: RawEmbedding): StoredEmbedding {
  const bytes = Buffer.from(vector.buffer, vector.byteOffset, vector.byteLength);
  return { ...rest, vector: bytes.toString('base64') };
}

function unpacked({ vector, ...rest }: StoredEmbedding): RawEmbedding {
  return { ...rest, vector: new Float32Array(new Uint8Array(Buffer.from(vector, 'base64')).buffer) };
}

/** Pays for each text once: its embedding is stored on arrival, and replayed after. A fault is never stored. */
export function withStoredEmbeddings(
  source: EmbeddingSource,
  log: () => DrawLog<StoredEmbedding>,
  onUse: (key: string, cost: Cost) => void,
): EmbeddingSource {
  const inFlight = new Map<string, Promise<StoredEmbedding>>();

  async function pay(key: string, text: string, signal: AbortSignal | undefined): Promise<StoredEmbedding> {
    try {
      return log().put(key, packed(await source.embed(text, signal)));
    } finally {
      inFlight.delete(key);
    }
  }

  return {
    ...source,
    async embed(text, signal) {
      // Stored embeddings are filed under this, so it must never change.
      const key = fingerprint([source.fingerprint, source.server ?? null, text]);
      let stored = log().get(key);
      if (!stored) {
        const payment = inFlight.get(key) ?? pay(key, text, signal);
        inFlight.set(key, payment);
        stored = await payment;
      }
      const embedding = unpacked(stored);
      onUse(key, source.costOf(embedding));
      await yieldIfBusy();
      return embedding;
    },
  };
}

/** An embedder whose embeddings are priced, and that says when it cuts a text. */
export function embedderOf(
  name: string,
  source: EmbeddingSource,
  session: { signal: AbortSignal | undefined; warn: (warning: string) => void },
): Embedder {
  return {
    name,
    fingerprint: source.fingerprint,
    mostCost: (text) => source.costOf({ tokens: Buffer.byteLength(text) }),
    async embed(text, { signal = session.signal } = {}) {
      signal?.throwIfAborted();
      const embedding = await source.embed(text, signal);
      if (embedding.cut)
        session.warn(`${name} reads the first ${source.reads} of a text, and some are longer.`);
      return { vector: embedding.vector, cost: source.costOf(embedding), ms: embedding.ms };
    },
  };
}

/** What was fitted to one embedder's vectors means nothing on another's. */
export function requireSame({ name, fingerprint }: Embedder, wanted: EmbedderName): void {
  if ((wanted.fingerprint ?? fingerprint) === fingerprint) return;
  throw new InputError(
    `embedder "${name}"`,
    'it has changed since this protocol was grown',
    'Restore the version that it was grown with, or run `espalier grow` again.',
  );
}
