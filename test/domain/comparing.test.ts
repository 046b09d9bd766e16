import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';

const runs = { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const equals = { type: 'equals', fieldRef: 'key' };
const number = { type: 'number', fieldRef: 'key' };
const domainOf = (rules, more) => defineDomain({ verifier: { rules }, ...more });
const passes = (domain, reply, key) => domain.grade(domain.read(reply), { key }).passed;
const loading = (rules, key, more) =>
  domainOf(rules, { dataset: { rows: [{ task: 'q', key }] }, ...more }).instances(0);

const NUMERIC = [domainOf([number]), domainOf([equals], { normalize: 'number' })];
const [text, math, set] = ['text', 'math', 'set'].map((normalize) => domainOf([equals], { normalize }));

test.each([
  '-CHF 310',
  'CHF -310',
  'CHF-310',
  '- CHF 310',
  '-310 CHF',
  '310-',
  '310.00- EUR',
  '−$310',
  '$-310',
  '-R$ 310',
  '-Rs. 310',
  '($310)',
  '(310.00)',
  '(310 CHF)',
  '$(310)',
  'minus 310',
  'negative $310',
  '－３１０',
  '负310',
])('%s is negative, as a key and as a reply', (written) => {
  for (const domain of NUMERIC) {
    expect(['-310', '310', written].map((reply) => passes(domain, reply, written))).toEqual([
      true,
      false,
      true,
    ]);
    expect(['-310', '310'].map((key) => passes(domain, written, key))).toEqual([true, false]);
  }
});

test.each([
  'about 5',
  '>5',
  '3, 7',
  '5 or 6',
  'loss of 310',
  '$310 loss',
  'Loss: 310',
  '18% decrease',
  '5 kg bags',
  '3 fifths',
  '▲310',
  '5 below zero',
  '2x + 5',
  '3 cats and 5 dogs',
])('the key %j cannot be read whole, and is refused by its place', async (key) => {
  await expect(loading([number], key)).rejects.toThrow(/rows\[0\].*not a number/);
  await expect(loading([equals], key, { normalize: 'number' })).rejects.toThrow('not a number');
});

test.each([
  '18 years old',
  '18 US dollars',
  '$18 a day',
  '18 apple pies',
  '18 kg of rice',
  '18 \\text{ cm}',
  'Total: 18',
  'She makes 9 * 2 = $<<9*2=18>>18 a day.\nA: 18',
])('the key %j loads, and is 18', async (key) => {
  await expect(loading([number], key)).resolves.toHaveLength(1);
  expect(['18', '9'].filter((reply) => passes(NUMERIC[0], reply, key))).toEqual(['18']);
});

test.each([
  ['5 mln', ['5,000,000'], ['5']],
  ['5 USD', ['$5', '5 each', 'She makes 5 dollars per day.'], ['$5 CAD']],
  ['5 boxes', ['5 box', '5 total'], ['5 bags']],
  ['5 Pa', ['It is 5 Pa'], ['It is 5 kPa']],
  ['5 hours', ['It takes 5 more hours'], ['It takes 5 more days']],
  ['0.1234567890123456789', ['0.12345678901234567890'], ['0.1234567890123456788']],
  [
    '5 kg',
    ['5', '5kg', '5 kgs', 'It weighs 5 kilograms.', '5 in total'],
    ['5 g', '\\boxed{5 \\text{ g}}', 'It weighs 5 pounds.', '5 stones'],
  ],
  ['$5', ['5', 'USD 5', '5 dollars', 'She pays $5 a day'], ['€5', '5 cents', '5%']],
  ['5 m^2', ['5 square metres', '5 m²'], ['5 m', '5 cubic metres']],
  ['5 km/h', ['5 kph', '5 kilometers per hour'], ['5 km', '5 mph']],
  ['5 °C', ['5 degrees', '5 degrees Celsius'], ['5 °F']],
  ['x = 5', ['5', 'So x=5.'], ['y = 5']],
  ['310 CR', ['310 CR'], ['310', '310 DR']],
])('the key %s keeps its unit and its name', async (key, right, wrong) => {
  const domains = key.endsWith('CR') ? NUMERIC.slice(1) : NUMERIC;
  for (const domain of domains)
    expect([...right, ...wrong].filter((reply) => passes(domain, reply, key))).toEqual(right);
});

test.each([
  [math, 'x = 5', ['5', 'x=5'], ['y = 5']],
  [math, '5\\text{ cm}', ['5', '5 centimeters'], ['5\\text{ m}', '5\\%', '5 km']],
  [math, '5', ['The answer is $5$ apples'], ['The answer is $5$ or more', '5\\text{ squared}']],
  [math, '3, 500', ['3,\\ 500'], ['3500']],
  [math, '10,\\! 080', ['10080', '10,080'], ['10, 80']],
  [text, '3.10', ['**3.10**'], ['3.1', '3.100']],
  [text, '3.1', ['3.1.'], ['3.10']],
  [text, 2.5, ['2.50'], ['2.05']],
  [text, 'git add .', ['`git add .`'], ['git add']],
  [set, 'Doe, Jo; Roe, Al', ['Roe, Al; Doe, Jo', '["Doe, Jo", "Roe, Al"]'], ['Doe, Al; Roe, Jo']],
  [set, '1,100,25', ['25, 1, 100'], ['1100, 25']],
  [set, 'a[1], b', ['b, a[1]'], ['c[1]']],
  [set, 'a, b', ['b, a;', 'Answer: b, a\n\nBoth apply.', 'Answer:\n- a\n\n- b'], ['Answer: a']],
  [set, '1,200, 5', ['5, 1200'], ['1, 200, 5']],
  [
    text,
    ['Ada King', 'A. King'],
    ['ada king', 'A. King', '["Ada King", "A. King"]'],
    ['Ada', '["Ada King"]'],
  ],
  [text, "['Bergen', 'Bjørgvin']", ['Bergen'], ['Oslo']],
  [text, [3, 1], ['[3, 1]'], ['3']],
  [set, ['a', 'b'], ['b, a'], ['a']],
  [NUMERIC[0], [5, '6 kg'], ['5', 'It is 6'], ['7', '6 g']],
  [domainOf([{ type: 'is_array' }, equals]), ['a', 'b'], ['["a", "b"]'], ['a']],
])('case %#: the key %2$j', (domain, key, right, wrong) => {
  expect([...right, ...wrong].filter((reply) => passes(domain, reply, key))).toEqual(right);
});

describe('listed labels', () => {
  test.each([[['3.1', '3.10']], [['US', 'us']], [['1', '1.0']], [['Yes', 'Yes.']]])(
    '%j stay apart',
    (values) => {
      const domain = domainOf([{ type: 'one_of', values }, equals]);
      for (const reply of values) {
        expect(domain.read(`Answer: ${reply}`).value).toBe(reply);
        expect(values.filter((key) => passes(domain, reply, key))).toEqual([reply]);
      }
    },
  );

  test('that YAML has already merged are refused', () => {
    expect(() => domainOf([{ type: 'one_of', values: [3.1, 3.1] }])).toThrow('in quotes');
  });

  test('may hold a comma, also in a set', () => {
    const values = ['Arts, Crafts', 'Crafts', 'Arts', 'Toys'];
    const listed = { type: 'array_entry', rules: [{ type: 'one_of', values }] };
    const domain = domainOf([listed, equals], { normalize: 'set' });
    const replies = ['["toys", "Arts, Crafts"]', '["Toys", "Arts", "Crafts"]'];
    expect(replies.map((reply) => passes(domain, reply, 'Arts, Crafts, Toys'))).toEqual([true, false]);
  });

  test('may be listed by a key, whose first is the example', async () => {
    const rules = [{ type: 'one_of', values: ['a', 'b', 'c'] }, equals];
    expect(domainOf(rules).solutionOf({ key: ['b', 'a'] })).toBe('b');
    await expect(loading(rules, ['b', 'a'])).resolves.toHaveLength(1);
    await expect(loading(rules, ['b', 'z'])).rejects.toThrow('"z"');
  });
});

describe('extraction', () => {
  const grade = (rule, value, key, ...others) => {
    const domain = domainOf([{ type: 'fields', fields: ['key'], ...rule }, ...others]);
    return domain.grade(domain.read(JSON.stringify({ key: value })), { key });
  };

  test.each([
    ['$1,250.00', [1250, '1250', 'USD 1,250'], [-1250, '€1,250', 125]],
    ['-CHF 310', [-310], [310]],
    ['12.50', [12.5, '$12.5'], ['12.5']],
    ['5 kg', ['5kg', '5 kilograms'], [5, '5 g']],
    ['5 cups', ['5 Cups'], [5]],
    ['A', ['a'], ['A. Smith']],
    ['He asked. The answer is no', ['he asked. the answer is no'], ['She left. The answer is no', 'no']],
    ['007', ['007'], [7]],
    ['12A', ['12a'], [12]],
    ['2024-03-05', ['March 5, 2024', '5th Mar 2024', '05.03.2024', '2024/3/5'], ['03/05/2024', '3 May 2024']],
    ['13/02/2024', ['2024-02-13', '2/13/2024'], ['2024-02-14']],
    ['03/05/2024', ['03/05/2024'], ['05/03/2024', '2024-03-05']],
    [['a', 'b'], [['A', 'b']], [['b', 'a'], ['a'], 'a']],
    ['[{"n": "$5"}]', [[{ n: 5 }]], [[{ n: 5, more: 1 }]]],
  ])('%j is compared as a value', (key, right, wrong) => {
    expect([...right, ...wrong].filter((value) => grade({}, value, key).passed)).toEqual(right);
  });

  test('marks nested fields one by one', () => {
    expect(grade({}, { city: 'OSLO', zip: '0151' }, { city: 'Oslo', zip: '0150' })).toMatchObject({
      fields: { key: false, 'key.city': true, 'key.zip': false },
      message: '`key.zip` should be "0150".',
    });
  });

  test.each([true, ['key']])('takes lists in any order with anyOrder: %j, and counts repeats', (anyOrder) => {
    const key = [{ n: 1 }, { n: 2 }, { n: 2 }];
    const lists = [
      [2, 1, 2],
      [2, 1, 1],
    ];
    const verdicts = lists.map((list) =>
      grade(
        { anyOrder },
        list.map((n) => ({ n })),
        key,
      ),
    );
    expect(verdicts.map(({ passed }) => passed)).toEqual([true, false]);
  });

  test('takes a list for accepted answers where the field must be text', () => {
    expect(grade({}, 'b', ['a', 'b'], { type: 'is_string', field: 'key' }).passed).toBe(true);
  });
});

test.each([
  [['a', 'b'], [], {}, 1],
  [['a'], [], {}, 0],
  [['a', 'b'], [{ type: 'is_string' }], {}, 0],
  [['a', 'b'], [{ type: 'is_array' }], {}, 0],
  [['a', 'b'], [], { normalize: 'set' }, 0],
])(
  'a key of %j, with %j and %j, gives %i warnings that one member would pass',
  async (key, rules, more, count) => {
    const warnings = [];
    const domain = domainOf([...rules, equals], { dataset: { rows: [{ task: 'q', key }] }, ...more });
    await domain.instances(0, { warn: (warning) => warnings.push(warning) });
    expect(warnings).toEqual(
      Array(count).fill(expect.stringMatching(/`key` is a list.*any one of its members/)),
    );
  },
);

describe('laws', () => {
  const digits = fc.stringMatching(/^[1-9]\d{0,19}(\.\d{0,3}[1-9])?$/);
  const unit = fc.constantFrom('kg', 'g', 'km', 'cm', 'ml', 'hours', 'minutes', 'EUR', 'CHF', '%');
  const minus = fc.constantFrom('-', '−', '–', 'minus ');
  const field = domainOf([{ type: 'fields', fields: ['key'] }]);
  const graders = [
    ...[...NUMERIC, text, math, set].map((domain) => (reply, key) => passes(domain, reply, key)),
    (reply, key) => passes(field, JSON.stringify({ key: reply }), key),
  ];

  test("changing a key's sign, unit or digit fails the old answer", () => {
    fc.assert(
      fc.property(digits, unit, unit, minus, fc.nat(), (size, own, other, sign, at) => {
        const places = [...size].flatMap((character, index) => (character === '.' ? [] : [index]));
        const place = places[at % places.length];
        const changed = size.slice(0, place) + ((Number(size[place]) % 9) + 1) + size.slice(place + 1);
        const old = `${size} ${own}`;
        const keys = [`${sign}${old}`, `${changed} ${own}`, ...(own === other ? [] : [`${size} ${other}`])];
        for (const grader of graders) expect([old, ...keys].filter((key) => grader(old, key))).toEqual([old]);
      }),
      runs,
    );
  });

  test('different keys never compare equal', () => {
    const piece = fc.constantFrom(
      '1',
      '10',
      '2.5',
      '2.50',
      '-1',
      'x',
      'y',
      'x=1',
      'y=1',
      'a b',
      'ab',
      'c++',
      'c',
    );
    const key = fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join(', '));
    fc.assert(
      fc.property(key, key, (one, another) => {
        const exact = ['text', 'lowercase', 'trim', 'exact', 'json'];
        for (const normalize of exact)
          expect(passes(domainOf([equals], { normalize }), one, another)).toBe(one === another);
        expect(passes(field, JSON.stringify({ key: another }), one)).toBe(
          one === another || (one === '2.5' && another === '2.50'),
        );
      }),
      runs,
    );
  });

  test('different listed labels never compare equal, under any step', () => {
    const labels = fc.uniqueArray(fc.stringMatching(/^[aA01]([aA01., -]{0,3}[aA01.])?$/), { minLength: 2 });
    const step = fc.constantFrom('text', 'lowercase', 'trim', 'number', 'math', 'python', 'set');
    fc.assert(
      fc.property(labels, step, (values, normalize) => {
        const domain = domainOf([{ type: 'one_of', values }, equals], { normalize });
        for (const reply of values)
          expect(values.filter((key) => passes(domain, reply, key))).toEqual([reply]);
      }),
      runs,
    );
  });
});
