import { mapConcurrently } from '../core/async.ts';
import type { Embedder } from '../model/embed/types.ts';

/** Enough at once for a hosted embedder to send them in batches. */
export const TEXTS_AT_ONCE = 256;

const vectorsByPool = new WeakMap<Embedder, WeakMap<object, Promise<Float32Array[]>>>();

function dot(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let index = 0; index < a.length; index++) total += (a[index] as number) * (b[index] as number);
  return total;
}

/** The places of a pool's items, the nearest to `query` first. The pool is embedded on first use. */
export async function nearestByMeaning<Item>(
  embedder: Embedder,
  pool: readonly Item[],
  textOf: (item: Item) => string,
  query: Float32Array,
): Promise<number[]> {
  const known = vectorsByPool.get(embedder) ?? new WeakMap<object, Promise<Float32Array[]>>();
  const embedding =
    known.get(pool) ??
    mapConcurrently(pool, TEXTS_AT_ONCE, async (item) => (await embedder.embed(textOf(item))).vector);
  vectorsByPool.set(embedder, known.set(pool, embedding));
  const vectors = await embedding.catch((error) => {
    known.delete(pool);
    throw error;
  });
  const likeness = vectors.map((vector) => dot(vector, query));
  return [...likeness.keys()].sort((a, b) => (likeness[b] as number) - (likeness[a] as number));
}
