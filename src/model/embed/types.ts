import type { Cost } from '../../core/cost.ts';

export interface Embedding {
  /** Of unit length. */
  vector: Float32Array;
  /** What this text costs in production, even when it is replayed. It counts no `calls`. */
  cost: Cost;
  /** How long it took when it was made. */
  ms: number;
}

/** Turns a text into a vector that depends on that text alone. */
export interface Embedder {
  name: string;
  /** Changes when the weights do, as far as that can be known. It is the same on every machine. */
  fingerprint: string;
  /** A ceiling, with no call made. */
  mostCost(text: string): Cost;
  embed(text: string, options?: { signal?: AbortSignal }): Promise<Embedding>;
}

/** An embedding before it is priced, since a price may be declared after it is stored. */
export interface RawEmbedding {
  vector: Float32Array;
  ms: number;
  /** The tokens that a service billed. */
  tokens: number;
  /** Set when the service reported no usage. */
  estimated?: true;
  /** Set when the end of the text was not read. */
  cut?: true;
}

/** What a provider gives, for a session to store, price and warn about. */
export interface EmbeddingSource {
  fingerprint: string;
  /** A hash of the address that serves it, unless that is its service's own. */
  server?: string;
  /** How much of a text it reads, in words such as "256 tokens". */
  reads: string;
  embed(text: string, signal: AbortSignal | undefined): Promise<RawEmbedding>;
  costOf(embedding: Pick<RawEmbedding, 'tokens' | 'estimated'>): Cost;
  close?(): Promise<void>;
}
