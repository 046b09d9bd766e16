import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../core/errors.ts';
import { readTextFile } from '../../core/files.ts';
import type { MetadataValue } from './gguf.ts';

/** The small files that describe a Transformers checkpoint. The last is optional. */
export const DESCRIPTION_FILES = [
  'config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'chat_template.jinja',
];

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const MOSTLY_Q8_0 = 7;
const count = z.int().positive();

const configSchema = z.object({
  model_type: z.literal('llama'),
  hidden_act: z.literal('silu').optional(),
  rope_scaling: z.null().optional(),
  rope_parameters: z.object({ rope_type: z.literal('default'), rope_theta: z.number() }).optional(),
  rope_theta: z.number().default(10_000),
  hidden_size: count,
  intermediate_size: count,
  num_hidden_layers: count,
  num_attention_heads: count,
  num_key_value_heads: count.optional(),
  head_dim: count.nullish(),
  max_position_embeddings: count,
  rms_norm_eps: z.number(),
  vocab_size: count,
});

/** llama.cpp knows pre-tokenizers by name only, and this is the one that it calls `smollm`. */
const smollmPreTokenizer = z.object({
  pretokenizers: z.tuple([
    z.object({ type: z.literal('Digits'), individual_digits: z.literal(true) }),
    z.object({
      type: z.literal('ByteLevel'),
      add_prefix_space: z.literal(false),
      use_regex: z.literal(true),
    }),
  ]),
});

const tokenizerSchema = z.object({
  pre_tokenizer: smollmPreTokenizer,
  normalizer: z.null().optional(),
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    type: z.literal('BPE'),
    vocab: z.custom<Record<string, number>>(
      (vocab) => z.record(z.string(), z.int()).safeParse(vocab).success,
    ),
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(' '))])),
  }),
});

const tokenName = z.union([
  z.string(),
  z.object({ content: z.string() }).transform((token) => token.content),
]);
const chatSchema = z.object({
  bos_token: tokenName.nullish(),
  eos_token: tokenName,
  chat_template: z.string().optional(),
});

export interface Checkpoint {
  metadata: Record<string, MetadataValue>;
  /** Rows of the query and key matrices per attention head. */
  headSize: number;
}

export function cannotConvert(place: string, reason: string): InputError {
  return new InputError(
    place,
    `only Llama-architecture safetensors with the SmolLM tokenizer can be converted, and ${reason}`,
    'Use a GGUF repository or file of this model: its name usually ends in -GGUF.',
  );
}

/** Reads a checkpoint's description as GGUF metadata, or refuses a model that would convert wrongly. */
export function describeCheckpoint(folder: string, place: string): Checkpoint {
  const config = readJson(folder, 'config.json', configSchema, place);
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  const metadata = {
    'general.architecture': 'llama',
    'general.file_type': { uint32: MOSTLY_Q8_0 },
    'general.quantization_version': { uint32: 2 },
    'llama.vocab_size': { uint32: config.vocab_size },
    'llama.context_length': { uint32: config.max_position_embeddings },
    'llama.embedding_length': { uint32: config.hidden_size },
    'llama.feed_forward_length': { uint32: config.intermediate_size },
    'llama.block_count': { uint32: config.num_hidden_layers },
    'llama.attention.head_count': { uint32: config.num_attention_heads },
    'llama.attention.head_count_kv': { uint32: config.num_key_value_heads ?? config.num_attention_heads },
    'llama.attention.key_length': { uint32: headSize },
    'llama.attention.value_length': { uint32: headSize },
    'llama.attention.layer_norm_rms_epsilon': { float32: config.rms_norm_eps },
    'llama.rope.dimension_count': { uint32: headSize },
    'llama.rope.freq_base': { float32: config.rope_parameters?.rope_theta ?? config.rope_theta },
    ...describeTokenizer(folder, config.vocab_size, place),
  };
  return { metadata, headSize };
}

function describeTokenizer(folder: string, size: number, place: string): Record<string, MetadataValue> {
  const { model, added_tokens: added } = readJson(folder, 'tokenizer.json', tokenizerSchema, place);
  const chat = readJson(folder, 'tokenizer_config.json', chatSchema, place);
  const templateFile = join(folder, 'chat_template.jinja');
  const template = existsSync(templateFile) ? readTextFile(templateFile) : chat.chat_template;
  if (template === undefined)
    throw new InputError(place, 'this model has no chat template', 'Use its instruction-tuned version.');

  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPE.unused);
  for (const [token, id] of Object.entries(model.vocab)) {
    tokens[id] = token;
    types[id] = TOKEN_TYPE.normal;
  }
  for (const { id, content, special } of added) {
    tokens[id] = content;
    types[id] = special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined;
  }
  if (tokens.length > size) throw cannotConvert(place, 'its tokenizer has more tokens than its weights');
  const idOf = (token: string) => {
    if (!tokens.includes(token)) throw cannotConvert(place, `its vocabulary lacks ${token}`);
    return { uint32: tokens.indexOf(token) };
  };
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'smollm',
    'tokenizer.ggml.tokens': { strings: tokens },
    'tokenizer.ggml.token_type': { int32s: types },
    'tokenizer.ggml.merges': { strings: model.merges },
    'tokenizer.ggml.bos_token_id': idOf(chat.bos_token ?? chat.eos_token),
    'tokenizer.ggml.eos_token_id': idOf(chat.eos_token),
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.ggml.add_space_prefix': false,
    'tokenizer.chat_template': template,
  };
}

function readJson<T>(folder: string, file: string, schema: z.ZodType<T>, place: string): T {
  let json: unknown;
  try {
    json = JSON.parse(readTextFile(join(folder, file)));
  } catch {
    throw cannotConvert(place, `its ${file} is missing or is not JSON`);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw cannotConvert(place, `its ${file} differs at "${parsed.error.issues[0]?.path.join('.')}"`);
}
