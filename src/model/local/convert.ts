import { createWriteStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { cannotConvert, describeCheckpoint } from './checkpoint.ts';
import { ggufChunks, type Tensor } from './gguf.ts';
import type { Job } from './job.ts';
import { listTensors } from './safetensors.ts';

/** Transformers' tensor names and llama.cpp's. With no `output`, llama.cpp ties it to the embeddings. */
const MODEL_TENSORS = new Map([
  ['model.embed_tokens.weight', 'token_embd'],
  ['model.norm.weight', 'output_norm'],
  ['lm_head.weight', 'output'],
]);
const LAYER_TENSORS = new Map([
  ['input_layernorm', 'attn_norm'],
  ['self_attn.q_proj', 'attn_q'],
  ['self_attn.k_proj', 'attn_k'],
  ['self_attn.v_proj', 'attn_v'],
  ['self_attn.o_proj', 'attn_output'],
  ['post_attention_layernorm', 'ffn_norm'],
  ['mlp.gate_proj', 'ffn_gate'],
  ['mlp.up_proj', 'ffn_up'],
  ['mlp.down_proj', 'ffn_down'],
]);

export function isWeightsFile(name: string): boolean {
  return /^model(-\d+-of-\d+)?\.safetensors$/.test(name);
}

/** Writes the Transformers checkpoint in `folder` to `target` as a Q8_0 GGUF file. */
export async function convertToGguf(folder: string, target: string, job: Job): Promise<void> {
  const { metadata, headSize } = describeCheckpoint(folder, job.name);
  const files = (await readdir(folder)).filter(isWeightsFile).sort();
  const shards = await Promise.all(files.map((file) => listTensors(join(folder, file))));
  const tensors = shards.flat().map((tensor) => translate(tensor, headSize, job.name));
  job.report(`Converting ${job.name} to GGUF (once)`);
  await pipeline(ggufChunks(metadata, tensors), createWriteStream(target), { signal: job.signal });
}

function translate(tensor: Tensor, headSize: number, place: string): Tensor {
  const whole = MODEL_TENSORS.get(tensor.name);
  if (whole) return { ...tensor, name: `${whole}.weight` };
  const [, layer, part = ''] = /^model\.layers\.(\d+)\.(.+)\.weight$/.exec(tensor.name) ?? [];
  const role = LAYER_TENSORS.get(part);
  if (!role) throw cannotConvert(place, `it has a tensor ${tensor.name}`);
  const renamed = { ...tensor, name: `blk.${layer}.${role}.weight` };
  if (role !== 'attn_q' && role !== 'attn_k') return renamed;
  return { ...renamed, read: async () => pairRotaryRows(await tensor.read(), tensor.shape, headSize) };
}

/** Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows. */
function pairRotaryRows(values: Float32Array, [rows = 0, columns = 1]: number[], headSize: number) {
  const paired = new Float32Array(values.length);
  for (let row = 0; row < rows; row++) {
    const inHead = row % headSize;
    const source = row - inHead + (inHead >> 1) + (inHead % 2) * (headSize / 2);
    paired.set(values.subarray(source * columns, (source + 1) * columns), row * columns);
  }
  return paired;
}
