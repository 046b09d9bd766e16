/* Writes ONNX files, which are protocol buffers. The numbers below are those of the fields in onnx.proto. */

type Bytes = Uint8Array[];
export type Attributes = Record<string, number | number[] | { float: number }>;

const ELEMENT = { float: 1, int64: 7 };
const ATTRIBUTE = { float: 1, int: 2, ints: 7 };
const FORMAT_VERSION = 9;
/** The first that has Gelu. */
const OPERATORS_VERSION = 20;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView) =>
  new Uint8Array(buffer, byteOffset, byteLength);
const whole = (field: number, value: number): Bytes => [
  Uint8Array.of(...varint(field * 8), ...varint(value)),
];
const float = (field: number, value: number): Bytes => [
  Uint8Array.of(field * 8 + 5),
  bytesOf(Float32Array.of(value)),
];

function nested(field: number, ...parts: Bytes[]): Bytes {
  const body = parts.flat();
  const length = body.reduce((total, part) => total + part.length, 0);
  return [Uint8Array.of(...varint(field * 8 + 2), ...varint(length)), ...body];
}

const text = (field: number, value: string): Bytes => nested(field, [Buffer.from(value)]);

function attribute([name, value]: [string, Attributes[string]]): Bytes {
  if (typeof value === 'number') return nested(5, text(1, name), whole(3, value), whole(20, ATTRIBUTE.int));
  if (!Array.isArray(value))
    return nested(5, text(1, name), float(2, value.float), whole(20, ATTRIBUTE.float));
  return nested(5, text(1, name), ...value.map((each) => whole(8, each)), whole(20, ATTRIBUTE.ints));
}

const declared = (field: number, name: string, element: number): Bytes =>
  nested(field, text(1, name), nested(2, nested(1, whole(1, element))));

/** A computation under construction. Each method returns the name of the value that it adds. */
export class Graph {
  readonly #parts: Bytes[] = [];

  #nextName(): string {
    return `v${this.#parts.length}`;
  }

  /** An input of whole numbers. */
  input(name: string): string {
    this.#parts.push(declared(11, name, ELEMENT.int64));
    return name;
  }

  constant(shape: readonly number[], values: Float32Array | BigInt64Array): string {
    const name = this.#nextName();
    const element = values instanceof Float32Array ? ELEMENT.float : ELEMENT.int64;
    const sides = shape.map((side) => whole(1, side));
    this.#parts.push(nested(5, ...sides, whole(2, element), text(8, name), nested(9, [bytesOf(values)])));
    return name;
  }

  apply(operator: string, inputs: readonly string[], attributes: Attributes = {}): string {
    const name = this.#nextName();
    const named = inputs.map((input) => text(1, input));
    const settings = Object.entries(attributes).map(attribute);
    this.#parts.push(nested(1, ...named, text(2, name), text(4, operator), ...settings));
    return name;
  }

  /** The file of a model that computes `output`. */
  file(output: string): Bytes {
    const graph = nested(7, ...this.#parts, text(2, 'model'), declared(12, output, ELEMENT.float));
    return [whole(1, FORMAT_VERSION), graph, nested(8, whole(2, OPERATORS_VERSION))].flat();
  }
}
