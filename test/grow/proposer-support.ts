import { defineDomain } from '../../src/domain/define.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { simulatedModel } from '../../src/model/simulated.ts';

export const RULE = 'Multiples of seven are always blue';

export const markerOf = (n) => `mark${n}q${((n * 2654435761) % 2 ** 32).toString(36)}z`;
const colourOf = (n, period) => (n % period === 0 ? 'blue' : 'red');

/** Every row holds a marker of its own. One in `period` is blue, which only the critic explains. */
export const colourSpec = ({ rows = 360, period = 3 } = {}) => ({
  name: 'colours',
  taskTemplate: 'Name the colour of the item.\nItem {{n}}: {{text}}',
  dataset: {
    rows: Array.from({ length: rows }, (_, n) => ({ n, text: markerOf(n), colour: colourOf(n, period) })),
  },
  verifier: { rules: [{ type: 'equals', fieldRef: 'colour', code: 'WRONG' }] },
  critic: { onFailure: { WRONG: `Remember: ${RULE}.` } },
});

export const colours = (options) => defineDomain(colourSpec(options));

export const textOf = ({ messages }) => messages.map(({ content }) => content).join('\n');

/** Says red to everything, unless `knows` holds for its prompt. */
export const solver = ({ period = 3, knows = (prompt) => prompt.includes(RULE), ...options } = {}) =>
  simulatedModel({
    name: 'solver',
    answer: ({ n }) => colourOf(n, period),
    accuracy: (fields, request) => Number(fields.n % period !== 0 || knows(textOf(request), fields)),
    wrong: () => 'red',
    ...options,
  });

export const asksForTree = (prompt) => prompt.includes('--- TREE ---');

export const proposerOf = (reply) => scriptedModel((request) => reply(textOf(request)), { name: 'proposer' });

/** Knows nothing but its prompt, and passes on the critic's hint. */
export const hintIn = (prompt) => /Critic: Remember: (.*)/.exec(prompt)?.[1] ?? 'Do your best.';

export const tree = (actions, root = 'action a', symbols = '') =>
  `--- SYMBOLS ---\n@answer : any = null\n${symbols}\n--- ACTIONS ---\n${actions}\n--- TREE ---\nroot = ${root}\n`;
