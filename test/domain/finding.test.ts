import { describe, expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';

const equals = { type: 'equals', fieldRef: 'key' };
const domainOf = (rules, normalize) => defineDomain({ normalize, verifier: { rules } });
const among = (values) => domainOf([{ type: 'one_of', values }, equals]);

/** The replies whose verdict is not `expected`. */
function otherThan(expected, domain, key, replies) {
  return replies.filter((reply) => {
    const { passed, malformed } = domain.grade(domain.read(reply), { key });
    return (passed ? 'right' : malformed ? 'malformed' : 'wrong') !== expected;
  });
}

describe('a label', () => {
  const domain = among(['spam', 'ham']);

  test('is found after reasoning, and at the last mark', () => {
    expect(
      otherThan('right', domain, 'ham', [
        '<|channel|>analysis<|message|>maybe spam<|end|><|start|>assistant<|channel|>final<|message|>ham<|return|>',
        'analysisIt could be spam. Hmm, no.assistantfinalham',
        '[THINK]spam?[/THINK]ham',
        '◁think▷spam?◁/think▷ham<|im_end|>',
        '<think>spam?</think><answer>ham</answer>',
        '<answer>spam</answer> No: <answer>\nham\n</answer> Done.',
        'LABEL: ham',
        '**Category:** Ham\nReason: it is from a friend.',
        '**Classification: ham**\n\nIt is from a friend.',
        '答案：ham',
        '정답: ham',
        'Ответ: ham',
        'La respuesta es ham.',
        'Réponse : ham',
        'I think the answer is ham, because it is personal.',
        '## Final Answer\nham',
        'Not spam.\n#### ham',
        'So $\\boxed{\\text{ham}}$',
        'Answer: ham. I checked, and the answer is correct.',
        'Answer: ham. If it had a link, the answer would be spam.',
        'Answer: spam\nActually the answer is ham.',
        'It is personal so the answer is ham.',
        '✅ __Answer:__ ham',
        'Label: ham\nTopic: lunch',
        'Answer: ham\nTopic: spam',
        'Answer: ham (not spam)',
      ]),
    ).toEqual([]);
  });

  test('is not guessed', () => {
    expect(
      otherThan('malformed', domain, 'ham', [
        'not ham',
        'Answer: ham or spam',
        'Answer: not ham',
        'Label: ham, spam',
        'Label: ham (or spam)',
        'Answer: ham. Actually spam.',
        'Label: ham\nspam',
        'Answer: ham. On reflection, the answer is unclear.',
        '[THINK]Answer: ham',
        '<|channel|>analysis<|message|>Answer: ham',
      ]),
    ).toEqual([]);
  });

  test('is the longest that stands before an explanation', () => {
    const { read } = among(['Billing', 'Billing - Refund', 'St. Louis']);
    expect(read('Label: Billing - Refund\nReason: money').value).toBe('Billing - Refund');
    expect(read('Answer: St. Louis, because of the arch').value).toBe('St. Louis');
  });

  test('that looks like a marked answer is itself', () => {
    expect(among(['Topic: other', 'other']).read('topic: other').value).toBe('Topic: other');
  });
});

describe("an option's letter", () => {
  const picks = [
    'C',
    '(C)',
    '[c]',
    'C)',
    'C) Lisbon',
    '(C) Lisbon',
    'C. Lisbon',
    '**C.** Lisbon',
    'C: Lisbon',
    'Option C',
    '[[C]]',
    '【C】',
    '\\boxed{\\textbf{(C)}\\ 12}',
    'The answer is (C) E. coli',
    'The answer is (C) because (A) and (B) are wrong.',
    '所以答案是C',
    'Lisbon fits, so \\boxed{C}',
    'The answer is C. A would be the usual trap.',
    'So the answer is (C).',
    'Answer: C) Lisbon\n\nA) is in Spain.',
    'ANSWER: B ... on reflection, ANSWER: C',
    'Lisbon fits.\n\nThe final answer is $\\boxed{C}$',
  ];
  const hedges = [
    'C or D',
    'Answer: C, D',
    '(C) and (D)',
    'C) Lisbon\nD) Porto',
    'C) Lisbon or D) Porto',
    'Cat',
    'Answer: (C) (D)',
    'Answer: C, or maybe D',
    '(c) or (d)',
    '(C) is wrong.',
    '(C) says Lisbon, which is false. (D) fits.',
    'C) Lisbon\n\nD) Porto',
  ];

  test.each([
    ['plain labels', among(['A', 'B', 'C', 'D']), 'C'],
    ['a bracketed key', among(['A', 'B', 'C', 'D']), '(C)'],
    ['bracketed labels', among(['(A)', '(B)', '(C)', '(D)']), '(C)'],
    ['labels with their text', among(['A) Rome', 'B) Oslo', 'C) Lisbon', 'D) Porto']), 'C'],
    ['no labels', domainOf([equals]), '(C)'],
    ['no labels and square brackets', domainOf([equals]), '[C]'],
  ])('is found with %s', (_, domain, key) => {
    expect(otherThan('right', domain, key, picks)).toEqual([]);
    expect(otherThan('right', domain, key, hedges)).toEqual(hedges);
  });

  test('is no article', () => {
    expect(otherThan('malformed', among(['A', 'B']), 'A', ['A guess: B', 'The answer is a guess'])).toEqual(
      [],
    );
  });
});

describe.each([
  ['the number rule', domainOf([{ type: 'number', fieldRef: 'key' }])],
  ['the number step', domainOf([equals], 'number')],
])('%s', (_, domain) => {
  test('takes the last marked figure', () => {
    expect(
      otherThan('right', domain, '18', [
        'So there are \\boxed{18} apples in 3 boxes.',
        '3*6 = 18\n#### 18\nThis holds for all 3 boxes.',
        '#### 18\n\nQuestion: Bo has 7 hats and buys 2.\nAnswer: 7 + 2 = 9\n#### 9',
        '**Final Answer:** After 3 days Mia has $18.',
        'Answer: She makes 18 dollars in 3 days.',
        'Answer: The total for 3 boxes is 18.',
        'Answer: She buys 3 boxes, so 3 * 6 = 18 eggs.',
        'Answer: 12. No, wait. Answer: 18. That took 2 tries.',
        '<answer>18</answer> in 2 steps',
        '答案：18（共3天）',
        'Antwort: 18 (in 3 Tagen)',
        'Answer: 18, not 20',
        'Answer: 20\n\nCorrected answer: 18',
        'Question 1: Eggs?\nAnswer: 9\nQuestion 2: Money?\nAnswer: 18',
        'Answer: She has 16 - 7 = 9 eggs.\nShe makes 9 * 2 = $18.\nCheck: 18 / 2 = 9',
        'Answer: She makes $18 (16 - 7 = 9 eggs).',
        'Answer: He will be 15 + 3 = 18 in 3 years',
        '3 * 6 = 18\n**Answer:** To buy 3 boxes, she needs **18** dollars.',
        '9 × 2 = 18\n答：她每天卖9个蛋，赚18美元。',
        'Answer:- 18',
        'Answer: He can skip 18 because 20 - 18 = 2',
        'Answer: 18 dozen',
        'Answer: $18 loss',
        'The answer is \\(\\boxed{\\$18.00}\\).',
        '**Answer:**\n\\[ 18 \\]\nChecked 2 times.',
      ]),
    ).toEqual([]);
  });

  test('takes the last figure of plain prose', () => {
    expect(
      otherThan('right', domain, '18', [
        '#### Step 1\nTake 3 boxes.\n#### 2. Multiply\nThat gives 18.',
        '#### 1. **Eggs**\nShe has 9.\n#### 2. **Money**\nShe makes $18.',
        '### Answer\nShe has 16 eggs and sells 9.\n\nShe makes $18.',
        'It climbs from 10 to 18.',
        'She makes 9 x $2, or $18.',
        'Eggs: 9\n\n18',
        '18 = 9 x 2',
        'It is ***18***',
        'She pays a fee ($18).',
        'The price went from $10 to $18',
        'In 2020, 18 people came.',
        'The sum of 8 and 10 is **18**.',
        '9 * 2 = $<<9*2=18>>18 a day',
        '9 * 2 = 18\n18',
        '9 * 2 = 18\nA: 18',
        'The number who did not pass is 18',
        'She earns $18/hour.',
        'So $x = 18$.',
        'Total -> 18',
        'Apples - 18',
        'Result:\n- 18 apples',
        'He is an 18-year-old.',
        'উত্তর ১৮',
        'الناتج ١٨',
      ]),
    ).toEqual([]);
  });

  test('takes none that is negated, or part of a list or an expression', () => {
    expect(
      otherThan('malformed', domain, '18', [
        'It is not 18.',
        "It can't be 18",
        'The answer is not 18',
        '18 is not the answer.',
        'x ≠ 18',
        'x > 18',
        'It is less than 18',
        '18 and a half',
        '5 hours 18 minutes',
        'She has 18 eggs.\nAnswer: none',
        '\\boxed{20} or \\boxed{18}',
        '\\boxed{18 \\pm 2}',
        '\\boxed{18.\\overline{3}}',
        '\\frac{\\pi}{18}',
        '3, 7, 19, 18',
        '3, 7, 18 apples',
        '14, 27, and 18',
        '3 18',
        '[3, 18]',
        'Answer: 18, 3, 7, 19',
        '\\boxed{18, 3}',
        '8\n9\n18',
        '- 8\n- 18',
        '1. 8\n2. 18',
        '17 or 18',
        '17 apples or 18 apples',
        'between 10 and 18 hours',
        'It varies from 10 to 18',
        '10 to 18',
        '2x + 18',
        'x - 18',
        '(3 + 4) * 18',
        '3 apples + 18 pears',
        'Answer: 18 + y',
        'sqrt(18)',
        '18π',
      ]),
    ).toEqual([]);
  });

  test.each([
    ['70000', ['7万', '7만', '70 thousand', '70k']],
    ['12000', ['1万2千', '1万2000', '1.2万']],
    ['120000000', ['1亿2千万', '1億2000万', '12 crore']],
    ['120000', ['₹1,20,000', 'Rs. 1,20,000/-', '1.2 lakh', '१२००००']],
    ['90000', ['\\boxed{\\$90,\\!000}', "CHF 90'000.-"]],
    ['5000000', ['$5M', '£5m', '5 million', '$5 M', '$5MM', '5 Mio. €', '5 млн', '5 MILLION', '50 लाख']],
    ['5000', ['$5k/month', '5 k', '5千']],
    ['5', ['5千克', '5 K', '5 köpek']],
    ['-310', ['The balance is ($310).', 'x = - 310']],
  ])('reads %s as people write it', (key, replies) => {
    expect(otherThan('right', domain, key, replies)).toEqual([]);
  });
});

test.each([
  ['34', 'Final Answer: The final answer is $34$. I hope that helps.'],
  ['34', 'Final Answer: The largest $n$ is 34.'],
  ['34', 'The answer is $34$ because it is even'],
  ['34', 'We get \\boxed{34}.\n\nThe answer is a whole number.'],
  ['34', '\\boxed{34}\n\n**Answer:** There are $34$ values of $n$.'],
  ['3, 5', '$\\boxed{3}$ and $\\boxed{5}$'],
  ['42', '<answer>42</answer>'],
  ['\\frac{1}{3}', '$\\cfrac{1}{3}$'],
  ['28\\%', '28 percent'],
  ['90^\\circ', 'The angle is 90 degrees.'],
])('the formula %s is found in %j', (key, reply) => {
  const domain = domainOf([equals], 'math');
  expect(otherThan('right', domain, key, [reply])).toEqual([]);
});

test.each([
  ['<answer>One.\n\nTwo</answer>', 'One.\n\nTwo'],
  ['Answer: One\n\nTwo', 'One'],
  ['这个答案是错的', '这个答案是错的'],
  ['<json>{"a": 1}</json>', { a: 1 }],
  ['Here it is: {"a": 1} (as asked)', { a: 1 }],
])('the text answer of %j is %j', (reply, value) => {
  expect(domainOf([equals]).read(reply).value).toEqual(value);
});

describe('JSON', () => {
  const domain = domainOf([{ type: 'fields', fields: ['key'] }]);

  test('that is complete is repaired', () => {
    expect(
      otherThan('right', domain, 'tea', [
        '{"key": "tea",}',
        "{'key': 'tea', 'hot': True}",
        '{key: "tea"}',
        '{ key : "tea" }',
        '<answer>{"key": "tea"}</answer>, not {"key": "coffee"}',
        '{“key”: “tea”}',
        'Here:\n```json\n{\n  // the drink\n  "key": "tea"\n  "cups": 2\n}\n```',
        '{"key": "tea"} follows {key: drink}',
      ]),
    ).toEqual([]);
    expect(domainOf([equals]).read("{'a': 1,}").value).toEqual({ a: 1 });
  });

  test('is never completed', () => {
    const cut = [
      '{"key": "tea"',
      '{"key": "tea", "cups": }',
      '{"key": "tea", ...}',
      '{"key": "tea", "n": 1,250}',
    ];
    expect(otherThan('malformed', domain, 'tea', cut)).toEqual([]);
  });
});
