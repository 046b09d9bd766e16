import { open, stat } from 'node:fs/promises';
import { z } from 'zod';
import { InputError } from '../../core/errors.ts';
import type { Tensor } from './gguf.ts';

const BYTES_PER_VALUE = { F32: 4, F16: 2, BF16: 2 };
const LARGEST_HEADER = 100_000_000;

const entrySchema = z.object({
  dtype: z.enum(['F32', 'F16', 'BF16']),
  shape: z.array(z.int().positive()),
  data_offsets: z.tuple([z.int().nonnegative(), z.int()]),
});

/** Lists the tensors of a safetensors file. Their values stay on disk until they are read. */
export async function listTensors(path: string, isWanted = (_name: string) => true): Promise<Tensor[]> {
  const { size } = await stat(path);
  const damaged = (problem: string) =>
    new InputError(path, problem, 'Download it again, or use a GGUF build of this model.');
  const headerLength = Number(Buffer.from(await readBytes(path, 0, 8)).readBigUInt64LE());
  const dataStart = 8 + headerLength;
  const header = dataStart <= Math.min(size, LARGEST_HEADER) && parse(await readBytes(path, 8, headerLength));
  if (!header) throw damaged('this is not a safetensors file');

  const entries = Object.entries(header).filter(([name]) => name !== '__metadata__' && isWanted(name));
  return entries.map(([name, entry]) => {
    const parsed = entrySchema.safeParse(entry);
    if (!parsed.success) throw damaged(`tensor ${name} is not in F32, F16 or BF16`);
    const { dtype, shape, data_offsets: offsets } = parsed.data;
    const length = shape.reduce((product, side) => product * side, BYTES_PER_VALUE[dtype]);
    if (offsets[1] - offsets[0] !== length || dataStart + offsets[1] > size)
      throw damaged(`tensor ${name} is cut short`);
    const read = async () => toFloats(dtype, await readBytes(path, dataStart + offsets[0], length));
    return { name, shape, read };
  });
}

function parse(header: ArrayBuffer): Record<string, unknown> | undefined {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(new TextDecoder().decode(header)));
  } catch {
    return undefined;
  }
}

async function readBytes(path: string, position: number, length: number): Promise<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  const file = await open(path);
  try {
    await file.read(bytes, 0, length, position);
  } finally {
    await file.close();
  }
  return bytes.buffer;
}

function toFloats(dtype: keyof typeof BYTES_PER_VALUE, bytes: ArrayBuffer): Float32Array {
  if (dtype === 'F32') return new Float32Array(bytes);
  const halves = new Uint16Array(bytes);
  const floats = new Float32Array(halves.length);
  const bits = new Uint32Array(floats.buffer);
  for (let index = 0; index < halves.length; index++) {
    const half = halves[index] as number;
    if (dtype === 'BF16') bits[index] = half << 16;
    else floats[index] = fromHalf(half);
  }
  return floats;
}

function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  const size = exponent === 0 ? fraction * 2 ** -24 : (fraction + 1024) * 2 ** (exponent - 25);
  return bits & 0x8000 ? -size : size;
}
