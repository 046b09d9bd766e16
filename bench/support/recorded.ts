import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DomainSpec } from '../../src/entry/index.ts';
import { withPrice } from '../../src/model/prices.ts';
import { resolveModel } from '../../src/model/resolve.ts';
import type { NamedModel, Price } from '../../src/model/types.ts';
import { benchData } from './data.ts';

export interface Sample {
  text: string;
  inputTokens: number;
  outputTokens: number;
}

/** Public samples of real models, as a domain and one `recorded:` file for each model. */
export interface RecordedTask {
  name: string;
  normalize: 'python' | 'math';
  rows: { id: string; answer: string }[];
  models: { name: string; price: Price; samples: Map<string, Sample[]> }[];
}

const jsonLines = (path: string) =>
  readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Assumed, since the samples carry no token counts: dollars per million tokens in and out. */
const CRUX_PRICES: [RegExp, Price][] = [
  [/6\.7b/, { input: 0.2, output: 0.2 }],
  [/mixtral/, { input: 0.6, output: 0.6 }],
  [/3[34]b/, { input: 0.8, output: 0.8 }],
  [/gpt-3\.5/, { input: 1.5, output: 2 }],
  [/gpt-4/, { input: 30, output: 60 }],
];

export function cruxEval(): RecordedTask {
  const folder = benchData('cruxeval-samples');
  const models = readdirSync(folder)
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => {
      const name = file.replace('_temp0.8_output.json', '');
      const [inputTokens, outputTokens] = name.endsWith('+cot') ? [330, 250] : [250, 20];
      const generations: Record<string, string[]> = JSON.parse(
        readFileSync(join(folder, file), 'utf8'),
      ).raw_generations;
      const price = CRUX_PRICES.find(([pattern]) => pattern.test(name))?.[1];
      if (!price) throw new Error(`${file} has no assumed price.`);
      const samples = new Map(
        Object.entries(generations).map(([id, texts]) => [
          id,
          texts.map((text) => ({ text, inputTokens, outputTokens })),
        ]),
      );
      return { name, price, samples };
    });
  const rows = jsonLines(benchData('cruxeval', 'cruxeval.jsonl')).map(({ id, output }) => ({
    id,
    answer: output,
  }));
  return { name: 'cruxeval', normalize: 'python', rows, models };
}

/** Cost is output tokens, at one declared price for all models: the samples have no input counts or list prices. */
export function math500(): RecordedTask {
  const folder = benchData('math500-samples');
  const answers = new Map<string, string>();
  const models = readdirSync(folder)
    .filter((file) => file.endsWith('.jsonl'))
    .sort()
    .map((file) => {
      const samples = new Map<string, Sample[]>();
      for (const { problem_num, gold_answer, all_answers } of jsonLines(join(folder, file))) {
        const counted = (all_answers as [string | null, number][]).filter(([, tokens]) => tokens > 0);
        samples.set(
          String(problem_num),
          counted.map(([text, outputTokens]) => ({ text: text ?? '', inputTokens: 0, outputTokens })),
        );
        answers.set(String(problem_num), String(gold_answer));
      }
      return {
        name: file.replace(/^analysis_math500_|\.jsonl$/g, ''),
        price: { input: 0, output: 1 },
        samples,
      };
    });
  return {
    name: 'math500',
    normalize: 'math',
    rows: [...answers].map(([id, answer]) => ({ id, answer })),
    models,
  };
}

/** The split hashes the visible fields, so another `salt` gives another split of the same questions. */
export function domainSpecOf({ name, normalize, rows }: RecordedTask, salt = 0) {
  return {
    name,
    dataset: { rows: rows.map((row) => ({ ...row, question: `${salt}/${row.id}` })) },
    taskTemplate: '{{question}}',
    normalize,
    verifier: { type: 'composite', rules: [{ type: 'equals', fieldRef: 'answer' }] },
  } satisfies DomainSpec;
}

/** Writes a task's files, and returns the arguments of `espalier grow` that use them. */
export function writeRecorded(task: RecordedTask, folder: string): string[] {
  mkdirSync(folder, { recursive: true });
  const write = (file: string, lines: unknown[]) => {
    writeFileSync(join(folder, file), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
    return join(folder, file);
  };
  const spec = domainSpecOf(task);
  write('rows.jsonl', spec.dataset.rows);
  const flags = task.models.flatMap(({ name, price, samples }) => {
    const model = `recorded:${write(
      `${name}.jsonl`,
      [...samples].map(([id, drawn]) => ({ id, samples: drawn })),
    )}`;
    return ['--model', model, '--price', `${model}=${price.input},${price.output}`];
  });
  return [write('domain.json', [{ ...spec, dataset: { path: 'rows.jsonl' } }]), ...flags];
}

const temporaryFolders: string[] = [];
process.on('exit', () => {
  for (const folder of temporaryFolders) rmSync(folder, { recursive: true, force: true });
});

/** A folder that is removed at exit. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-bench-'));
  temporaryFolders.push(folder);
  return folder;
}

/** The task's priced `recorded:` models, once for each of `seeds` orders of the samples. */
export async function openRecorded(task: RecordedTask, seeds: number): Promise<NamedModel[][]> {
  const folder = temporaryFolder();
  writeRecorded(task, folder);
  const open = (seed: number) =>
    Promise.all(
      task.models.map(async ({ name, price }) =>
        withPrice(await resolveModel(`recorded:${join(folder, `${name}.jsonl`)}`, { seed }), price),
      ),
    );
  return Promise.all(Array.from({ length: seeds }, (_, seed) => open(seed)));
}
