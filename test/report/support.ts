import { join } from 'node:path';
import { defineDomain } from '../../src/domain/define.ts';
import { grow } from '../../src/grow/grow.ts';
import { simulatedModel } from '../../src/model/simulated.ts';
import { evaluate } from '../../src/operations/evaluate.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { renderReport } from '../../src/report/page.ts';
import { findRun, tracesOf } from '../../src/store/runs.ts';
import { openStore } from '../../src/store/store.ts';

/** Text that a page would obey if it were not escaped. */
export const MARKUP = `</pre></title></svg><script>document.title='ran'</script><img src=x onerror="document.title='ran'">&amp;{{task}}`;

export const SUMS = {
  name: 'sums',
  dataset: { rows: Array.from({ length: 240 }, (_, a) => ({ id: `q${a}`, a, sum: String(a + 7) })) },
  taskTemplate: 'What is {{a}} + 7?',
  slices: { small: 'a < 100', large: 'true' },
  verifier: { type: 'composite', rules: [{ type: 'equals', fieldRef: 'sum' }] },
};

export const adder = (name, accuracy, dollars, more = {}) =>
  simulatedModel({
    name,
    accuracy,
    answer: ({ a }) => String(a + 7),
    tokens: { input: 100, output: 100 },
    price: dollars === undefined ? undefined : { input: dollars, output: dollars },
    ...more,
  });

function stored(folder, kind) {
  const store = openStore(folder);
  try {
    const { id, record } = findRun(store, kind);
    return { run: id, record, traces: tracesOf(store, id) };
  } finally {
    store.close();
  }
}

/** A real search on simulated models, as the store keeps it. */
export async function grown(folder, options = {}, spec = {}) {
  const store = join(folder, 'store');
  const models = [adder('small', 0.8, 1), adder('big', 0.98, 30)];
  await grow({
    domain: defineDomain({ ...SUMS, ...spec }),
    models,
    target: 0.85,
    maxCallsPerTask: 6,
    store,
    ...options,
  });
  return stored(store, 'grow');
}

/** The search with another protocol in the chosen one's place, and that protocol's own traces. */
export async function withTree(folder, search, root, options = {}) {
  const action = (name) =>
    `${name} (action):\n  task "{{task}}"\n  model "${name}"\n  on success: @answer = result\n`;
  const text = `--- SYMBOLS ---\n@answer : any = null\n--- ACTIONS ---\n${action('small')}${action('big')}
even (check):\n  require Number(@answer) % 2 == 0\n--- TREE ---\nroot = ${root}\n`;
  const store = join(folder, 'tree');
  const models = [adder('small', 0.6, 1), adder('big', 0.9, 30)];
  await evaluate({ protocol: parseProtocol(text), domain: defineDomain(SUMS), models, store, ...options });
  return { ...search, record: { ...search.record, text }, traces: stored(store, 'eval').traces };
}

const STAGE = 'sequence { retry(max: 2) { vote(ahead: 2, max: 3) { action small } } check even }';
export const THIRTY_NODES = `selector { ${Array(5).fill(STAGE).join(' ')} sequence { action big check even } abstain }`;

export const render = ({ run, record, traces }, changes = {}) =>
  renderReport(run, { ...record, ...changes }, traces);
