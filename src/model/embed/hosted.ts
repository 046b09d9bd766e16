import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { estimateTokens } from '../../core/cost.ts';
import { ProviderError } from '../../core/errors.ts';
import { fingerprint, own, ownPath } from '../../core/json.ts';
import { usageFrom } from '../ai-sdk-format.ts';
import { type Connection, connectionTo } from '../connection.ts';
import { gathering } from '../gather.ts';
import { fetchOutside, withQuery } from '../http.ts';
import type { Job } from '../local/job.ts';
import { costOfReply } from '../prices.ts';
import { complaintOf, errorForComplaint, errorForSilence } from '../service-errors.ts';
import type { Service } from '../services.ts';
import type { Model, ModelRequest, NamedModel, Reply } from '../types.ts';
import { ollamaDigest } from './ollama-digest.ts';
import type { EmbeddingSource, RawEmbedding } from './types.ts';
import { unitVector } from './vector.ts';

/** OpenAI refuses a text of over 8,192 tokens, and no token is shorter than a byte. */
const LONGEST_TEXT_BYTES = 8000;
/** A request then stays under OpenAI's limits of 2,048 texts and 300,000 tokens. */
const BATCH = { items: 128, bytes: 200_000 };

/** The texts are the messages of a request with no output, so that all that wraps a model wraps an embedder. */
function requestFor(texts: readonly string[]): ModelRequest {
  return { messages: texts.map((content) => ({ role: 'user', content })), maxTokens: 0 };
}

/** Each vector carries the position of its text, and need not come in that order. */
function vectorsInOrder(embeddings: number[][], body: unknown, count: number): Float32Array[] | undefined {
  const byPosition = new Map(
    embeddings.map((values, at) => [ownPath(body, `data.${at}.index`) ?? at, values]),
  );
  const vectors = Array.from({ length: count }, (_, at) => unitVector(byPosition.get(at) ?? []) ?? []).flat();
  return vectors.length === count && embeddings.length === count ? vectors : undefined;
}

function embeddingsCall({ baseUrl, query, modelId, endpoint }: Connection): Model {
  const provider = createOpenAICompatible({
    name: 'embed',
    baseURL: baseUrl,
    apiKey: endpoint.apiKey,
    fetch: withQuery(fetchOutside, query),
  });
  const model = provider.embeddingModel(modelId);
  return async ({ messages }, { signal } = {}) => {
    const start = performance.now();
    const values = messages.map(({ content }) => content);
    const { embeddings, response } = await model.doEmbed({ values, abortSignal: signal }).then(
      (result) => result,
      (error) => {
        signal?.throwIfAborted();
        const complaint = complaintOf(error);
        throw complaint ? errorForComplaint(complaint, endpoint) : errorForSilence(error, endpoint);
      },
    );
    const vectors = vectorsInOrder(embeddings, response?.body, values.length);
    if (!vectors)
      throw new ProviderError(`${endpoint.name}: the reply lacks a vector for a text`, { retryable: true });
    const inputTokens = own(own(response?.body, 'usage'), 'prompt_tokens');
    const ms = Math.round((performance.now() - start) * 10) / 10;
    return { text: '', finish: 'stop', usage: usageFrom({ inputTokens, outputTokens: 0 }), vectors, ms };
  };
}

/** A service counts the tokens of a whole request. Each text takes its share by length, and the shares add up. */
function shareOut({ vectors = [], usage, ms = 0 }: Reply, texts: readonly string[]): RawEmbedding[] {
  const allBytes = Buffer.byteLength(texts.join(''));
  let [bytesSoFar, tokensSoFar] = [0, 0];
  return vectors.map((vector, at) => {
    const text = texts[at] ?? '';
    if (!usage) return { vector, ms, tokens: estimateTokens(text), estimated: true };
    bytesSoFar += Buffer.byteLength(text);
    const tokens = Math.round((usage.inputTokens * bytesSoFar) / allBytes) - tokensSoFar;
    tokensSoFar += tokens;
    return { vector, ms, tokens };
  });
}

/** An embedder behind an API of OpenAI's form. Texts that are asked for together go in one request. */
export async function hostedEmbedder(
  service: Service,
  job: Job,
  guard: (model: NamedModel) => NamedModel,
): Promise<EmbeddingSource> {
  const { name } = job;
  const connection = await connectionTo(service, name, process.env);
  const model = guard({ name, ...connection.traits, embeds: true, call: embeddingsCall(connection) });
  const digest = name.startsWith('ollama:') ? await ollamaDigest(connection, job.signal) : undefined;
  const embedTogether = gathering(BATCH, async (texts, signal) =>
    shareOut(await model.call(requestFor(texts), { signal }), texts),
  );
  const room = new Uint8Array(LONGEST_TEXT_BYTES);

  return {
    fingerprint: fingerprint(digest ?? name),
    server: model.server,
    reads: `${LONGEST_TEXT_BYTES} bytes`,
    async embed(text, signal) {
      const { read } = new TextEncoder().encodeInto(text, room);
      // OpenAI refuses an empty text.
      const embedding = await embedTogether(text.slice(0, read) || ' ', signal);
      return read < text.length ? { ...embedding, cut: true } : embedding;
    },
    costOf({ tokens, estimated }) {
      if (estimated) return { calls: 0, tokens, usd: null, estimated };
      const usage = { inputTokens: tokens, outputTokens: 0 };
      return costOfReply(model, requestFor([]), { text: '', finish: 'stop', usage });
    },
  };
}
