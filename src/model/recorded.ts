import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { estimateTokens } from '../core/cost.ts';
import { InputError, OutOfSamples } from '../core/errors.ts';
import { fileError } from '../core/files.ts';
import { isRecord } from '../core/json.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import { isAmount } from './prices.ts';
import { estimateInputTokens, replyWithinCap } from './tokens.ts';
import type { CallContext, ModelRequest, NamedModel, Reply, Usage } from './types.ts';

interface Sample {
  text: string;
  inputTokens: number | undefined;
  outputTokens: number | undefined;
  cachedInputTokens: number | undefined;
  confidence: number | undefined;
}

const FORMAT =
  'Write each line as {"id": "q1", "samples": [{"text": "…", "inputTokens": 250, "outputTokens": 20}]}.';

function readCount(
  sample: Record<string, unknown>,
  key: string,
  place: string,
  most = Infinity,
): number | undefined {
  const count = sample[key] ?? undefined;
  if (count === undefined || (isAmount(count) && count <= most)) return count;
  throw new InputError(
    place,
    `a sample's \`${key}\` is not a number from 0 ${most === Infinity ? 'up' : `to ${most}`}`,
    'Correct it or leave it out.',
  );
}

function readSample(sample: unknown, place: string): Sample {
  if (!isRecord(sample) || typeof sample.text !== 'string') {
    throw new InputError(place, 'a sample has no `text` string', FORMAT);
  }
  const inputTokens = readCount(sample, 'inputTokens', place);
  return {
    text: sample.text,
    inputTokens,
    cachedInputTokens: readCount(sample, 'cachedInputTokens', place, inputTokens),
    confidence: readCount(sample, 'confidence', place, 1),
    outputTokens: readCount(sample, 'outputTokens', place),
  };
}

function readLine(line: string, place: string): { id: string; samples: Sample[] } {
  let row: unknown;
  try {
    row = JSON.parse(line);
  } catch (error) {
    throw new InputError(place, 'this line is not JSON', FORMAT, { cause: error });
  }
  if (!isRecord(row) || (typeof row.id !== 'string' && typeof row.id !== 'number')) {
    throw new InputError(place, 'this line has no `id`', FORMAT);
  }
  if (!Array.isArray(row.samples)) throw new InputError(place, 'this line has no `samples` list', FORMAT);
  return { id: String(row.id), samples: row.samples.map((sample) => readSample(sample, place)) };
}

async function readRecording(path: string): Promise<{ samplesById: Map<string, Sample[]>; hash: string }> {
  const samplesById = new Map<string, Sample[]>();
  const hash = createHash('sha256');
  const input = createReadStream(path).on('data', (chunk) => hash.update(chunk));
  let number = 0;
  try {
    for await (const rawLine of createInterface({ input, crlfDelay: Infinity })) {
      const place = `${path}:${++number}`;
      const line = rawLine.trim();
      if (line === '') continue;
      const { id, samples } = readLine(line, place);
      if (samplesById.has(id)) {
        throw new InputError(
          place,
          `the id \`${id}\` is on an earlier line too`,
          'Put all its samples on one line.',
        );
      }
      samplesById.set(id, samples);
    }
  } catch (error) {
    throw error instanceof InputError ? error : fileError(path, error);
  } finally {
    input.destroy();
  }
  if (samplesById.size === 0) throw new InputError(path, 'this file holds no samples', FORMAT);
  return { samplesById, hash: hash.digest('hex').slice(0, 32) };
}

function outputTokensOf(sample: Sample): number {
  return sample.outputTokens ?? estimateTokens(sample.text);
}

function replyFrom(sample: Sample, request: ModelRequest): Reply & { usage: Usage } {
  const { confidence, cachedInputTokens: cachedTokens = 0 } = sample;
  const reply = replyWithinCap(request, sample.text, {
    inputTokens: sample.inputTokens ?? Math.max(cachedTokens, estimateInputTokens(request)),
    ...(cachedTokens > 0 && { cachedTokens }),
    outputTokens: outputTokensOf(sample),
    ...((sample.inputTokens === undefined || sample.outputTokens === undefined) && { estimated: true }),
  });
  return confidence === undefined ? reply : { ...reply, confidence };
}

/** Replays the samples in a JSON Lines file, matched on the instance's id. `seed` orders each instance's samples. */
export async function recordedModel(path: string, seed: number): Promise<NamedModel> {
  const name = `recorded:${path}`;
  const { samplesById, hash } = await readRecording(path);
  let longest = 1;
  let hasConfidences = false;
  let hasNewFields = false;
  for (const [id, samples] of samplesById) {
    samplesById.set(id, shuffled(seededRandom('recorded', seed, id), samples));
    for (const sample of samples) longest = Math.max(longest, outputTokensOf(sample));
    hasConfidences ||= samples.some(({ confidence }) => confidence !== undefined);
    hasNewFields ||= hasConfidences || samples.some(({ cachedInputTokens }) => cachedInputTokens);
  }

  function sampleFor(context: CallContext | undefined): Sample | undefined {
    const id = context?.instance?.id;
    if (id === undefined) {
      throw new InputError(
        name,
        'recorded samples are matched on `id`, and this instance has none',
        'Give every row an `id` field, or use a live model.',
      );
    }
    const samples = samplesById.get(String(id));
    if (!samples) {
      throw new InputError(
        name,
        `no line has the id \`${id}\``,
        'Add its samples, or remove that row from the data.',
      );
    }
    return samples[context?.draw ?? 0];
  }

  return {
    name,
    source: 'recorded',
    // Release 0.1 stored such a file's draws without their confidences and cached tokens.
    identity: `recorded:${hash}:${seed}${hasNewFields ? ':2' : ''}`,
    hasConfidences,
    ignoresPrompt: true,
    defaultMaxTokens: Math.ceil(longest),
    worstCase(request, context) {
      const sample = sampleFor(context);
      return sample ? replyFrom(sample, request).usage : { inputTokens: 0, outputTokens: 0 };
    },
    async call(request, context) {
      context?.signal?.throwIfAborted();
      const sample = sampleFor(context);
      if (!sample) throw new OutOfSamples(`${name} has no more samples for \`${context?.instance?.id}\`.`);
      return replyFrom(sample, request);
    },
  };
}
