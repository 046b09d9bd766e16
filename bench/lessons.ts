// Held-out accuracy and tokens with no library, with fixed examples, and with a library learned from more and more
// rows. Draws are kept in the store, so an interrupted run resumes.
// Usage: npm run bench -- lessons [--model M] [--held-out N] [--lesson-tokens N] [--store FOLDER]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { seededRandom, shuffled } from '../src/core/random.ts';
import { defineDomain, learn, parseProtocol, resolveModel, run } from '../src/entry/index.ts';
import { mean, pairedDifference } from '../src/stats/summary.ts';
import { bankingRows } from './support/banking.ts';

const INTENTS = 10;
const LIBRARY_ROWS = [10, 40, 120];

const { values } = parseArgs({
  options: {
    model: { type: 'string', default: 'local:HuggingFaceTB/SmolLM2-135M-Instruct' },
    'held-out': { type: 'string', default: '100' },
    'lesson-tokens': { type: 'string', default: '120' },
    store: { type: 'string', default: '.espalier' },
  },
});
const lessonTokens = Number(values['lesson-tokens']);

const train = bankingRows('train.csv');
const allIntents = [...new Set(train.map(({ category }) => category))].sort();
const intents = shuffled(seededRandom('intents'), allIntents).slice(0, INTENTS).sort();
const rows = train.filter(({ category }) => intents.includes(category));
const trained = new Set(rows.map(({ text }) => text));
const heldOut = shuffled(
  seededRandom('held out'),
  bankingRows('test.csv').filter(({ text, category }) => intents.includes(category) && !trained.has(text)),
).slice(0, Number(values['held-out']));

const domain = defineDomain({
  name: 'banking77',
  dataset: { rows },
  taskTemplate: `Name the intent of a bank customer's message. The intents: ${intents.join(', ')}.\n\nMessage: {{text}}`,
  verifier: {
    type: 'composite',
    rules: [
      { type: 'one_of', values: intents },
      { type: 'equals', fieldRef: 'category' },
    ],
  },
});
const model = await resolveModel(values.model);
const shared = { domain, model, store: values.store };

async function measure(setting: string, library?: string) {
  const action = `ask (action):\n task "{{task}}"\n temperature 0\n constrain\n ${setting}`;
  const protocol = parseProtocol(`--- ACTIONS ---\n${action}\n--- TREE ---\nroot = action ask\n`);
  const [right, tokens]: [number[], number[]] = [[], []];
  for await (const { index, output, usage } of run({ ...shared, protocol, library, input: heldOut })) {
    right.push(Number(output === heldOut[index]?.category));
    tokens.push(usage.tokens);
  }
  return { right, tokens: mean(tokens) };
}

type Arm = Awaited<ReturnType<typeof measure>>;
const points = (share: number) => `${share < 0 ? '' : '+'}${(100 * share).toFixed(0)}`;

function gain(arm: Arm, other: Arm): string {
  if (arm === other) return '';
  const { mean: difference, standardError } = pairedDifference(arm.right, other.right);
  const [low, high] = [difference - 1.96 * standardError, difference + 1.96 * standardError];
  return `${points(difference)} (${points(low)} to ${points(high)})`;
}

console.log(`${model.name}, ${heldOut.length} held-out rows of: ${intents.join(', ')}\n`);
console.log('| Prompt | Accuracy | Tokens a task | Points over no library | Points over fixed examples |');
console.log('|---|---|---|---|---|');
const plain = await measure('');
const fixed = await measure(`examples ${INTENTS} fixed`);
function report(name: string, arm: Arm): void {
  const accuracy = `${(100 * mean(arm.right)).toFixed(0)}%`;
  console.log(
    `| ${[name, accuracy, arm.tokens.toFixed(0), gain(arm, plain), gain(arm, fixed)].join(' | ')} |`,
  );
}
report('No library', plain);
report(`${INTENTS} fixed examples`, fixed);

const folder = mkdtempSync(join(tmpdir(), 'lessons-'));
try {
  const library = join(folder, 'lessons.yaml');
  for (const count of LIBRARY_ROWS) {
    const options = { library, rows: count, lessonTokens, constrain: true, distiller: false as const };
    const { lessons, stop } = await learn({ ...shared, ...options });
    if (stop) throw new Error(stop.message);
    const name = `Learned from ${count} rows (${lessons.golden} golden, ${lessons.warning} warnings)`;
    report(name, await measure(`lessons ${lessonTokens}`, library));
  }
} finally {
  rmSync(folder, { recursive: true });
  await model.close?.();
}
