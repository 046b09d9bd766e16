import { expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';

const values = ['Billing', 'Refund', 'Sales'];
const oneOf = { type: 'one_of', values };
const equals = { type: 'equals', fieldRef: 'key' };
const domainOf = (rules, normalize) => defineDomain({ normalize, verifier: { rules } });

test.each([
  ['one label', [oneOf, equals], undefined, 'billing', '**BILLING**.', ['Billing'], { labels: values }],
  ['an unlisted label', [equals], undefined, 'Billing', 'BILLING.', ['billing'], { labels: undefined }],
  [
    'several labels',
    [{ type: 'array_entry', rules: [oneOf] }, equals],
    'set',
    'sales, billing',
    '["Sales", "billing", "sales"]',
    ['Billing', 'Sales'],
    { labels: values, several: true },
  ],
  ['no label of several', [equals], 'set', '[]', '[ ]', [], { several: true }],
  ['unlisted labels', [equals], 'set', ['B', 'a'], 'A; b', ['a', 'b'], { several: true }],
  [
    'a field',
    [
      { ...oneOf, field: 'ticket.team' },
      { ...equals, field: 'ticket.team' },
    ],
    undefined,
    'refund',
    '{"ticket": {"team": "REFUND"}}',
    ['Refund'],
    { field: 'ticket.team' },
  ],
  [
    'a field that `fields` compares',
    [
      { type: 'one_of', field: 'key', values: [1, 2] },
      { type: 'fields', fields: ['key'] },
    ],
    undefined,
    '2',
    '{"key": 2}',
    ['2'],
    { field: 'key', labels: ['1', '2'] },
  ],
])(
  '%s: the key, a reply and the reply made for them agree',
  (_, rules, normalize, key, reply, labels, traits) => {
    const domain = domainOf(rules, normalize);
    const { classes } = domain;
    expect(classes).toMatchObject({ several: false, isWholeAnswer: true, ...traits });
    expect(domain.keyLabelsOf({ key })).toEqual(labels);
    expect(classes.labelsOf(domain.read(reply))).toEqual(labels);
    const made = domain.read(classes.replyFor(labels));
    expect([classes.labelsOf(made), domain.grade(made, { key }).passed]).toEqual([labels, true]);
  },
);

test('what is no label has none', () => {
  const domain = domainOf([oneOf, equals]);
  expect(domain.classes.labelsOf(domain.read('shipping'))).toBeUndefined();
  expect([domain.keyLabelsOf({}), domain.classes.labelOf('sales')]).toEqual([undefined, 'Sales']);
});

test('a label among other fields is not the whole answer', () => {
  const { classes } = domainOf([
    { ...oneOf, field: 'team' },
    { type: 'fields', fields: ['team', 'total'] },
  ]);
  expect([classes.field, classes.isWholeAnswer]).toEqual(['team', false]);
});

test('numbers and formulas are no classes', () => {
  expect(domainOf([{ type: 'number', fieldRef: 'key' }]).classes).toBeUndefined();
  expect(domainOf([equals], 'math').classes).toBeUndefined();
});
