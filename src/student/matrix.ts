import { type Assembled, assemble, type Code, countUp, f32x4, i32, local } from './wasm.ts';

const FLOAT_BYTES = 4;
const LANES = 4;
const VECTOR_BYTES = LANES * FLOAT_BYTES;
/** How many vectors stay in registers through a loop. x86 has 16 in all. */
const HELD_VECTORS = 10;

/** The kernels' locals. */
const [INPUT_BYTES, ENTRY, ROW, FACTOR, FIRST_HELD] = [0, 1, 2, 3, 4];

/** Byte addresses, after the cells, which start at 0. */
interface Layout {
  rowBytes: number;
  line: number;
  indices: number;
  factors: number;
}

/** Both kernels, unrolled for one width. Each passes over the input once for each band of columns. */
function kernels({ rowBytes, line, indices, factors }: Layout): Record<'multiply' | 'addOuter', Code> {
  const [origin, entry, row] = [i32.constant(0), local.get(ENTRY), local.get(ROW)];
  const scaled = (vector: Code) => f32x4.multiply(vector, local.get(FACTOR));
  const forEachEntry = (body: Code) =>
    countUp(ENTRY, local.get(INPUT_BYTES), FLOAT_BYTES, [
      local.set(ROW, i32.multiply(i32.load(entry, indices), i32.constant(rowBytes))),
      local.set(FACTOR, f32x4.loadSplat(entry, factors)),
      body,
    ]);
  const [multiply, addOuter]: [Code[], Code[]] = [[], []];
  for (let start = 0; start < rowBytes; start += HELD_VECTORS * VECTOR_BYTES) {
    const length = Math.min(HELD_VECTORS, (rowBytes - start) / VECTOR_BYTES);
    const band = (code: (held: number, offset: number) => Code) =>
      Array.from({ length }, (_, index) => code(FIRST_HELD + index, start + index * VECTOR_BYTES));
    const loadLine = band((held, offset) => local.set(held, f32x4.load(origin, line + offset)));
    const storeLine = band((held, offset) => f32x4.store(origin, line + offset, local.get(held)));
    const addRowToLine = band((held, offset) =>
      local.set(held, f32x4.add(local.get(held), scaled(f32x4.load(row, offset)))),
    );
    const addLineToRow = band((held, offset) =>
      f32x4.store(row, offset, f32x4.add(f32x4.load(row, offset), scaled(local.get(held)))),
    );
    multiply.push(loadLine, forEachEntry(addRowToLine), storeLine);
    addOuter.push(loadLine, forEachEntry(addLineToRow));
  }
  return { multiply, addOuter };
}

/**
 * A matrix of floats and one input vector, whose products run on vector instructions. The input is sparse:
 * its entry `i` is `factors[i]` at row `indices[i]`. At first the indices count up, which suits a dense input.
 */
export class Matrix {
  readonly rows: number;
  readonly columns: number;
  readonly indices: Int32Array;
  readonly factors: Float32Array;
  /** How many of the input's entries are in use. */
  entries = 0;
  private readonly cells: Float32Array;
  private readonly line: Float32Array;
  private readonly stride: number;
  private readonly run: Assembled<'multiply' | 'addOuter'>['functions'];

  constructor(rows: number, columns: number, mostEntries = rows) {
    this.rows = rows;
    this.columns = columns;
    this.stride = Math.ceil(columns / LANES) * LANES;
    const rowBytes = this.stride * FLOAT_BYTES;
    const line = rows * rowBytes;
    const indices = line + rowBytes;
    const factors = indices + mostEntries * FLOAT_BYTES;
    const { memory, functions } = assemble({
      memoryBytes: factors + mostEntries * FLOAT_BYTES,
      locals: { integers: FACTOR - ENTRY, vectors: 1 + HELD_VECTORS },
      functions: kernels({ rowBytes, line, indices, factors }),
    });
    this.run = functions;
    this.cells = new Float32Array(memory, 0, rows * this.stride);
    this.line = new Float32Array(memory, line, columns);
    this.indices = new Int32Array(memory, indices, mostEntries);
    this.indices.set([...this.indices.keys()]);
    this.factors = new Float32Array(memory, factors, mostEntries);
  }

  /** A view, which may be written to. */
  row(index: number): Float32Array {
    return this.cells.subarray(index * this.stride, index * this.stride + this.columns);
  }

  /** The input times the matrix. The result is good until the next product. */
  multiply(): Float32Array {
    this.line.fill(0);
    this.run.multiply(this.entries * FLOAT_BYTES);
    return this.line;
  }

  /** Adds the outer product of the input and `line`. */
  addOuter(line: Float32Array): void {
    this.line.set(line);
    this.run.addOuter(this.entries * FLOAT_BYTES);
  }
}
