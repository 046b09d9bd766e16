import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { EspalierError, InputError } from '../../core/errors.ts';
import { fileError } from '../../core/files.ts';
import { fingerprint } from '../../core/json.ts';
import { cached } from './cache.ts';
import { DESCRIPTION_FILES, describeCheckpoint } from './checkpoint.ts';
import { convertToGguf, isWeightsFile } from './convert.ts';
import { downloadFile, type HubFile, listFiles, parseRepository } from './hub.ts';
import type { Job } from './job.ts';

const PREFERRED_QUANTISATIONS = ['Q4_K_M', 'Q5_K_M', 'Q4_0', 'Q8_0'];
/** Small models lose much at 4 bits, so they get 8 when that file is no larger than this. */
const SMALL_MODEL_BYTES = 1e9;

export interface Weights {
  /** Changes when files on disk change under the same name. */
  revision?: string;
  /** The path of the GGUF file, after downloading and converting if need be. */
  obtain: (job: Job) => Promise<string>;
}

/** Reads a `local:` name, using no network. A path that exists wins over a repository of the same name. */
export function locateWeights(name: string): Weights {
  const location = name.replace(/^local:/, '');
  const { repo, variant: quantisation } = parseRepository(location);
  if (repo && !existsSync(location) && !/\.(gguf|safetensors)$/.test(location))
    return { obtain: (job) => fromHub(repo, quantisation?.toUpperCase(), job) };
  if (!existsSync(location))
    throw new InputError(
      name,
      'this is neither a file, a folder nor a Hugging Face name',
      'Write local:owner/repository or local:path/to/model.gguf.',
    );
  try {
    return statSync(location).isDirectory()
      ? fromFolder(resolve(location), name)
      : fromFile(resolve(location));
  } catch (error) {
    throw error instanceof EspalierError ? error : fileError(location, error);
  }
}

function fromFile(path: string): Weights {
  const magic = Buffer.alloc(4);
  const file = openSync(path, 'r');
  readSync(file, magic);
  closeSync(file);
  if (magic.toString() !== 'GGUF')
    throw new InputError(
      path,
      'this is not a GGUF file',
      'Name a .gguf file, or the folder of a checkpoint.',
    );
  return { revision: revisionOf([path]), obtain: async () => path };
}

function fromFolder(folder: string, name: string): Weights {
  const files = readdirSync(folder)
    .filter((path) => path.endsWith('.gguf') || isCheckpointFile(path))
    .map((path) => ({ path, size: statSync(join(folder, path)).size }));
  const gguf = chooseGguf(files, undefined, name);
  if (gguf) return fromFile(join(folder, gguf.path));
  describeCheckpoint(folder, name);
  const revision = revisionOf(files.map(({ path }) => join(folder, path)));
  const key = join('.converted', `${revision}.gguf`);
  return { revision, obtain: (job) => cached(key, (draft) => convertToGguf(folder, draft, job)) };
}

function revisionOf(paths: string[]): string {
  return fingerprint(paths.map((path) => [path, statSync(path).size, statSync(path).mtimeMs]));
}

function isCheckpointFile(name: string): boolean {
  return isWeightsFile(name) || DESCRIPTION_FILES.includes(name);
}

function fromHub(repo: string, quantisation: string | undefined, job: Job): Promise<string> {
  return cached(join(repo, `${quantisation ?? 'default'}.gguf`), async (draft) => {
    const files = await listFiles(repo, job);
    const gguf = chooseGguf(files, quantisation, job.name);
    if (gguf) return downloadFile(repo, gguf, draft, job);

    const folder = dirname(draft);
    const downloadAll = async (isWanted: (name: string) => boolean) => {
      for (const file of files.filter(({ path }) => isWanted(path)))
        await downloadFile(repo, file, join(folder, file.path), job);
    };
    await downloadAll((name) => DESCRIPTION_FILES.includes(name));
    // Refuses a model that cannot be converted before its weights are downloaded.
    describeCheckpoint(folder, job.name);
    await downloadAll(isWeightsFile);
    await convertToGguf(folder, draft, job);
  });
}

/** The GGUF file to run, or `undefined` when safetensors are to be converted instead. */
function chooseGguf(files: HubFile[], wanted: string | undefined, place: string): HubFile | undefined {
  const ggufs = files
    .filter(({ path }) => path.endsWith('.gguf') && !/mmproj|imatrix|-\d+-of-\d+\.gguf$/.test(path))
    .sort((a, b) => a.size - b.size);
  if (ggufs.length === 0) {
    if (!files.some(({ path }) => isWeightsFile(path)))
      throw new InputError(
        place,
        'it holds no single-file GGUF and no safetensors',
        'Use a GGUF repository.',
      );
    if (wanted === undefined || wanted === 'Q8_0') return undefined;
    throw new InputError(place, 'safetensors are converted to Q8_0 only', `Leave out ":${wanted}".`);
  }
  const find = (quantisation: string) =>
    ggufs.find(({ path }) => new RegExp(`(^|[-._])${quantisation}\\.gguf$`, 'i').test(path));
  if (wanted === undefined) {
    const precise = find('Q8_0');
    if (precise && precise.size <= SMALL_MODEL_BYTES) return precise;
    return PREFERRED_QUANTISATIONS.map(find).find(Boolean) ?? ggufs[0];
  }
  const chosen = find(wanted);
  if (chosen) return chosen;
  const names = ggufs.map(({ path }) => path).join(', ');
  throw new InputError(place, `it has no ${wanted} file`, `Name the quantisation of one of: ${names}.`);
}
