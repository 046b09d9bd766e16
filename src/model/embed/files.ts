import { existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { cached } from '../local/cache.ts';
import { downloadFile, listFiles, parseRepository } from '../local/hub.ts';
import type { Job } from '../local/job.ts';
import { bertConfig, EXPORT_REMEDY } from './bert.ts';

/** The files beside the weights that decide a text's vector. */
export const SETTINGS_FILES = [
  'tokenizer.json',
  'tokenizer_config.json',
  'config.json',
  'modules.json',
  'sentence_bert_config.json',
  '1_Pooling/config.json',
] as const;

/** The weights of a model that has no ONNX export. */
export const CHECKPOINT = 'model.safetensors';

export interface EmbedderFiles {
  folder: string;
  /** Paths within the folder: the model, and then any file that holds more of its weights. */
  weights: [string, ...string[]];
}

/** The 8-bit file comes first: it is twice as fast, and a quarter of the size. */
function weightsAmong(
  has: (path: string) => boolean,
  variant: string | undefined,
  name: string,
): EmbedderFiles['weights'] {
  const named = variant === 'fp32' ? 'model.onnx' : `model_${variant}.onnx`;
  const wanted = variant ? [named] : ['model_quantized.onnx', 'model.onnx'];
  const exports = wanted.flatMap((file) => [`onnx/${file}`, file]);
  const model = [...exports, ...(variant ? [] : [CHECKPOINT])].find(has);
  if (!model && variant) throw new InputError(name, `it has no ${named}`, `Leave out ":${variant}".`);
  if (!model || !has('tokenizer.json')) {
    throw new InputError(name, `it has no ${model ? 'tokenizer.json' : 'model.onnx'}`, EXPORT_REMEDY);
  }
  return [model, ...[`${model}_data`].filter(has)];
}

async function fromHub(repo: string, variant: string | undefined, job: Job): Promise<EmbedderFiles> {
  const home = join(repo, `embedder-${variant ?? 'default'}`);
  // The list is written last, so a download that has one is whole, and needs no network again.
  const list = await cached(join(home, 'weights.json'), async (draft) => {
    const files = await listFiles(repo, job, { recursive: true });
    const weights = weightsAmong((path) => files.some((file) => file.path === path), variant, job.name);
    const download = async (path: string) => {
      const file = files.find((each) => each.path === path);
      return file && cached(join(home, path), (target) => downloadFile(repo, file, target, job));
    };
    // Refuses a model that cannot be converted before its weights are downloaded.
    const config = weights[0] === CHECKPOINT && (await download('config.json'));
    if (config) bertConfig(parseJson(readFileSync(config, 'utf8')), job.name);
    for (const path of [...SETTINGS_FILES, ...weights]) await download(path);
    await writeFile(draft, JSON.stringify(weights));
  });
  return { folder: dirname(list), weights: JSON.parse(readFileSync(list, 'utf8')) };
}

/** A `local:` embedder's files, after downloading them if need be. A folder wins over a repository of its name. */
export async function obtainFiles(job: Job): Promise<EmbedderFiles> {
  const location = job.name.replace(/^local:/, '');
  if (existsSync(location)) {
    const folder = resolve(location);
    return { folder, weights: weightsAmong((path) => existsSync(join(folder, path)), undefined, job.name) };
  }
  const { repo, variant } = parseRepository(location);
  if (repo) return fromHub(repo, variant, job);
  throw new InputError(
    job.name,
    'this is neither a folder nor a Hugging Face name',
    'Write local:owner/repository or local:path/to/folder.',
  );
}
