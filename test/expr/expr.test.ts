import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { own } from '../../src/core/json.ts';
import { compileExpression, SyntaxProblem } from '../../src/expr/expression.ts';
import { compileTemplate } from '../../src/expr/template.ts';

const runs = { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const scopeOf = (values) => (name) => own(values, name);
const evaluate = (source, values = {}) => compileExpression(source).evaluate(scopeOf(values));
const render = (source, values = {}) => compileTemplate(source).render(scopeOf(values));
const values = fc.record({
  a: fc.jsonValue(),
  b: fc.oneof(fc.jsonValue(), fc.constant({ toString: 1, valueOf: 1 })),
});
const soup = (pieces) =>
  fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 2 }))).map((parts) => parts.join(''));

function compiledOrRefused(compile, source) {
  try {
    return compile(source);
  } catch (error) {
    expect(error).toBeInstanceOf(SyntaxProblem);
    return undefined;
  }
}

describe('expressions', () => {
  const { expression } = fc.letrec((tie) => {
    const inner = tie('expression');
    const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
    const text = fc.constantFrom;
    return {
      expression: fc.oneof(
        { maxDepth: 4 },
        text('a', 'b', '1', '"x"', 'null', '"constructor"', '"__proto__"'),
        joined(
          text('('),
          inner,
          text(...'+ - * / % ** < >= == != === && || ??'.split(' ')),
          inner,
          text(')'),
        ),
        joined(
          text('(!', '(typeof ', 'len(', 'String(', 'Number(', 'Math.max(', 'Object.keys('),
          inner,
          text(')'),
        ),
        joined(
          text('('),
          inner,
          text(')'),
          text('.constructor', '.__proto__', '.length', '.toString', '.trim()'),
        ),
        joined(text('('), inner, text(').includes(', ').slice(', ').split('), inner, text(')')),
        joined(
          text('('),
          inner,
          text(').map(b => ', ').some((a, b) => ', ').filter(a => '),
          inner,
          text(')'),
        ),
        joined(text('a[', 'b[', '[', '"x"['), inner, text(']')),
      ),
    };
  });

  test.each([
    ['1 + 2 * 3', 7],
    ['n == 5 && n !== 5', true],
    ['n < "10"', true],
    ['list === [1, 2] ? list.includes(2) : 0', true],
    ['missing.deep ?? len(list)', 2],
    ['list.constructor', undefined],
    ['null <= 5 || "" < 5 || abs(" " - 0) < 1 || "unsure" > n', false],
    ['"2024-01-02" < "2024-02-01"', true],
    ['null + 1', 1],
    ['null - 1', Number.NaN],
    ['(null ?? 0) - 1', -1],
    ['"text".includes(missing) || "text".startsWith(null)', false],
    ['list.every(x => x > 0) && !list.every(x => x > 1)', true],
    ['list.some(x => x == n - 3) && !list.some(x => x > 2)', true],
    ['String(list.filter(n => n > 1).map((x, i) => x > n ? 0 : x * n + i))', '[10]'],
    ['String(list.map(x => list.map(y => x * y)))', '[[1,2],[2,4]]'],
    ['list.every(x => [[5]].every(x => x[0] == 5) && x < 3)', true],
    ['n.every(x => true)', undefined],
    ['[2, 3].map(x => x ** 2) == [4, 9]', true],
  ])('%s', (source, result) => expect(evaluate(source, { n: '5', list: [1, 2] })).toBe(result));

  test("do not count a function's parameters among the names that they read", () => {
    expect(compileExpression('a.b.some(x => x.y > c) && x').reads).toEqual([['a', 'b'], ['c'], ['x']]);
  });

  test.each([
    ['nested loops', '!a.some(x => a.some(y => a.some(z => false)))'],
    ['text that doubles', `!["ab"]${'.map(x => x + x)'.repeat(40)}.length`],
    ['lists that double', `!String([1]${'.map(x => [x, x])'.repeat(40)})`],
    ['a long text read for each entry', '!a.some(x => b.includes("!"))'],
  ])('have no value past the limit of steps: %s', (_, source) => {
    const given = { a: Array(1000).fill(0), b: 'b'.repeat(100_000) };
    expect(evaluate(source, given)).toBeUndefined();
  });

  test('count their steps afresh each time', () => {
    const compiled = compileExpression('[1].every(x => a.length < len(a) + x)');
    const scope = scopeOf({ a: 'a'.repeat(6_000_000) });
    expect([compiled.evaluate(scope), compiled.evaluate(scope)]).toEqual([true, true]);
  });

  test.each([
    ['output.reduce((a, b) => a + b)', /`function` rule/],
    ['output.every(x => { return x })', /output.every\(x => x > 0\)/],
    ['output.every(Boolean)', /list.every\(x =>/],
    ['output.map((a, b, c) => a)', /\(x, index\)/],
    ['output.every(x => parseInt(x))', /Number/],
    ['output.every(x => x = 1)', /==/],
    ['output.evry(x => x)', /every/],
    ['(output) => output.n > 1', /condition alone/],
    ['a => 5', />=/],
    ['return a > 1', /condition alone/],
    ['/^a/.test(output)', /`regex` rule/],
    ['"x => y" in output', /includes/],
    ['a and b', /&&/],
    ['lenght(a) && x.function', /Use one of.* len,/],
    ['lenght(a) && parseInt(b)', /Use one of.* len,/],
    ['1 < x.function < 5', /1 < a && a < 5/],
    ['JSON.parse(a)', /already parsed/],
    ['a & b', /&&/],
    ['a = 1', /==/],
    ['a == {b: 1}', /each field/],
    ['{{a}} > 1', /without/],
    ['parseInt(a)', /Number/],
    ['a == “b”', /straight quotes/],
    ['1 < a < 5', /1 < a && a < 5/],
    ['a[-1]', /len\(a\) - 1/],
  ])('%s is told what to write', (source, remedy) => {
    expect(() => compileExpression(source)).toThrow(
      expect.objectContaining({ remedy: expect.stringMatching(remedy) }),
    );
  });

  /** The one form that the generator can write and the language refuses. */
  function chainsComparisons(source) {
    try {
      compileExpression(source);
      return false;
    } catch (error) {
      return error.message === 'comparisons cannot be chained';
    }
  }

  test('never throw, reach a prototype, or read a name that they do not declare', () => {
    fc.assert(
      fc.property(expression, values, (source, given) => {
        fc.pre(!chainsComparisons(source));
        const compiled = compileExpression(source);
        const result = compiled.evaluate((name) => {
          expect(compiled.reads.map(([first]) => first)).toContain(name);
          return own(given, name);
        });
        expect(typeof result).not.toBe('function');
        expect([Object.prototype, Array.prototype, String.prototype]).not.toContain(result);
      }),
      runs,
    );
  });

  test('any text compiles or is a syntax problem', () => {
    const source = soup([
      'a',
      '.',
      '(',
      ')',
      '[',
      ']',
      '?',
      ':',
      '"',
      ',',
      '?.',
      'this',
      '=',
      '1',
      ' ',
      '!',
      '=>',
      '.map(',
    ]);
    fc.assert(
      fc.property(source, values, (text, given) => {
        expect(typeof compiledOrRefused(compileExpression, text)?.evaluate(scopeOf(given))).not.toBe(
          'function',
        );
      }),
      runs,
    );
  });

  test.each([
    ['brackets', `${'['.repeat(900)}${']'.repeat(900)}`],
    ['negations', `${'!'.repeat(1900)}a`],
    ['parentheses', '('.repeat(100_000)],
    ['a call of a constructor', 'a.constructor("x")()'],
    ['an assignment', 'a = 1'],
  ])('refuses %s', (_, source) => expect(() => compileExpression(source)).toThrow(SyntaxProblem));
});

describe('templates', () => {
  test('fill in text unescaped, and never expand it again', () => {
    fc.assert(
      fc.property(soup(['{{b}}', '<', '&', '$&']), (a) => {
        expect(render('[{{a}}]', { a, b: 'leak' })).toBe(`[${a}]`);
      }),
      runs,
    );
  });

  test('repeat sections, and write other values as JSON', () => {
    expect(render('{{#a}}{{n}}{{b}};{{/a}}{{^c}}none{{/c}}', { a: [{ n: 0 }, { n: [1] }], b: '!' })).toBe(
      '0!;[1]!;none',
    );
  });

  test('reach no prototype', () => {
    expect(render('{{constructor}}{{a.__proto__}}{{#a}}{{toString}}{{/a}}', { a: {} })).toBe('');
  });

  test('any text compiles or is a syntax problem', () => {
    const source = soup([
      '{{',
      '}}',
      '{{a}}',
      '{{#a}}',
      '{{/a}}',
      '{{^b}}',
      '{{/b}}',
      '{{.}}',
      '{{>a}}',
      '{{=',
      '=}}',
      '{{{',
    ]);
    fc.assert(
      fc.property(source, values, (text, given) => {
        expect(compiledOrRefused(compileTemplate, text)?.render(scopeOf(given)) ?? '').not.toContain(
          'native code',
        );
      }),
      runs,
    );
  });

  test('refuse deep nesting', () => {
    expect(() => compileTemplate('{{#a}}'.repeat(5000) + '{{/a}}'.repeat(5000))).toThrow('nest deeper');
  });
});
