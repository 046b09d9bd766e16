import { z } from 'zod';
import { InputError } from '../../core/errors.ts';
import { listTensors } from '../local/safetensors.ts';
import { Graph } from './onnx.ts';

export const EXPORT_REMEDY =
  'Name an ONNX export, such as local:Xenova/all-MiniLM-L6-v2, or make one with: optimum-cli export onnx --model MODEL FOLDER';

const bertSchema = z.object({
  model_type: z.literal('bert'),
  hidden_act: z.literal('gelu'),
  position_embedding_type: z.literal('absolute').optional(),
  hidden_size: z.int().positive(),
  num_hidden_layers: z.int().positive(),
  num_attention_heads: z.int().positive(),
  layer_norm_eps: z.number().default(1e-12),
});
type BertConfig = z.infer<typeof bertSchema>;

/** Reads a checkpoint's config.json, and refuses any model but a plain BERT. */
export function bertConfig(config: unknown, name: string): BertConfig {
  const parsed = bertSchema.safeParse(config);
  if (parsed.success) return parsed.data;
  throw new InputError(name, 'it has no model.onnx, and only BERT models are converted', EXPORT_REMEDY);
}

/** The encoder, for one text with no padding. Its output has a row for each token. */
function encoder(graph: Graph, config: BertConfig, weight: (name: string) => string): string {
  const { hidden_size: width, num_attention_heads: heads } = config;
  const affine = (part: string) => [weight(`${part}.weight`), weight(`${part}.bias`)];
  const dense = (x: string, part: string) => graph.apply('Gemm', [x, ...affine(part)], { transB: 1 });
  const reshape = (x: string, shape: number[]) =>
    graph.apply('Reshape', [x, graph.constant([shape.length], BigInt64Array.from(shape, BigInt))]);
  const transpose = (x: string, perm: number[]) => graph.apply('Transpose', [x], { perm });
  const normalisedSum = (terms: string[], part: string) =>
    graph.apply('LayerNormalization', [graph.apply('Sum', terms), ...affine(`${part}.LayerNorm`)], {
      epsilon: { float: config.layer_norm_eps },
    });
  const lookUp = (input: string, table: string) =>
    graph.apply('Gather', [
      weight(`embeddings.${table}_embeddings.weight`),
      reshape(graph.input(input), [-1]),
    ]);
  const scale = graph.constant([], Float32Array.of(Math.sqrt(heads / width)));

  function attention(x: string, part: string): string {
    const byHead = (role: string, order: number[]) =>
      transpose(reshape(dense(x, `${part}.${role}`), [-1, heads, width / heads]), order);
    const scores = graph.apply('MatMul', [byHead('query', [1, 0, 2]), byHead('key', [1, 2, 0])]);
    const shares = graph.apply('Softmax', [graph.apply('Mul', [scores, scale])]);
    const mixed = graph.apply('MatMul', [shares, byHead('value', [1, 0, 2])]);
    return reshape(transpose(mixed, [1, 0, 2]), [-1, width]);
  }

  let x = normalisedSum(
    [lookUp('input_ids', 'word'), lookUp('position_ids', 'position'), lookUp('token_type_ids', 'token_type')],
    'embeddings',
  );
  for (let number = 0; number < config.num_hidden_layers; number++) {
    const layer = `encoder.layer.${number}`;
    const attended = dense(attention(x, `${layer}.attention.self`), `${layer}.attention.output.dense`);
    x = normalisedSum([x, attended], `${layer}.attention.output`);
    const widened = graph.apply('Gelu', [dense(x, `${layer}.intermediate.dense`)]);
    x = normalisedSum([x, dense(widened, `${layer}.output.dense`)], `${layer}.output`);
  }
  return x;
}

/** An ONNX model made of a BERT checkpoint's safetensors file, which is all that a fine-tuned embedder has. */
export async function bertAsOnnx(path: string, config: BertConfig, name: string): Promise<Uint8Array> {
  const graph = new Graph();
  const constants = new Map<string, string>();
  for (const tensor of await listTensors(path, (each) => /(embeddings|encoder)\..*(weight|bias)$/.test(each)))
    constants.set(tensor.name.replace(/^bert\./, ''), graph.constant(tensor.shape, await tensor.read()));
  const output = encoder(graph, config, (wanted) => {
    const constant = constants.get(wanted);
    if (constant) return constant;
    throw new InputError(name, `its weights lack ${wanted}`, EXPORT_REMEDY);
  });
  return Buffer.concat(graph.file(output));
}
