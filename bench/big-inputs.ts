// How much memory does `grow` take on long documents, and how much does `run` store for many short rows?
// Both use the real CLI, with a simulated model in its process.
// Usage: npm run bench -- big-inputs [grow|run]
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { seededRandom } from '../src/core/random.ts';
import { buildForBench } from './support/build.ts';

const MB = 2 ** 20;
const LABELS = ['north', 'south', 'east', 'west'];
/** Right four times in five, so that the search has cause to try votes and examples. */
const MODEL = `
import { writeFileSync } from 'node:fs';
process.on('exit', () => writeFileSync('peak', String(process.resourceUsage().maxRSS)));
let calls = 0;
export const model = { name: 'instant', source: 'simulated', call: async ({ messages }) => {
  const prompt = messages.at(-1).content;
  const right = prompt.slice(prompt.lastIndexOf('Depot: ') + 7).match(/\\w+/)[0];
  const text = Math.imul(++calls, 2654435761) >>> 0 < 0.8 * 2 ** 32 ? right : ${JSON.stringify(LABELS)}[calls % 4];
  return { text, finish: 'stop', usage: { inputTokens: prompt.length >> 2, outputTokens: 1 } };
} };`;
const DOMAIN = {
  dataset: { path: 'rows.csv' },
  taskTemplate: `${'Read the note with care, and name its depot. '.repeat(40)}\n{{text}}`,
  verifier: {
    rules: [
      { type: 'one_of', values: LABELS },
      { type: 'equals', fieldRef: 'label' },
    ],
  },
};
const protocol = (tree: string) =>
  `--- ACTIONS ---\nask (action):\n  task "{{task}}"\n\n--- TREE ---\nroot = ${tree}\n`;

const cli = join(buildForBench(), 'cli/espalier.js');

function inProject(
  rows: number,
  characters: number,
  work: (espalier: (command: string) => string, at: (name: string) => string) => void,
) {
  const cwd = mkdtempSync(join(tmpdir(), 'espalier-bench-'));
  const at = (name: string) => join(cwd, name);
  const random = seededRandom('big-inputs');
  const word = () => Math.floor(36 ** 3 * (1 + random() ** 3)).toString(36);
  const lines = Array.from({ length: rows }, (_, index) => {
    const words = Array.from({ length: characters / 5 }, word).join(' ');
    return `${words} Depot: ${LABELS[index % 4]},${LABELS[index % 4]}\n`;
  });
  writeFileSync(at('rows.csv'), `text,label\n${lines.join('')}`);
  writeFileSync(at('domain.json'), JSON.stringify(DOMAIN));
  writeFileSync(at('model.mjs'), MODEL);
  const espalier = (command: string) => {
    const words = `${command} --models-from model.mjs --model instant`.split(' ');
    const { status, stdout, stderr } = spawnSync(process.execPath, [cli, ...words], {
      cwd,
      encoding: 'utf8',
      maxBuffer: 500 * MB,
    });
    if (status !== 0) throw new Error(`${command} exited with ${status}.\n${stderr.slice(-2000)}`);
    return stdout;
  };
  try {
    work(espalier, at);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const size = (path: string) => statSync(path).size / MB;

function growOnDocuments(): void {
  inProject(700, 100_000, (espalier, at) => {
    espalier('grow domain.json --target 0.9');
    const peak = Number(readFileSync(at('peak'), 'utf8')) / 1024;
    const [written, stored] = [size(at('espalier-out/protocol.bt')), size(at('.espalier/store.db'))];
    console.log(
      `grow, 700 rows of 100 kB: peak ${peak.toFixed(0)} MB, protocol ${(written * 1024).toFixed(0)} kB, store ${stored.toFixed(0)} MB`,
    );
  });
}

function runOnShortRows(): void {
  inProject(20_000, 120, (espalier, at) => {
    for (const [name, tree] of Object.entries({
      'one call': 'action ask',
      'a vote': 'vote(ahead: 2, max: 5) { action ask }',
    })) {
      writeFileSync(at('ask.bt'), protocol(tree));
      const output = espalier('run ask.bt --domain domain.json --input rows.csv').length / MB;
      const [input, stored] = [size(at('rows.csv')), size(at('.espalier/store.db'))];
      const ratio = (stored / (input + output)).toFixed(1);
      console.log(
        `run, ${name}: ${input.toFixed(1)} MB in, ${output.toFixed(1)} MB out, store ${stored.toFixed(1)} MB (${ratio}x)`,
      );
      rmSync(at('.espalier'), { recursive: true });
    }
  });
}

const [only] = process.argv.slice(2);
if (only !== 'grow') runOnShortRows();
if (only !== 'run') growOnDocuments();
