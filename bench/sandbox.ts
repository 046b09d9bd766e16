/** Runs HumanEval-X's JavaScript references, mutants of them, and hostile programs through the sandbox. */
import { readRows } from '../src/data/rows.ts';
import { runCodeTests } from '../src/sandbox/index.ts';
import { benchData } from './support/data.ts';

const MAX_MS = 2000;
const MAX_RESIDENT_MB = 300;

const HOSTILE = {
  'endless loop': '() => { for (;;); }',
  'endless loop that catches': '() => { for (;;) try { for (;;); } catch {} }',
  'loop over fill': '() => { const big = new Array(1e6).fill(0); for (;;) big.fill(1); }',
  'loop over sort': '() => { const big = Array.from({ length: 2e5 }, Math.random); for (;;) big.sort(); }',
  'backtracking regex': '() => /^(a+)+$/.test("a".repeat(50) + "b")',
  'endless promises': 'async () => { for (;;) await 0; }',
  'one huge allocation': '() => new Uint8Array(2e9).fill(1).length',
  'growing arrays': '() => { const all = []; for (;;) all.push(new Array(1e5).fill(1)); }',
  'growing objects': '() => { let list = null; for (;;) list = { list }; }',
  'huge result': '() => "x".repeat(1e7)',
  'deep recursion': 'function f(n) { return f(n + 1) + 1; }',
  'deep recursion in a built-in': '() => JSON.parse("[".repeat(1e6))',
  process: '() => process.env',
  'process through Function': '() => (() => {}).constructor("return process")().pid',
  require: '() => require("node:fs")',
  import: '() => import("node:fs")',
};

/** The first that applies makes a problem's mutant. */
const MUTATIONS: [RegExp, string][] = [
  [/ ===? /, ' != '],
  [/ < /, ' >= '],
  [/ > /, ' <= '],
  [/ \+ /, ' - '],
  [/ \* /, ' + '],
  [/\breturn /, 'return !'],
];

/** These references fail their own tests under Node as well. */
const WRONG_REFERENCES = ['112', '155'];
/** Its mutation changes no result on the dataset's tests. */
const UNNOTICED_MUTANT = '124';

const numberOf = (id: unknown) => String(id).replace('JavaScript/', '');

function whyItFails(id: string, solution: string): string {
  if (solution.includes('require(')) return 'reference needs a Node module';
  return WRONG_REFERENCES.includes(id) ? 'reference is wrong' : 'reference fails';
}

function hostileCases(): boolean {
  let contained = true;
  for (const [name, code] of Object.entries(HOSTILE)) {
    const start = performance.now();
    const result = runCodeTests({ code, tests: [{ input: 0, expected: 0 }] });
    const ms = Math.round(performance.now() - start);
    contained &&= result.code === 'TEST_ERROR' && ms < MAX_MS;
    console.log(`${name.padEnd(30)} ${result.code} ${String(ms).padStart(5)} ms  ${result.message}`);
  }
  const peakMb = Math.round(process.resourceUsage().maxRSS / 1024);
  console.log(`Peak resident memory: ${peakMb} MB\n`);
  return contained && peakMb < MAX_RESIDENT_MB;
}

async function humanEval(): Promise<boolean> {
  const outcomes: { id: string; outcome: string }[] = [];
  const times: number[] = [];
  for await (const { row } of readRows(benchData('humaneval-x-js', 'humaneval_js.jsonl.gz'))) {
    const [id, solution, tests] = [numberOf(row.task_id), String(row.canonical_solution), String(row.test)];
    // A few problems define their test function and never call it.
    const testName = /const (test\w+)/.exec(tests)?.[1];
    const script = !testName || tests.includes(`${testName}()`) ? tests : `${tests}\n${testName}()`;
    const run = (body: string) => runCodeTests({ code: row.prompt + body, script });
    const start = performance.now();
    const reference = run(solution);
    times.push(performance.now() - start);
    if (!reference.passed) console.log(`${id}: ${reference.message}`);
    outcomes.push({ id, outcome: reference.passed ? 'reference passes' : whyItFails(id, solution) });
    const mutation = MUTATIONS.find(([pattern]) => pattern.test(solution));
    if (!reference.passed || !mutation) continue;
    outcomes.push({
      id,
      outcome: run(solution.replace(...mutation)).passed ? 'mutant passes' : 'mutant fails',
    });
  }
  const idsWith = (outcome: string) =>
    outcomes.filter((item) => item.outcome === outcome).map(({ id }) => id);
  for (const outcome of new Set(outcomes.map((item) => item.outcome))) {
    const ids = idsWith(outcome);
    console.log(`${outcome}: ${ids.length}${ids.length <= 10 ? ` (${ids.join(', ')})` : ''}`);
  }
  console.log(`Median time per reference: ${times.sort((a, b) => a - b)[times.length >> 1]?.toFixed(1)} ms`);
  return (
    idsWith('reference fails').length === 0 && idsWith('mutant passes').every((id) => id === UNNOTICED_MUTANT)
  );
}

const results = [hostileCases(), await humanEval()];
process.exitCode = results.every(Boolean) ? 0 : 1;
