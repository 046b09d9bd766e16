import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asText } from '../../src/core/json.ts';
import { defineDomain } from '../../src/domain/define.ts';

const runs = { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 100) };
const equals = { type: 'equals', fieldRef: 'key' };
const domainOf = (rules, more, jsEscapeHatch) =>
  defineDomain({ verifier: { rules }, ...more }, { jsEscapeHatch });
const CURL = `curl -d '{"id": 500}' localhost/orders`;

test.each([
  [[equals], CURL, CURL],
  [[{ type: 'regex', pattern: '^curl ' }], CURL, CURL],
  [[equals], '**Answer:** Paris.', 'Paris'],
  [[{ type: 'number', fieldRef: 'key' }], '3 boxes of 400.\nSo it costs $1,200.00.', '1200'],
  [[{ ...equals, field: 'id' }], '{"id": "**ACME500**.", "note": "**a**"}', { id: 'ACME500', note: '**a**' }],
  [[{ type: 'fields', fields: ['a'] }], '{"a": {"b": ["`x`"]}}', { a: { b: ['x'] } }],
  [[{ type: 'fields', fields: ['a'] }], '{"a": "Ask Jo. Answer: by May"}', { a: 'Ask Jo. Answer: by May' }],
  [[{ type: 'one_of', field: 'a', values: ['Sales'] }], '{"a": "sales."}', { a: 'Sales' }],
  [[{ type: 'number', field: 'a', fieldRef: 'key' }], '{"a": "about 5 kg or so"}', { a: '5 kg' }],
])('under %j, the value of %j is %j', (rules, reply, value) => {
  expect(domainOf(rules).read(reply).value).toEqual(value);
});

test('a key of which only a part would be read is refused, and `is_string` keeps it whole', async () => {
  const key = 'Error: {"code": 5}';
  const dataset = { rows: [{ task: 'q', key }] };
  await expect(domainOf([equals], { dataset }).instances(0)).rejects.toThrow('is_string');
  const whole = domainOf([{ type: 'is_string' }, equals], { dataset });
  expect([(await whole.instances(0)).length, whole.read(key).value]).toEqual([1, key]);
});

const CORES = [
  '5',
  '-5',
  '3.10',
  '1,200',
  'ACME500',
  'a',
  'a, b',
  "'a'",
  '\\frac12',
  '[1, 2]',
  '["a"]',
  CURL,
];
const FRAMES = [
  '%',
  '**%**.',
  'Answer: %',
  'So 2 + 3 is %.',
  '<answer>%</answer>',
  '\\boxed{%}',
  '```\n%\n```',
];
const framed = fc
  .tuple(fc.constantFrom(...CORES), fc.constantFrom(...FRAMES))
  .map(([core, frame]) => frame.replace('%', core));
const json = fc.oneof(
  framed.map((key) => JSON.stringify({ key })),
  framed.map((entry) => JSON.stringify([entry])),
);
const replies = fc.oneof(
  framed,
  json,
  json.map((text) => `Here it is: ${text}`),
);

const RULES = [
  equals,
  { ...equals, field: 'key' },
  { type: 'number', value: 5, tolerance: 2 },
  { type: 'number', field: 'key', value: 5 },
  { type: 'fields', fields: ['key'] },
  { type: 'one_of', values: ['a', 'ACME500', '5'] },
  { type: 'one_of', field: 'key', values: ['a', 'ACME500', '5'] },
  { type: 'array_entry', rules: [{ type: 'one_of', values: ['a', '5'] }] },
  { type: 'integer_range', min: 0 },
  { type: 'json_parse' },
  { type: 'is_object' },
  { type: 'is_array' },
  { type: 'is_string' },
  { type: 'required_fields', fields: ['key'] },
  { type: 'json_schema', schema: { type: 'object' } },
  { type: 'regex', pattern: 'curl|^5' },
  { type: 'predicate', predicate: 'len(output) < 4' },
  { type: 'function', name: 'isShort' },
];
const STEPS = [
  ...['exact', 'trim', 'lowercase', 'text', 'number', 'set', 'json', 'python', 'math'],
  { extract: 'is (.*)\\.' },
  (text) => text.toUpperCase(),
];

test.each(RULES)('under %j and every step, the value alone gets the verdict of the whole reply', (rule) => {
  for (const normalize of STEPS) {
    const domain = domainOf([rule], { normalize }, { isShort: (output) => asText(output).length < 9 });
    const passes = (answer, key) => domain.grade(answer, { key }).passed;
    fc.assert(
      fc.property(replies, (reply) => {
        const answer = domain.read(reply);
        const handed = domain.read(asText(answer.value));
        if (domain.checkFormat(answer, {}).passed) expect(handed.value).toEqual(answer.value);
        expect(CORES.filter((key) => passes(handed, key))).toEqual(
          CORES.filter((key) => passes(answer, key)),
        );
      }),
      runs,
    );
  }
});

test('code that passes is the code that is handed over', () => {
  const domain = domainOf([{ type: 'code_exec', tests: [{ input: [2], expected: { n: 2 } }] }]);
  const answer = domain.read('Try this:\n```js\nn => ({"n": 2})\n```');
  expect([answer.value, domain.grade(answer, {}).passed]).toEqual(['n => ({"n": 2})', true]);
});
