import { InputError } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { pick, type Random, randomInteger, seededRandom, shuffled } from '../../core/random.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import { printProtocol } from '../../protocol/print.ts';
import { versionFunctions } from '../identity.ts';
import { PASSED, wrong } from '../rules/rule.ts';
import type { DomainSpec } from '../spec.ts';
import type { Instance, Verdict } from '../types.ts';

const NAMES = ['draft', 'review', 'extract', 'classify', 'translate', 'summarise', 'expert'];
const SYMBOLS = ['@answer', '@output', '@summary', '@label'];

const TASK = `This protocol has slips of typing ({{faults}} in all). Correct them, change nothing else, and reply with the whole protocol only.

Its sections are SYMBOLS, ACTIONS and TREE. An action begins with \`NAME (action):\` and has the settings \`task\`, \`temperature\` and \`on success\`. The tree is made of \`sequence { }\`, \`selector { }\`, \`retry(max: N) { }\`, \`vote(ahead: N, max: N) { }\` and \`action NAME\`. Every action and symbol that is used must be declared.

The first error is: {{error}}

{{broken}}`;

function randomProtocol(random: Random): string {
  const names = shuffled(random, NAMES).slice(0, randomInteger(random, 2, 4));
  const symbol = pick(random, SYMBOLS);
  const actions = names.map((name) =>
    [
      `${name} (action):`,
      '  task "{{task}}"',
      `  temperature ${randomInteger(random, 0, 9) / 10}`,
      `  on success: ${symbol} = result`,
    ].join('\n'),
  );
  const branches = names.map((name) =>
    pick(random, [
      `action ${name}`,
      `retry(max: ${randomInteger(random, 2, 5)}) { action ${name} }`,
      `vote(ahead: ${randomInteger(random, 2, 3)}, max: ${randomInteger(random, 3, 9)}) { action ${name} }`,
    ]),
  );
  return [
    `--- SYMBOLS ---\n${symbol} : any = null`,
    `--- ACTIONS ---\n${actions.join('\n\n')}`,
    `--- TREE ---\nroot = ${pick(random, ['sequence', 'selector'])} {\n  ${branches.join('\n  ')}\n}`,
  ].join('\n\n');
}

/** Words that may lose a letter. Declarations stay whole, so that each slip has one evident repair. */
const MISSPELT = [
  /SYMBOLS|ACTIONS|TREE/g,
  /sequence|selector/g,
  /temperature/g,
  /(?<=action )\w+/g,
  /(?<=: @)\w+/g,
];
/** Marks that may be lost. */
const DROPPED = [/\n\}$/g, /(?<=\(action\)):/g, /(?<=\}\})"/g];

function withSlip(text: string, pattern: RegExp, random: Random): string {
  const { 0: found, index } = pick(random, [...text.matchAll(pattern)]);
  const lost = randomInteger(random, 1, found.length - 2);
  const typed = DROPPED.includes(pattern) ? '' : found.slice(0, lost) + found.slice(lost + 1);
  return text.slice(0, index) + typed + text.slice(index + found.length);
}

function parsed(text: unknown): { printed: string; error?: never } | { printed?: never; error: string } {
  try {
    return { printed: printProtocol({ ...parseProtocol(asText(text)), notes: [] }) };
  } catch (error) {
    if (error instanceof InputError) return { error: error.message };
    throw error;
  }
}

export function generateBtSpecRepairInstance(seed: number): Instance {
  const random = seededRandom('protocol-repair', seed);
  const solution = randomProtocol(random);
  const slips = shuffled(random, [...MISSPELT, ...DROPPED]).slice(0, randomInteger(random, 1, 4));
  const broken = slips.reduce((text, pattern) => withSlip(text, pattern, random), solution);
  return { broken, error: parsed(broken).error ?? '', faults: slips.length, solution };
}

/** Whether the text is a valid protocol. */
export function checkBtSpec(output: unknown): Verdict {
  const { error } = parsed(output);
  return error === undefined ? PASSED : wrong('INVALID_PROTOCOL', error);
}

/** Whether the text is the protocol in `instance.solution`, layout and comments aside. */
export function verifyBtSpecStructure(output: unknown, instance: Instance): Verdict {
  const { printed, error } = parsed(output);
  if (error !== undefined) return wrong('INVALID_PROTOCOL', error);
  return printed === parsed(instance.solution).printed
    ? PASSED
    : wrong('WRONG_STRUCTURE', 'The protocol is valid, but more was changed than the slips.');
}

const normalize = (text: string) => parsed(text).printed ?? text;

versionFunctions('protocol-repair/1', { checkBtSpec, verifyBtSpecStructure, normalize });

export function createBtSpecRepairSpec(): DomainSpec {
  return {
    name: 'protocol-repair',
    description: 'Correct the slips of typing in a protocol.',
    taskTemplate: TASK,
    maxTokens: 600,
    normalize,
    instanceGenerator: { type: 'function', name: 'generateBtSpecRepairInstance' },
    verifier: {
      type: 'composite',
      rules: [
        { type: 'is_string' },
        { type: 'function', name: 'checkBtSpec', runtime: true },
        { type: 'function', name: 'verifyBtSpecStructure' },
      ],
    },
    slices: { easy: 'faults == 1', medium: 'faults == 2', hard: 'true' },
    solutionRef: 'solution',
  };
}
