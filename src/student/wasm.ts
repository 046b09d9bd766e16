// As much of WebAssembly's binary format as the kernels need. An instruction takes its operands as
// arguments, so that code reads as expressions and not as a stack machine.

/** Node has this global, but TypeScript declares it only for browsers. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Record<string, unknown> };
};

export type Code = number | Code[];

const PAGE_BYTES = 65_536;
const TYPE = { i32: 0x7f, v128: 0x7b, function: 0x60, none: 0x40 };
const SECTION = { types: 1, functions: 3, memory: 5, exports: 7, code: 10 };
const EXPORT = { function: 0, memory: 2 };
const HEADER = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const [BLOCK, LOOP, END, BRANCH, BRANCH_IF, SIMD] = [0x02, 0x03, 0x0b, 0x0c, 0x0d, 0xfd];

/** LEB128 of a number that is not negative. The last byte's sign bit stays clear, so it serves as signed too. */
const integer = (value: number): Code =>
  value < 0x40 ? value : [(value & 0x7f) | 0x80, integer(value >>> 7)];
const bytesOf = (code: Code): number[] => (typeof code === 'number' ? [code] : code.flatMap(bytesOf));
const list = (items: Code[]): Code => [integer(items.length), items];
const sized = (code: Code): Code => list(bytesOf(code));
const place = (offset: number): Code => [/* log2 of the alignment */ 2, integer(offset)];

export const local = {
  get: (index: number): Code => [0x20, integer(index)],
  set: (index: number, value: Code): Code => [value, 0x21, integer(index)],
};

export const i32 = {
  constant: (value: number): Code => [0x41, integer(value)],
  load: (address: Code, offset: number): Code => [address, 0x28, place(offset)],
  atLeast: (a: Code, b: Code): Code => [a, b, 0x4f],
  add: (a: Code, b: Code): Code => [a, b, 0x6a],
  multiply: (a: Code, b: Code): Code => [a, b, 0x6c],
};

/** Four 32-bit floats at once. Each operation is exactly rounded, so every processor gives the same bits. */
export const f32x4 = {
  load: (address: Code, offset: number): Code => [address, SIMD, 0x00, place(offset)],
  /** One float, in all four lanes. */
  loadSplat: (address: Code, offset: number): Code => [address, SIMD, 0x09, place(offset)],
  store: (address: Code, offset: number, value: Code): Code => [address, value, SIMD, 0x0b, place(offset)],
  add: (a: Code, b: Code): Code => [a, b, SIMD, integer(0xe4)],
  multiply: (a: Code, b: Code): Code => [a, b, SIMD, integer(0xe6)],
};

/** `for (counter = 0; counter < end; counter += step) body` */
export function countUp(counter: number, end: Code, step: number, body: Code): Code {
  const leaveIfDone = [i32.atLeast(local.get(counter), end), BRANCH_IF, 1];
  const advance = local.set(counter, i32.add(local.get(counter), i32.constant(step)));
  const loop = [LOOP, TYPE.none, leaveIfDone, body, advance, BRANCH, 0, END];
  return [local.set(counter, i32.constant(0)), BLOCK, TYPE.none, loop, END];
}

export interface Program<Name extends string> {
  memoryBytes: number;
  /** Local 0 is a function's one argument, an integer. These many integers follow, and then the vectors. */
  locals: { integers: number; vectors: number };
  functions: Record<Name, Code>;
}

export interface Assembled<Name extends string> {
  memory: ArrayBuffer;
  functions: Record<Name, (argument: number) => void>;
}

export function assemble<Name extends string>(program: Program<Name>): Assembled<Name> {
  const functions = Object.entries<Code>(program.functions);
  const section = (id: number, items: Code[]): Code => [id, sized(list(items))];
  const exported = (name: string, kind: number, index: number) => [list([...Buffer.from(name)]), kind, index];
  const locals = list([
    [integer(program.locals.integers), TYPE.i32],
    [integer(program.locals.vectors), TYPE.v128],
  ]);
  const signatures = functions.map(() => 0);
  const names = functions.map(([name], index) => exported(name, EXPORT.function, index));
  const bodies = functions.map(([, body]) => sized([locals, body, END]));
  const bytes = bytesOf([
    HEADER,
    section(SECTION.types, [[TYPE.function, list([TYPE.i32]), list([])]]),
    section(SECTION.functions, signatures),
    section(SECTION.memory, [[/* no maximum */ 0, integer(Math.ceil(program.memoryBytes / PAGE_BYTES))]]),
    section(SECTION.exports, [...names, exported('memory', EXPORT.memory, 0)]),
    section(SECTION.code, bodies),
  ]);
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(bytes)));
  return {
    memory: (exports.memory as { buffer: ArrayBuffer }).buffer,
    functions: exports as Assembled<Name>['functions'],
  };
}
