import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** Each folder is an unchanged copy of files from this GitHub repository, commit and path. */
const SOURCES = {
  'math500-samples': 'jkomiyama/BoInf-code-publish at fbcb0970b0, boinf/jsonl/',
  'cruxeval-samples': 'crux-eval/crux-eval.github.io at bbca815032, evaluation_results/',
  cruxeval: 'facebookresearch/cruxeval at 190faf16d1, data/',
  banking77: 'PolyAI-LDN/task-specific-datasets at 57ec275d80, banking_data/',
  'humaneval-x-js': 'THUDM/CodeGeeX at 2838420b7b, codegeex/benchmark/humaneval-x/js/data/',
  'json-patch-tests': 'json-patch/json-patch-tests at 2a928f9044',
};

/** The path of a public dataset, or of a file in it. Ends the process with directions if it is missing. */
export function benchData(folder: keyof typeof SOURCES, file = ''): string {
  const path = join(resolve(process.env.BENCH_DATA ?? '../shared/data'), folder, file);
  if (existsSync(path)) return path;
  console.error(`${path} is missing. Copy it from GitHub (${SOURCES[folder]}), or set BENCH_DATA.`);
  return process.exit(2);
}
