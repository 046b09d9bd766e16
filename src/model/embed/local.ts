import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Tokenizer } from '@huggingface/tokenizers';
import { NO_COST } from '../../core/cost.ts';
import { EspalierError, InputError, messageOf, ProviderError } from '../../core/errors.ts';
import { fingerprint, own } from '../../core/json.ts';
import { checksumOf } from '../local/hub.ts';
import type { Job } from '../local/job.ts';
import { requirePeers } from '../peers.ts';
import { bertAsOnnx, bertConfig } from './bert.ts';
import { CHECKPOINT, type EmbedderFiles, obtainFiles, SETTINGS_FILES } from './files.ts';
import { poolingOf } from './pooling.ts';
import type { EmbeddingSource, RawEmbedding } from './types.ts';
import { unitVector } from './vector.ts';

const PEERS = ['onnxruntime-node', '@huggingface/tokenizers'];
/** Without the last option, the runtime's install script downloads GPU libraries. */
const INSTALL = 'npm install onnxruntime-node@1 @huggingface/tokenizers@0.2 --ignore-scripts';
const USUAL_MAX_TOKENS = 512;
/** Spares tokenizing megabytes of which only the start is read. */
const MOST_CHARACTERS_A_TOKEN = 50;

type Settings = Map<(typeof SETTINGS_FILES)[number], object>;

function readSettings(folder: string): Settings {
  const present = SETTINGS_FILES.filter((file) => existsSync(join(folder, file)));
  return new Map(present.map((file) => [file, JSON.parse(readFileSync(join(folder, file), 'utf8'))]));
}

function maxTokensOf(settings: Settings): number {
  const limits = [
    own(settings.get('sentence_bert_config.json'), 'max_seq_length'),
    own(settings.get('tokenizer_config.json'), 'model_max_length'),
    own(settings.get('config.json'), 'max_position_embeddings'),
    // A tokenizer with no limit states 1e30.
  ].filter((limit): limit is number => Number.isSafeInteger(limit));
  return limits.length > 0 ? Math.min(...limits) : USUAL_MAX_TOKENS;
}

/** Gives a text's token ids. A text that is cut keeps the markers that close it. */
function encoderOf(tokenizer: Tokenizer, maxTokens: number) {
  const marked: number[] = tokenizer.encode('a').ids;
  const bare: number[] = tokenizer.encode('a', { add_special_tokens: false }).ids;
  const closing = marked.slice(marked.indexOf(bare[0] ?? -1) + bare.length);
  return (text: string): { ids: number[]; cut: boolean } => {
    const start = text.slice(0, maxTokens * MOST_CHARACTERS_A_TOKEN);
    const { ids } = tokenizer.encode(start);
    if (ids.length <= maxTokens) return { ids, cut: start.length < text.length };
    return { ids: [...ids.slice(0, maxTokens - closing.length), ...closing], cut: true };
  };
}

const INPUTS: Record<string, (id: number, position: number) => number> = {
  input_ids: (id) => id,
  attention_mask: () => 1,
  position_ids: (_id, position) => position,
};

async function load({ folder, weights }: EmbedderFiles, name: string): Promise<EmbeddingSource> {
  // The runtime reports its use to its makers unless it is told not to.
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
  // Loaders disagree on what `import()` gives for this CommonJS package.
  const onnx: typeof import('onnxruntime-node') = createRequire(import.meta.url)('onnxruntime-node');
  const { InferenceSession, Tensor } = onnx;
  const { Tokenizer } = await import('@huggingface/tokenizers');
  const settings = readSettings(folder);
  const maxTokens = maxTokensOf(settings);
  const tokenizer = new Tokenizer(
    settings.get('tokenizer.json') ?? {},
    settings.get('tokenizer_config.json') ?? {},
  );
  const encode = encoderOf(tokenizer, maxTokens);
  const checksums = await Promise.all(weights.map((file) => checksumOf(join(folder, file))));
  const path = join(folder, weights[0]);
  const options = { intraOpNumThreads: 1, logSeverityLevel: 4 } as const;
  const runtime =
    weights[0] === CHECKPOINT
      ? await InferenceSession.create(
          await bertAsOnnx(path, bertConfig(settings.get('config.json'), name), name),
          options,
        )
      : await InferenceSession.create(path, options);
  const isPooled = runtime.outputNames.includes('sentence_embedding');
  const output = isPooled ? 'sentence_embedding' : (runtime.outputNames[0] ?? '');
  const pool = isPooled
    ? poolingOf(undefined, undefined, name)
    : poolingOf(settings.get('1_Pooling/config.json'), settings.get('modules.json'), name);

  /** One text at a time: in an 8-bit model, the texts of a batch change each other's vectors. */
  async function embedAlone(text: string): Promise<RawEmbedding> {
    const start = performance.now();
    const { ids, cut } = encode(text);
    const feeds = runtime.inputNames.map((input) => {
      const values = BigInt64Array.from(ids, (id, position) => BigInt(INPUTS[input]?.(id, position) ?? 0));
      return [input, new Tensor('int64', values, [1, ids.length])];
    });
    const { data, dims = [] } = (await runtime.run(Object.fromEntries(feeds), [output]))[output] ?? {};
    const vector = data instanceof Float32Array && unitVector(pool(data, dims.at(-1) ?? 0));
    if (!vector) throw new Error('it gave no vector of 32-bit numbers');
    return { vector, ms: Math.round((performance.now() - start) * 10) / 10, tokens: 0, ...(cut && { cut }) };
  }

  let lastTurn: Promise<unknown> = Promise.resolve();
  return {
    fingerprint: fingerprint([checksums, [...settings]]),
    reads: `${maxTokens} tokens`,
    embed(text, signal) {
      const turn = lastTurn.then(() => {
        signal?.throwIfAborted();
        return embedAlone(text).catch((cause) => {
          throw new ProviderError(`${name}: ${messageOf(cause)}`, { retryable: false, cause });
        });
      });
      lastTurn = turn.catch(() => {});
      return turn;
    },
    costOf: () => NO_COST,
    close: () => lastTurn.then(() => runtime.release()),
  };
}

/** Loads an embedder into this process, after downloading it if need be. */
export async function localEmbedder(job: Job): Promise<EmbeddingSource> {
  requirePeers(job.name, 'the runtime for local embedders', PEERS, INSTALL);
  const files = await obtainFiles(job);
  return load(files, job.name).catch((cause) => {
    if (cause instanceof EspalierError) throw cause;
    const remedy = `Check the files in ${files.folder}. If they were downloaded, delete that folder to get them again.`;
    throw new InputError(job.name, `it cannot be loaded (${messageOf(cause)})`, remedy, { cause });
  });
}
