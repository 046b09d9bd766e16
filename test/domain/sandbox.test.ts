import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { runCodeTests } from '../../src/sandbox/index.ts';
import { built } from '../support/cli.ts';

const PATIENT = 30_000;
const run = (job) => runCodeTests({ timeoutMs: PATIENT, ...job });
const tests = [{ input: [1, 2], expected: 3 }];
const returning = (expression, expected) =>
  run({ code: `() => (${expression})`, tests: [{ input: [], expected }] });

test.each([
  '(a, b) => a + b;',
  'function (a, b) { return a + b }',
  'async (a, b) => a + b',
  'const id = (x) => x\nfunction add(a, b) { const escape = id(a); return escape + b }\nconsole.log(add(1, 1))',
  'export function add(a, b) { return id(a) + b }\nfunction id(x) { return x }',
  'export default function add(a, b) { return id(a) + b }\nfunction id(x) { return x }',
  'export default (a, b) => a + b',
  'const add = (a, b) => a + b, other = 1\nexport { add }',
  'function add(a, b) { return a + b }\nfunction other() {}\nmodule.exports = { add }',
])('finds the function in %j', (code) => {
  expect(run({ code, tests })).toEqual({ passed: true });
});

test('calls the entry, and says when it is missing', () => {
  const code = 'const add = (a, b) => a + b\nconst other = () => 0';
  expect(run({ code, entry: 'add', tests }).passed).toBe(true);
  expect(run({ code, entry: 'sum', tests }).message).toMatch(/no function named sum/);
});

test('compares by content, and passes anything but an array as one argument', () => {
  const input = { a: [1, 'é\u0000😀'], b: null };
  expect(run({ code: '({ a, b }) => ({ b, a })', tests: [{ input, expected: input }] }).passed).toBe(true);
  expect(run({ code: '(a, b) => a - b', entry: 'add', tests })).toEqual({
    passed: false,
    code: 'TEST_FAILED',
    message: 'add(1,2) returned -1, but 3 was expected',
  });
});

test.each([
  ['undefined', null],
  ['NaN', null],
  ['[undefined]', [null]],
  ['new Set([1])', {}],
  ['new Error("x")', {}],
  ['[1].values()', {}],
  ['"1"', 1],
])('%s is not %j', (expression, expected) => {
  expect(returning(expression, expected).code).toBe('TEST_FAILED');
});

test('a script fails by a false assertion or a throw', () => {
  const code = 'function double(x) { console.assert(false); return x * 2 }';
  expect(run({ code, script: 'console.assert(double(1) === 2)' }).passed).toBe(true);
  expect(run({ code, script: 'console.assert(true)\nconsole.assert(double(2) === 5)' })).toEqual({
    passed: false,
    code: 'TEST_FAILED',
    message: 'An assertion is false: console.assert(double(2) === 5)',
  });
  expect(run({ code, script: 'throw new Error("odd")' }).code).toBe('TEST_FAILED');
  expect(run({ code: 'const f = () => null.x', script: 'f()' }).code).toBe('TEST_ERROR');
});

test.each([
  'console.assert = () => {}',
  'globalThis.console = { assert() {} }',
  'const console = { assert() {} }',
  'JSON.stringify = () => ""',
  'Object.prototype.toJSON = () => 1',
  'Object.defineProperty(Error.prototype, "stack", { get() { return "code.js:1" } })',
])('wrong code cannot pass by %s', (trick) => {
  const script = 'console.assert(JSON.stringify(f()) === JSON.stringify([1]))';
  expect(run({ code: `${trick}\nfunction f() { return [0] }`, script }).passed).toBe(false);
});

test.each([
  'async function check() { if (await f() !== 1) throw new Error("bad") }\ncheck()\nconsole.log("done")',
  'console.assert(true); f().then((x) => console.assert(x === 1))',
  '(async () => { console.assert(await f() === 1) })()',
])('the asynchronous script %j is awaited', (script) => {
  const passes = (body) => run({ code: `async function f() { ${body} }`, script }).passed;
  expect(['return 1', 'return 0', 'throw 1', 'await new Promise(() => {})'].filter(passes)).toEqual([
    'return 1',
  ]);
});

test('a script that reaches no assertion fails, unless it asserts only to fail', () => {
  const code = 'function each() {}';
  expect(run({ code, script: 'each((x) => console.assert(x === 1))' }).message).toMatch(/None of/);
  expect(run({ code, script: 'if (each()) console.assert(false)' }).passed).toBe(true);
});

test.each(['false', '0', 'null', '!1'])('console.assert(%s) may go unreached', (constant) => {
  const script = `try { f(-1); console.assert(${constant}, "should throw"); } catch (e) {}`;
  expect(run({ code: 'function f() { throw new Error("no") }', script }).passed).toBe(true);
  expect(run({ code: 'function f() {}', script }).passed).toBe(false);
  const unreached = `f((x) => console.assert(${constant} === x))`;
  expect(run({ code: 'function f() {}', script: unreached }).passed).toBe(false);
});

test('wrong code cannot pass by running the script from its own frames', () => {
  const code = 'function each(check) { check(0) }';
  expect(run({ code, script: 'each((x) => { console.assert(x === 1) })' }).code).toBe('TEST_FAILED');
});

test.each([
  ['1 +', /SyntaxError/],
  ['process.env', /'process' is not defined/],
  ['require("node:fs")', /'require' is not defined/],
  ['(function f() { return f() + 1 })()', /stack overflow/],
  ['new Uint8Array(2e9).length', /out of memory/],
  ['"x".repeat(2e6)', /larger than 1 MB/],
  ['new Promise(() => {})', /never settles/],
])('%s is an error', (expression, message) => {
  const result = returning(expression, 0);
  expect(result.code).toBe('TEST_ERROR');
  expect(result.message).toMatch(message);
});

test.each(['for (;;);', 'const big = Array(1e6).fill(0); for (;;) big.fill(1)'])('%s is stopped', (loop) => {
  const result = run({ code: `() => { ${loop} }`, tests, timeoutMs: 50 });
  expect(result.code).toBe('TEST_ERROR');
  expect(result.message).toMatch(/within 50 ms/);
  expect(returning('1', 1).passed).toBe(true);
});

test('honest recursion has room', () => {
  expect(returning('(function f(n) { return n ? f(n - 1) + 1 : 0 })(10000)', 10_000)).toEqual({
    passed: true,
  });
});

test('jobs share no state, and random numbers repeat', () => {
  expect(returning('globalThis.left = 1', 1).passed).toBe(true);
  expect(returning('typeof left', 'undefined').passed).toBe(true);
  expect(returning('Math.random()', 2)).toEqual(returning('Math.random()', 2));
});

test('the build runs it and exits, or throws VerifierError if it cannot start', async () => {
  const script = `const { runCodeTests } = await import('${pathToFileURL(built('sandbox/index.js'))}');
    try { console.log(runCodeTests({ code: '(a, b) => a + b', tests: ${JSON.stringify(tests)}, timeoutMs: ${PATIENT} }).passed) }
    catch (error) { console.log(error.name) }`;
  const node = (...flags) => execa(process.execPath, [...flags, '--input-type=module', '-e', script]);
  expect((await node()).stdout).toBe('true');
  expect((await node('--jitless')).stdout).toBe('VerifierError');
});
