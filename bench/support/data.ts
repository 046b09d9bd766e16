import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

/**
 * Each folder is a copy of files from this GitHub repository, commit and path. In a converted one, rows.jsonl
 * holds `{ id, text, label }`, and each other file holds one model's answers as `recorded:` reads them.
 */
const SOURCES = {
  'math500-samples': 'jkomiyama/BoInf-code-publish at fbcb0970b0, boinf/jsonl/',
  'cruxeval-samples': 'crux-eval/crux-eval.github.io at bbca815032, evaluation_results/',
  cruxeval: 'facebookresearch/cruxeval at 190faf16d1, data/',
  banking77: 'PolyAI-LDN/task-specific-datasets at 57ec275d80, banking_data/',
  'banking77-answers':
    'converted: banking77, stoyian/OCaTS at 26d5acf929, and the teacher recording of B0yko/taskdistill 0.1.1',
  misinfo: 'converted: tijana-zrnic/pac-labels at b415b58756, datasets/misinfo.csv',
  'mmlu-pro': 'converted: TIGER-AI-Lab/MMLU-Pro at f418b116db, eval_results/',
  'humaneval-x-js': 'THUDM/CodeGeeX at 2838420b7b, codegeex/benchmark/humaneval-x/js/data/',
  'json-patch-tests': 'json-patch/json-patch-tests at 2a928f9044',
};

/** The path of a public dataset, or of a file in it. Ends the process with directions if it is missing. */
export function benchData(folder: keyof typeof SOURCES, file = ''): string {
  const path = join(resolve(process.env.BENCH_DATA ?? 'bench/.cache/data'), folder, file);
  if (existsSync(path)) return path;
  console.error(`${path} is missing. Copy it from GitHub (${SOURCES[folder]}), or set BENCH_DATA.`);
  return process.exit(2);
}
