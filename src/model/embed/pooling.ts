import { InputError } from '../../core/errors.ts';
import { isRecord, own } from '../../core/json.ts';

/** Makes one vector of a text's token vectors, which lie end to end. Its length does not matter. */
type Pooling = (tokens: Float32Array, width: number) => Float32Array;

const folding =
  (combine: (a: number, b: number) => number): Pooling =>
  (tokens, width) => {
    const pooled = tokens.slice(0, width);
    for (let at = width; at < tokens.length; at++)
      pooled[at % width] = combine(pooled[at % width] ?? 0, tokens[at] ?? 0);
    return pooled;
  };

const sum = folding((a, b) => a + b);

const POOLINGS = new Map<unknown, Pooling>([
  ['mean', sum],
  ['mean_sqrt_len', sum],
  ['max', folding(Math.max)],
  ['cls', (tokens, width) => tokens.slice(0, width)],
  ['lasttoken', (tokens, width) => tokens.slice(-width)],
]);

/** Sentence Transformers writes either `pooling_mode: "cls"` or `pooling_mode_cls_token: true`. */
function statedModes(config: unknown): string[] {
  const flagged = Object.entries(isRecord(config) ? config : {})
    .filter(([key, value]) => key.startsWith('pooling_mode_') && value === true)
    .map(([key]) => key.slice('pooling_mode_'.length));
  return [own(config, 'pooling_mode') ?? flagged].flat().map((mode) => String(mode).replace(/_tokens?$/, ''));
}

/** The pooling that a model states, or else the mean. A model that needs more than pooling is refused. */
export function poolingOf(config: unknown, modules: unknown, name: string): Pooling {
  const mode = statedModes(config).join(' and ') || 'mean';
  const pooling = POOLINGS.get(mode);
  const layer = (Array.isArray(modules) ? modules : [])
    .map((module) => String(own(module, 'type')))
    .find((type) => !/\.(Transformer|Pooling|Normalize)$/.test(type));
  if (pooling && !layer) return pooling;
  throw new InputError(
    name,
    layer ? `it needs a layer that its weights file lacks (${layer})` : `it pools by ${mode}`,
    'Use another model, or an ONNX export that has a `sentence_embedding` output.',
  );
}
