import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../src/core/errors.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { printProtocol } from '../../src/protocol/print.ts';
import { anyProtocol, RUNS } from './support.ts';

test('printing and then parsing gives the same tree', () => {
  fc.assert(
    fc.property(anyProtocol, (protocol) => {
      expect(parseProtocol(printProtocol(protocol))).toEqual(protocol);
    }),
    RUNS,
  );
});

test('mutated text is refused with a place, or else survives printing; no prototype changes', () => {
  const inserted = fc.constantFrom(
    ...'{}()"\'\\\n#@,;:=-',
    '',
    '"""',
    '{{',
    '__proto__',
    'constructor',
    '1e999',
    '{"toString":1}',
  );
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(6), inserted), { minLength: 3, maxLength: 5 });
  const before = Object.getOwnPropertyNames(Object.prototype);
  fc.assert(
    fc.property(anyProtocol, edits, (protocol, changes) => {
      const text = printProtocol(protocol);
      for (const [place, removed, added] of changes) {
        const at = place % text.length;
        let parsed: ReturnType<typeof parseProtocol>;
        try {
          parsed = parseProtocol(text.slice(0, at) + added + text.slice(at + removed));
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
          expect(error.place).toMatch(/^protocol, line \d+, column \d+$/);
          expect(error.remedy).not.toBe('');
          continue;
        }
        expect(parseProtocol(printProtocol(parsed))).toEqual(parsed);
      }
    }),
    RUNS,
  );
  expect(Object.getOwnPropertyNames(Object.prototype)).toEqual(before);
});

const MANY = 500_000;
const withSetting = (line) => `--- ACTIONS ---\na (action):\n  ${line}\n--- TREE ---\nroot = action a`;
const withTree = (root) => `--- ACTIONS ---\na (action):\n  task "x"\n--- TREE ---\nroot = ${root}`;

// At these sizes, quadratic work would outlast the test's time limit many times over.
test.each([
  ['a deep tree', withTree('sequence {'.repeat(MANY)), /deeper than 64/],
  ['a wide tree', withTree(`sequence { ${'action a '.repeat(MANY)} }`), /more than 10000 parts/],
  ['many assignments', withSetting(`on success: ${'@a = 1;'.repeat(MANY)}`), /more than 10000 parts/],
  ['many postconditions', `--- POSTCONDITIONS ---\n${'1\n'.repeat(MANY)}`, /more than 10000 parts/],
  ['deep JSON', `--- SYMBOLS ---\n@a : any = ${'['.repeat(MANY)}${']'.repeat(MANY)}`, /deeper than 64/],
  ['open quotes in JSON', `--- SYMBOLS ---\n@a : any = ${'\\"'.repeat(MANY)}`, /never ends/],
  ['open quotes in an expression', withSetting(`flag ${'\\"'.repeat(MANY)}`), /never ends/],
  ['a deep expression', withSetting(`flag ${'('.repeat(MANY)}`), /longer than 2000/],
  ['deep sections', withSetting(`task "${'{{#a}}'.repeat(99)}${'{{/a}}'.repeat(99)}"`), /deeper than 32/],
  ['a long template', withSetting(`task "${'x'.repeat(MANY)}"`), /longer than 200000/],
  ['spaces in a tag', withSetting(`task "{{a${' '.repeat(190_000)}b"`), /spaces in a row/],
  ['a long heading', '-'.repeat(MANY), /expected a heading/],
  ['a long word', withTree('x'.repeat(MANY)), /^.{1,400}$/],
  ['blank lines', '\n'.repeat(MANY), /there is no tree/],
  ['a huge file', ' '.repeat(50_000_001), /longer than 50000000/],
  [
    'nested loops',
    withTree(`${'loop(max: 1000000) {'.repeat(60)} action a ${'}'.repeat(60)}`),
    /more than 100000000 steps/,
  ],
  [
    'nested votes',
    withTree('vote(max: 1000) { vote(max: 1000) { action a } }'),
    /branches could run at once/,
  ],
])('refuses %s', (_, text, message) => {
  expect(() => parseProtocol(text)).toThrow(message);
});
