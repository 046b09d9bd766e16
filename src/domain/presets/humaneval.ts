import type { Json } from '../../core/json.ts';
import { pick, type Random, randomInteger, seededRandom, shuffled } from '../../core/random.ts';
import { sum } from '../../stats/summary.ts';
import type { DomainSpec } from '../spec.ts';
import type { Instance } from '../types.ts';

const PUBLIC_TESTS = 2;
const HIDDEN_TESTS = 12;

const TASK = `Write a JavaScript function \`solve(numbers)\`. It takes an array of integers, which may be empty, and does this in order:
{{#steps}}
- {{.}}
{{/steps}}

Examples, where "input" is the list of arguments: {{publicTests}}

Reply with the code only.`;

/** A step in words, as code over `xs`, and as the function that makes the tests. */
type Step<Result> = [words: string, code: string, apply: (xs: number[]) => Result];

const SUM = 'reduce((a, b) => a + b, 0)';

function transforms(random: Random): Step<number[]>[] {
  const small = randomInteger(random, 2, 5);
  const bound = randomInteger(random, -9, 9);
  return [
    [
      `Keep the numbers greater than ${bound}.`,
      `xs.filter((x) => x > ${bound})`,
      (xs) => xs.filter((x) => x > bound),
    ],
    ['Keep the odd numbers.', 'xs.filter((x) => x % 2 !== 0)', (xs) => xs.filter((x) => x % 2 !== 0)],
    [
      `Drop the multiples of ${small}.`,
      `xs.filter((x) => x % ${small})`,
      (xs) => xs.filter((x) => x % small),
    ],
    [`Add ${bound} to each number.`, `xs.map((x) => x + ${bound})`, (xs) => xs.map((x) => x + bound)],
    [
      'Add to each number its index, counted from 0.',
      'xs.map((x, i) => x + i)',
      (xs) => xs.map((x, i) => x + i),
    ],
    ['Replace each number by its absolute value.', 'xs.map(Math.abs)', (xs) => xs.map(Math.abs)],
    [
      'Sort the numbers in ascending order.',
      '[...xs].sort((a, b) => a - b)',
      (xs) => xs.toSorted((a, b) => a - b),
    ],
    ['Reverse the order.', '[...xs].reverse()', (xs) => xs.toReversed()],
    ['Keep only the first occurrence of each number.', '[...new Set(xs)]', (xs) => [...new Set(xs)]],
    [
      `Keep the last ${small} numbers, or all if there are fewer.`,
      `xs.slice(-${small})`,
      (xs) => xs.slice(-small),
    ],
    [
      'Replace each number by the sum of it and all before it.',
      `xs.map((_, i) => xs.slice(0, i + 1).${SUM})`,
      (xs) => xs.map((_, i) => sum(xs.slice(0, i + 1))),
    ],
    [
      `Replace each number by its non-negative remainder modulo ${small + 4}.`,
      `xs.map((x) => ((x % ${small + 4}) + ${small + 4}) % ${small + 4})`,
      (xs) => xs.map((x) => ((x % (small + 4)) + small + 4) % (small + 4)),
    ],
  ];
}

const ENDINGS: Step<Json>[] = [
  ['Return the array.', 'xs', (xs) => xs],
  ['Return the sum, which is 0 if nothing is left.', `xs.${SUM}`, sum],
  ['Return the numbers joined by ";", as a string.', "xs.join(';')", (xs) => xs.join(';')],
  [
    'Return the largest number, or null if nothing is left.',
    'xs.length > 0 ? Math.max(...xs) : null',
    (xs) => (xs.length > 0 ? Math.max(...xs) : null),
  ],
];

export function generateHumanEvalInstance(seed: number): Instance {
  const random = seededRandom('humaneval', seed);
  const stages = shuffled(random, transforms(random)).slice(0, randomInteger(random, 1, 5));
  const [lastWords, lastCode, finish] = pick(random, ENDINGS);
  const testOf = (length: number) => {
    const numbers = Array.from({ length }, () => randomInteger(random, -12, 20));
    return { input: [numbers], expected: finish(stages.reduce((xs, [, , apply]) => apply(xs), numbers)) };
  };
  const body = stages.map(([, code]) => `  xs = ${code};\n`).join('');
  return {
    steps: [...stages.map(([words]) => words), lastWords],
    publicTests: Array.from({ length: PUBLIC_TESTS }, (_, index) => testOf(4 + 2 * index)),
    hiddenTests: Array.from({ length: HIDDEN_TESTS }, (_, length) => testOf(length)),
    solution: `function solve(numbers) {\n  let xs = numbers;\n${body}  return ${lastCode};\n}`,
  };
}

export function createHumanEvalSpec(): DomainSpec {
  return {
    name: 'humaneval',
    description:
      'Write a small JavaScript function. Public tests check it at run time; hidden ones grade it.',
    taskTemplate: TASK,
    maxTokens: 600,
    instanceGenerator: { type: 'function', name: 'generateHumanEvalInstance' },
    verifier: {
      type: 'composite',
      rules: [
        { type: 'code_exec', entry: 'solve', testsRef: 'publicTests' },
        { type: 'code_exec', entry: 'solve', testsRef: 'hiddenTests' },
      ],
    },
    slices: { easy: 'len(steps) == 2', medium: 'len(steps) <= 4', hard: 'true' },
    solutionRef: 'solution',
  };
}
