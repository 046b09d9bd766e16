import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../core/errors.ts';
import { writeFileAtomic } from '../core/files.ts';
import { asText } from '../core/json.ts';
import { loadDomain } from '../domain/load.ts';
import { countsOf } from '../stats/summary.ts';
import { type AnswerKind, answerKindOf, labelsIn } from './answer-kind.ts';
import { type Choices, chooseColumns, namesOf } from './choose.ts';
import { domainText } from './domain-text.ts';
import { embedderNote, nextStep } from './next-step.ts';
import { answerNotes, repeatNotes, unusedNotes } from './notes.ts';
import { readSource } from './source.ts';
import { starterSource } from './starter.ts';

interface InitOptions extends Choices {
  /** The data file. Without one, a starter's rows are written beside the domain. */
  from?: string;
  encoding?: string;
  out: string;
  force?: boolean;
  environment: Record<string, string | undefined>;
}

export interface InitResult {
  domain: string;
  dataset: string;
  rows: number;
  input: string[];
  answer: string[];
  labels: string[] | null;
  /** Whether the columns were named, confirmed or plain to see. */
  sure: boolean;
  /** What must be corrected in the data before `command` works. */
  problem: string | null;
  notes: string[];
  command: string[];
}

const STARTER_FILE = 'generated-tickets.csv';

function assertWritable({ from, out, force }: InitOptions, paths: readonly string[]): void {
  if (from === '-')
    throw new InputError('--from', 'a domain cannot point at stdin', 'Save the rows to a file.');
  if (!/\.ya?ml$/i.test(out) || (from !== undefined && resolve(from) === resolve(out))) {
    throw new InputError(
      '--out',
      `\`${out}\` cannot be the domain file`,
      'Give a new name that ends in .yaml.',
    );
  }
  const taken = force ? undefined : paths.find((path) => existsSync(path));
  if (taken)
    throw new InputError(taken, 'this file exists', 'Add --force to replace it, or choose another --out.');
}

/** Relative, so that the two files can move together, unless they share no folder but the root. */
function pathFrom(folder: string, file: string): string {
  const topOf = (path: string) => resolve(path).split(sep, 2).join(sep);
  const path =
    topOf(folder) === topOf(file) || dirname(file) === folder ? relative(folder, file) : resolve(file);
  return path.replaceAll(sep, '/');
}

async function problemIn(domainPath: string, rows: number): Promise<string | null> {
  try {
    await (await loadDomain(domainPath)).instances(rows);
    return null;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

/** Writes a domain file for a data file, or a starter with generated rows, and loads it as `grow` would. */
export async function initDomain(options: InitOptions): Promise<InitResult> {
  const { from, out } = options;
  const dataset = from ?? join(dirname(out), STARTER_FILE);
  assertWritable(options, from === undefined ? [out, dataset] : [out]);
  const source = from === undefined ? starterSource(dataset) : await readSource(from, options);
  const { rows } = source;
  const { inputs, answers, unused, sure } = await chooseColumns(rows, dataset, options);
  const [only] = answers.length === 1 ? answers : [];
  const answer: AnswerKind = only ? answerKindOf(only) : { kind: 'fields', keys: namesOf(answers) };

  const text = domainText({
    name: basename(dataset).replace(/(?<=.)\.\w+(\.gz)?$/, ''),
    dataset: { path: pathFrom(dirname(out), source.path), encoding: options.encoding },
    inputs,
    answer,
    answerCaption: only?.caption,
    generated: from === undefined,
  });
  if (source.content !== undefined) writeFileAtomic(source.path, source.content);
  writeFileAtomic(out, text);

  const distinctInputs = countsOf(rows.map((_, at) => asText(inputs.map(({ texts }) => texts[at]))));
  const { command, notes } = nextStep(out, distinctInputs.size, options.environment);
  return {
    domain: out,
    dataset,
    rows: rows.length,
    input: namesOf(inputs),
    answer: namesOf(answers),
    labels: labelsIn(answer) ?? null,
    sure,
    problem: await problemIn(out, rows.length),
    notes: [
      ...source.notes,
      ...answerNotes(answer, answers, rows.length),
      ...repeatNotes([...distinctInputs.values()]),
      ...unusedNotes(unused),
      ...(labelsIn(answer) ? [embedderNote([...distinctInputs.keys()])] : []),
      ...notes,
    ],
    command,
  };
}
