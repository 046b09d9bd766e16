import { describe, expect, test } from 'vitest';
import { VerifierError } from '../../src/core/errors.ts';
import { defineDomain } from '../../src/domain/define.ts';
import { createDomainFromSpec, createVerifierCompiler } from '../../src/entry/nursery.ts';

const domainOf = (rules, more = {}, jsEscapeHatch = {}) =>
  defineDomain({ verifier: { rules }, ...more }, { jsEscapeHatch });
const instance = { task: 'double', limit: '5', key: '3.14' };
const doubles = [{ input: [2], expected: 4 }];

test.each([
  [{ type: 'json_parse' }, '{}', '{', 'INVALID_JSON', true],
  [{ type: 'is_object' }, '{"a":1}', '[]', 'NOT_OBJECT', true],
  [{ type: 'is_array' }, '[]', '{}', 'NOT_ARRAY', true],
  [{ type: 'is_string', field: 'a' }, '{"a":""}', '{"a":1}', 'NOT_STRING', true],
  [{ type: 'required_fields', fields: ['a.b'] }, '{"a":{"b":0}}', '{"a":{}}', 'MISSING_FIELD', true],
  [{ type: 'required_fields', fields: ['length'] }, '{"length":1}', 'text', 'MISSING_FIELD', true],
  [{ type: 'integer_range', field: 'n', min: 0, max: 2 }, '{"n":2}', '{"n":3}', 'OUT_OF_RANGE', true],
  [{ type: 'integer_range', min: 0 }, '**2**', '1.5', 'NOT_INTEGER', true],
  [{ type: 'one_of', values: ['Yes', 'No'] }, 'yes.', 'maybe', 'NOT_ONE_OF', true],
  [{ type: 'regex', pattern: '^a+$', flags: 'gi' }, 'AA', 'ab', 'NO_MATCH', true],
  [
    { type: 'json_schema', schema: { type: 'object', required: ['toString'] } },
    '{"toString":1}',
    '{}',
    'SCHEMA_MISMATCH',
    true,
  ],
  [{ type: 'json_schema', schema: { type: 'integer' } }, '3', '3.5', 'SCHEMA_MISMATCH', true],
  [
    { type: 'array_entry', rules: [{ type: 'integer_range', max: 2 }] },
    '[1,2]',
    '[1,3]',
    'OUT_OF_RANGE',
    true,
  ],
  [
    { type: 'predicate', predicate: 'output.n < limit', code: 'BIG' },
    '{"n":4}',
    '{"n":5,"limit":9}',
    'BIG',
    false,
  ],
  [{ type: 'equals', field: 'a', value: null }, '{"a":null}', '{"a":0}', 'NOT_EQUAL', false],
  [{ type: 'number', fieldRef: 'key', tolerance: 0.01 }, 'About 3.15', '3.16', 'OUT_OF_TOLERANCE', false],
  [
    { type: 'code_exec', tests: doubles },
    '```js\nconst f = (x) => [2][0] * x;\n```\n```\nf(2)\n```',
    'x => x',
    'TEST_FAILED',
    false,
  ],
  [
    { type: 'code_exec', codeField: 'js', tests: doubles },
    '{"js":"x => x * 2"}',
    '{"js":"x => ("}',
    'TEST_ERROR',
    false,
  ],
])('%j', (rule, good, bad, code, malformed) => {
  const domain = domainOf([rule]);
  const verify = createVerifierCompiler().compile({ type: 'composite', rules: [rule] });
  for (const judge of [
    (reply) => domain.grade(domain.read(reply), instance),
    (reply) => verify(reply, instance),
  ]) {
    expect(judge(good)).toEqual({ passed: true });
    const verdict = judge(bad);
    expect([verdict.passed, verdict.code, verdict.malformed ?? false]).toEqual([false, code, malformed]);
  }
});

test('one_of gives the labels, and runs before a comparison', () => {
  const domain = domainOf([
    { type: 'equals', fieldRef: 'key' },
    { type: 'one_of', values: ['a', 'a b'] },
  ]);
  expect([domain.labels, domain.answerSchema]).toEqual([['a', 'a b'], { enum: ['a', 'a b'] }]);
  expect(domain.grade(domain.read('c'), { key: 'a' }).malformed).toBe(true);
  expect(domain.grade(domain.read('a b'), { key: 'a' }).malformed).toBeUndefined();
});

test.each([
  [{ fields: ['name', 'total'] }, { name: 'Ada', total: '5.00' }],
  [{ fields: { name: 'Who', total: 'Sum' } }, { Who: 'Ada', Sum: 5 }],
  [{ fieldRef: 'key', fields: ['name', 'total'] }, { key: '{"name":"Ada","total":5}' }],
])('fields %j compares field by field', (rule, row) => {
  const domain = domainOf([{ type: 'fields', ...rule }]);
  const miss = domain.read('{"name":"ada","total":6}');
  expect(domain.grade(miss, row)).toMatchObject({ passed: false, fields: { name: true, total: false } });
  expect(domain.check(miss, row)).toEqual({ passed: true });
  expect(domain.checkFormat(domain.read('{"name":"Ada"}'), {}).code).toBe('MISSING_FIELD');
  expect(domain.grade(domain.read(domain.solutionOf(row)), row).passed).toBe(true);
  expect(domain.read('{"total":"6.0","name":"Ada"}').key).toBe(miss.key);
  expect(domain.answerSchema).toEqual({
    type: 'object',
    properties: { name: {}, total: {} },
    required: ['name', 'total'],
    additionalProperties: false,
  });
});

test.each([
  [
    '1200',
    [
      '1 200',
      '1\u202f200 €',
      '\\boxed{1{,}200}',
      '１２００',
      '1200 m^2',
      '1.2k',
      'US$1,200',
      'Answer: 2 * $600 = $1200',
    ],
    [
      '1200 million',
      '1200M',
      '–1200',
      '-¥1200',
      'minus 1200',
      '1100-1200',
      'Answer: 1200 or 1300',
      'Answer: 1200 + 5 = 1205',
    ],
  ],
  ['200', ['He has 3 $200'], ['1 200', "1'200", '1\\,200', '1.000,200']],
  [
    '5',
    ['x = 5', '答案是5'],
    ['2,5', '10^5', '10^{5}', '\\frac{1}{5}', '\\sqrt{5}', '5½', '5²', '2024-01-05', 'Answer: 5:30'],
  ],
  ['2', ['2 m2'], ['12 m2', '30 kg of CO2', 'Answer: 2 1/2', 'Answer: 2 × 10^3']],
  ['0.5', ['1/2', '\\frac{1}{2}', '.5'], ['2 1/2']],
  ['3.14', ['The answer is 3.14 to 2 decimal places.', 'It is 3.14 to 3 s.f.'], ['Answer: 3.14 to 4']],
  ['15', ['So the price rises from $10 to $15.'], ['It ranges from $10 to $15.', 'It fell from 15 to 10']],
  ['273', ['Answer: 273K'], ['$273K', 'USD273K', '273k', '273K users']],
  ['273000', ['$273K', '273k', '273K users'], ['273K']],
  ['500', ['USD500', 'Rs500'], ['A500', '-USD500']],
  ['5', ['Answer: 5 100-dollar bills'], ['Answer: 5 100 bills']],
  ['10', ['20/2 = 10', 'Answer: 10 = 2 x 5'], ['20/2 = 10 or 12', '10 = 10 or 12']],
  ['24', ['48/2 = 24'], ['Total: 48/2 = 24 + 48', '48/2 = 24 = 24 + 48']],
  ['9007199254740993', ['9,007,199,254,740,993'], ['9007199254740992']],
])('no part of another number passes for %s', (key, right, wrong) => {
  const domain = domainOf([{ type: 'number', fieldRef: 'key' }]);
  const passes = (reply) => domain.grade(domain.read(reply), { key }).passed;
  expect([...right, ...wrong].filter(passes)).toEqual(right);
});

const instancesOf = (rule, key) => domainOf([rule], { dataset: { rows: [{ task: 'q', key }] } }).instances(0);

test.each(['2,5', '1.234,56', '(500)', '2024-01-05'])('the key %s is refused as no number', async (key) => {
  await expect(instancesOf({ type: 'number', fieldRef: 'key' }, key)).rejects.toThrow('not a number');
});

test.each([
  [{ type: 'fields', fieldRef: 'key', fields: ['vendr'] }, '{"vendor":"x"}'],
  [{ type: 'predicate', predicate: 'output.vendor == key.vendr' }, { vendor: 'x' }],
])('%j is refused, since an empty answer would pass it', async (rule, key) => {
  await expect(instancesOf(rule, key)).rejects.toThrow('no row has `vendr` inside `key`');
});

test('where no list names the fields, one that the key lacks must be blank', () => {
  const domain = domainOf([{ type: 'fields', fieldRef: 'key' }]);
  const grade = (reply) => domain.grade(domain.read(reply), { key: { a: 1 } });
  expect(grade('{"a":1,"b":null}').passed).toBe(true);
  expect(grade('{"a":1,"b":"invented"}')).toMatchObject({ passed: false, message: '`b` should be null.' });
});

test('code is taken from the block that defines it, and no tests are dropped', () => {
  const domain = domainOf([{ type: 'code_exec', tests: doubles }]);
  expect(domain.read('```js\nx => 2 * x\n```\n```js\nconsole.log(double(2))\n```').text).toBe('x => 2 * x');
  expect(() => domainOf([{ type: 'code_exec', tests: doubles, testsRef: 'key' }])).toThrow('both `tests`');
});

test('the schema of named fields has their nesting and the types that rules give', () => {
  const { answerSchema } = domainOf([
    { type: 'required_fields', fields: ['kind', 'sum.net', 'lines.0'] },
    { type: 'one_of', field: 'kind', values: ['a'] },
    { type: 'number', field: 'sum.net', fieldRef: 'key' },
  ]);
  expect(answerSchema.properties).toEqual({
    kind: { type: 'string', enum: ['a'] },
    sum: {
      type: 'object',
      properties: { net: { type: 'number' } },
      required: ['net'],
      additionalProperties: false,
    },
    lines: {},
  });
  expect(domainOf([{ type: 'required_fields', fields: ['0.op'] }]).answerSchema).toBeUndefined();
});

test('a judge is handed over with its criterion', () => {
  const [judge] = domainOf([{ type: 'judge', model: 'openai:x', criterion: 'Says {{key}}' }]).judges;
  expect([judge.model, judge.criterion(instance)]).toEqual(['openai:x', 'Says 3.14']);
});

test('a rule that breaks is a fault, not a wrong answer', async () => {
  const grade = (verifier) => {
    const domain = defineDomain({ verifier });
    return domain.grade(domain.read('x'), instance);
  };
  expect(() => grade(() => null.missing)).toThrow(VerifierError);
  expect(() => grade(() => undefined)).toThrow(VerifierError);
  await expect(grade(() => Promise.reject(new Error('down')))).rejects.toThrow(VerifierError);
  await expect(grade(async () => false)).resolves.toMatchObject({ passed: false });
});

describe('a protocol never sees an answer key', () => {
  const row = { task: 'q', key: 'SECRET' };

  test.each([
    [{ type: 'equals', fieldRef: 'key' }, false],
    [{ type: 'equals', value: 'x' }, true],
    [{ type: 'equals', value: 'x', runtime: false }, false],
    [{ type: 'one_of', values: ['x'], runtime: false }, false],
    [{ type: 'predicate', predicate: 'output == instance.task' }, true],
    [{ type: 'predicate', predicate: 'output == key' }, false],
    [{ type: 'predicate', predicate: 'output == instance["k" + "ey"]' }, false],
    [{ type: 'array_entry', rules: [{ type: 'equals', fieldRef: 'key' }] }, false],
    [{ type: 'array_entry', rules: [{ type: 'is_string', runtime: false }] }, false],
    [{ type: 'function', name: 'no' }, false],
    [{ type: 'function', name: 'no', runtime: true }, true],
    [{ type: 'code_exec', tests: doubles }, true],
    [{ type: 'code_exec', testsRef: 'key' }, false],
  ])('%j is a run-time rule: %j', (rule, runtime) => {
    const domain = domainOf([rule], {}, { no: () => false });
    expect([domain.hasChecks, domain.check(domain.read('y'), row).passed]).toEqual([runtime, !runtime]);
  });

  test('run-time functions and the critic get visible fields, even from a whole row', async () => {
    const seen = [];
    const spy = (_, given) => seen.push(given) === 0;
    const domain = domainOf([{ type: 'function', name: 'spy', runtime: true }], { critic: spy }, { spy });
    await domain.check(domain.read('y'), row);
    expect(seen).toEqual([{ task: 'q' }, { task: 'q' }]);
  });

  test.each(['{{key}}', '{{instance.key}}', '{{instance}}'])(
    'a critic with %s shows it only in grading',
    (text) => {
      const domain = domainOf([{ type: 'is_object' }], {
        critic: { onFailure: { NOT_OBJECT: `{{output}} ${text}` } },
      });
      expect(domain.check(domain.read('y'), row).message).not.toContain('SECRET');
      expect(domain.grade(domain.read('y'), row).message).toContain('SECRET');
    },
  );

  test('routing skips the slices that read it', () => {
    const domain = domainOf([], { slices: { secret: 'key == "SECRET"', short: 'len(task) < 5' } });
    expect(domain.slices.map((slice) => slice.runtime)).toEqual([false, true]);
    expect([domain.sliceOf(row), domain.routeOf(row), domain.routeOf({ task: 'longer' })]).toEqual([
      'secret',
      'short',
      'other',
    ]);
  });

  test('a name in a section does not uncover it, and a listed part hides the rest', () => {
    const shots = domainOf([{ type: 'equals', fieldRef: 'key' }], {
      taskTemplate: '{{#shots}}{{key}}{{/shots}}',
    });
    expect(shots.render({ shots: [{ key: 'a' }, {}], key: 'SECRET' })).toBe('a');
    const part = domainOf([{ type: 'equals', fieldRef: 'item.key' }], {
      taskTemplate: '{{item.task}}',
      visible: ['item.task'],
    });
    expect([part.fieldsOf({ item: row }), part.render({ item: row })]).toEqual([{ 'item.task': 'q' }, 'q']);
  });

  test('naming a part of a field hides the rest from checks and prompts', () => {
    const part = domainOf([{ type: 'predicate', predicate: 'output == item.key' }], {
      taskTemplate: '{{item.task}}',
    });
    const item = { task: 'q', key: 'SECRET' };
    expect([part.fieldsOf({ item }), part.render({ item })]).toEqual([{ 'item.task': 'q' }, 'q']);
    expect(part.hasChecks).toBe(false);
    expect(part.grade(part.read('SECRET'), { item }).passed).toBe(true);
    expect(() => domainOf([{ type: 'equals', fieldRef: 'a.b.key' }], { taskTemplate: '{{a.b}}' })).toThrow(
      'is shown',
    );
  });

  test("a name in a section hides a function's key, unless the prompt shows that field", () => {
    const shots = defineDomain({
      taskTemplate: '{{#shots}}{{key}}{{unit}}{{/shots}}',
      verifier: (output, { key }) => output === key,
      slices: { leak: 'key == "SECRET"' },
    });
    const given = { shots: [{ key: '5' }], unit: 'kg', key: 'SECRET' };
    expect(shots.fieldsOf(given)).toEqual({ shots: given.shots, unit: 'kg' });
    expect([shots.render(given), shots.slices[0].runtime]).toEqual(['5kg', false]);
  });

  test('a domain that would show it is refused', () => {
    expect(() => domainOf([{ type: 'equals', fieldRef: 'task' }])).toThrow('is shown to the model');
    expect(() => domainOf([{ type: 'equals', fieldRef: 'key', runtime: true }])).toThrow('may not see');
    const hidden = { type: 'predicate', predicate: 'output != key' };
    for (const [rules, more] of [
      [[{ type: 'equals', fieldRef: 'task', runtime: false }]],
      [[{ type: 'equals', fieldRef: 'task' }, hidden]],
      [[hidden], { solutionRef: 'task' }],
    ]) {
      expect(() => domainOf(rules, more)).toThrow('is shown to the model');
    }
    expect(domainOf([{ type: 'equals', field: 'id', fieldRef: 'task' }, hidden]).hasChecks).toBe(true);
    expect(domainOf([{ type: 'equals', fieldRef: 'task', runtime: true }]).hasChecks).toBe(true);
  });
});

describe('createDomainFromSpec', () => {
  test('has defaults for every key', () => {
    const domain = createDomainFromSpec({ extra: 1 });
    expect(domain).toMatchObject({
      name: 'unnamed',
      description: '',
      type: 'batch',
      capabilityRequirements: [],
    });
    expect(domain.generateInstances(2, 42)).toEqual([{ seed: 42 }, { seed: 43 }]);
    expect([domain.renderPrompt({ task: '<a>' }), domain.getSlice({})]).toEqual(['<a>', 'all']);
  });

  test('verifies parsed values, and words the critique', () => {
    const domain = createDomainFromSpec({
      verifier: {
        rules: [
          { type: 'predicate', predicate: 'n > min' },
          { type: 'function', name: 'absent' },
        ],
      },
      critic: { onFailure: { PREDICATE_FAILED: 'Go above {{min}}.' } },
    });
    expect(domain.getCritique(domain.verify({ n: 1 }, { min: 1 }), { min: 1 })).toBe('Go above 1.');
    expect(domain.verify({ n: 2 }, { min: 1 })).toMatchObject({ passed: false, code: 'MISSING_FUNCTION' });
  });
});
