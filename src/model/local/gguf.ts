/** The writing half of GGUF version 3: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md */

const ALIGNMENT = 32;
const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { F32: 0, Q8_0: 8 };
const BLOCK_VALUES = 32;
const BLOCK_BYTES = 34;

export type MetadataValue =
  string | boolean | { uint32: number } | { float32: number } | { strings: string[] } | { int32s: number[] };

export interface Tensor {
  name: string;
  /** Rows first, as in PyTorch. */
  shape: number[];
  read: () => Promise<Float32Array>;
}

/** The bytes of a GGUF file with its matrices in Q8_0. Only one tensor is in memory at a time. */
export async function* ggufChunks(
  metadata: Record<string, MetadataValue>,
  tensors: Tensor[],
): AsyncGenerator<Uint8Array> {
  const entries = Object.entries(metadata);
  const header = [Buffer.from('GGUF'), uint32(3), uint64(tensors.length), uint64(entries.length)];
  for (const [key, value] of entries) header.push(text(key), encodeValue(value));
  let offset = 0;
  for (const { name, shape } of tensors) {
    const type = typeOf(shape);
    const dimensions = shape.toReversed().map(uint64);
    header.push(text(name), uint32(shape.length), ...dimensions, uint32(TENSOR_TYPE[type]), uint64(offset));
    const count = shape.reduce((product, size) => product * size, 1);
    offset += aligned(type === 'Q8_0' ? (count / BLOCK_VALUES) * BLOCK_BYTES : count * 4);
  }
  yield padded(Buffer.concat(header));
  for (const { shape, read } of tensors) {
    const values = await read();
    const raw = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    yield padded(typeOf(shape) === 'Q8_0' ? quantize(values) : raw);
  }
}

function typeOf([, columns]: number[]): keyof typeof TENSOR_TYPE {
  return columns !== undefined && columns % BLOCK_VALUES === 0 ? 'Q8_0' : 'F32';
}

/** Q8_0: each block of 32 values becomes a half-precision scale and 32 signed bytes. */
function quantize(values: Float32Array): Uint8Array {
  const bytes = new Uint8Array((values.length / BLOCK_VALUES) * BLOCK_BYTES);
  for (let start = 0, at = 0; start < values.length; start += BLOCK_VALUES, at += BLOCK_BYTES) {
    let largest = 0;
    for (let index = 0; index < BLOCK_VALUES; index++) {
      const size = Math.abs(values[start + index] as number);
      if (size > largest) largest = size;
    }
    const scale = halfBits(largest / 127);
    bytes[at] = scale & 0xff;
    bytes[at + 1] = scale >> 8;
    const inverse = largest === 0 ? 0 : 127 / largest;
    for (let index = 0; index < BLOCK_VALUES; index++)
      bytes[at + 2 + index] = Math.floor((values[start + index] as number) * inverse + 0.5);
  }
  return bytes;
}

/** The IEEE half-precision bits nearest to a number that is not negative. */
function halfBits(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return Math.min(0x7bff, (exponent + 14) * 1024 + Math.round(value * 2 ** (10 - exponent)));
}

function encodeValue(value: MetadataValue): Buffer {
  if (typeof value === 'string') return Buffer.concat([uint32(VALUE_TYPE.string), text(value)]);
  if (typeof value === 'boolean') return Buffer.concat([uint32(VALUE_TYPE.bool), Buffer.of(Number(value))]);
  if ('uint32' in value) return Buffer.concat([uint32(VALUE_TYPE.uint32), uint32(value.uint32)]);
  if ('strings' in value) return array(VALUE_TYPE.string, value.strings.map(text));
  if ('int32s' in value) return array(VALUE_TYPE.int32, value.int32s.map(uint32));
  return Buffer.concat([uint32(VALUE_TYPE.float32), Buffer.from(Float32Array.of(value.float32).buffer)]);
}

function array(itemType: number, items: Buffer[]): Buffer {
  return Buffer.concat([uint32(VALUE_TYPE.array), uint32(itemType), uint64(items.length), ...items]);
}

function text(value: string): Buffer {
  return Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32LE(value >>> 0);
  return bytes;
}

function uint64(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

function aligned(length: number): number {
  return Math.ceil(length / ALIGNMENT) * ALIGNMENT;
}

function padded(bytes: Uint8Array): Uint8Array {
  return bytes.length % ALIGNMENT === 0 ? bytes : Buffer.concat([bytes], aligned(bytes.length));
}
