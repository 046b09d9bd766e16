import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../core/errors.ts';
import { writeFileAtomic } from '../core/files.ts';
import { loadDomain } from '../domain/load.ts';
import { sampleWarnings } from '../measure/sample-warnings.ts';
import { splitDomain } from '../measure/split.ts';
import { checkModelName } from '../model/resolve.ts';
import { labelsIn } from './answer-kind.ts';
import type { Choices } from './choose.ts';
import { domainText } from './domain-text.ts';
import { readLog } from './logs/formats.ts';
import { readingOfLog } from './logs/reading.ts';
import { embedderNote, nextStep } from './next-step.ts';
import { type Reading, readingOfTable } from './reading.ts';
import { readSource, type Source } from './source.ts';
import { starterSource } from './starter.ts';

interface InitOptions extends Choices {
  /** The data file, or the files of a log. Without one, a starter's rows are written beside the domain. */
  from?: string | readonly string[];
  encoding?: string;
  out: string;
  force?: boolean;
  environment: Record<string, string | undefined>;
}

export interface InitResult {
  domain: string;
  dataset: string;
  format: Reading['format'];
  rows: number;
  input: string[];
  answer: string[];
  labels: string[] | null;
  teacher: string | null;
  /** Whether nothing was guessed. If not, the first notes may say what was. */
  sure: boolean;
  /** What must be corrected in the data before `command` works. */
  problem: string | null;
  notes: string[];
  command: string[];
}

const STARTER_FILE = 'generated-tickets.csv';

function assertWritable({ from, out, force }: InitOptions, paths: readonly string[]): void {
  const files = [from ?? []].flat();
  if (files.includes('-'))
    throw new InputError('--from', 'a domain cannot point at stdin', 'Save the rows to a file.');
  if (!/\.ya?ml$/i.test(out) || files.some((file) => paths.some((path) => resolve(file) === resolve(path)))) {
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

/** What `check` would say of the domain. */
async function checked(domainPath: string): Promise<{ problem: string | null; warnings: string[] }> {
  try {
    const domain = await loadDomain(domainPath);
    return { problem: null, warnings: sampleWarnings(domain, await splitDomain(domain, {})) };
  } catch (error) {
    if (error instanceof InputError) return { problem: error.message, warnings: [] };
    throw error;
  }
}

/** Columns that are named make the file a table, whatever it holds. */
async function readingOf({ records }: Source, files: readonly string[], file: string, options: InitOptions) {
  const log = options.input || options.answer ? undefined : readLog(records, options.teacher !== undefined);
  if (log) return readingOfLog(log, file, options);
  if (files.length > 1)
    throw new InputError('--from', 'only logs can be joined', 'Put the rows in one file.');
  return readingOfTable(
    records.map(({ row }) => row),
    file,
    options,
  );
}

/** Writes a domain file for a table or a log, or a starter with generated rows, and loads it as `grow` would. */
export async function initDomain(options: InitOptions): Promise<InitResult> {
  const { out } = options;
  const files = [options.from ?? []].flat();
  const [file = join(dirname(out), STARTER_FILE)] = files;
  if (options.teacher !== undefined) checkModelName(options.teacher);
  assertWritable(options, files.length === 0 ? [out, file] : [out]);
  const source = files.length === 0 ? starterSource() : await readSource(files, options);
  const { format, rows, draft, doubts, ...reading } = await readingOf(source, files, file, options);

  const isLog = format !== 'table';
  const dataset = isLog ? out.replace(/\.ya?ml$/i, '.rows.jsonl') : file;
  const path = pathFrom(dirname(out), dataset);
  const repeats = isLog && draft.teacher ? 'traffic' : undefined;
  const text = domainText({
    ...draft,
    name: basename(file).replace(/(?<=.)\.\w+(\.gz)?$/, ''),
    dataset: isLog ? { path, repeats } : { path, encoding: options.encoding },
    origin: isLog ? 'log' : files.length === 0 ? 'starter' : 'table',
  });
  const content = isLog ? rows.map((row) => `${JSON.stringify(row)}\n`) : source.content;
  if (content !== undefined) {
    assertWritable(options, [dataset]);
    writeFileAtomic(dataset, content);
  }
  writeFileAtomic(out, text);

  const { problem, warnings } = await checked(out);
  const distinctInputs = new Set(reading.inputTexts);
  const labels = labelsIn(draft.answer);
  const teacher = draft.teacher?.model;
  const { command, notes } = nextStep(
    out,
    repeats ? rows.length : distinctInputs.size,
    options.environment,
    teacher,
  );
  return {
    domain: out,
    dataset,
    format,
    rows: rows.length,
    input: reading.inputs,
    answer: reading.answers,
    labels: labels ?? null,
    teacher: teacher ?? null,
    sure: reading.sure && doubts.length === 0,
    problem,
    notes: [
      ...source.notes,
      ...doubts,
      ...reading.notes,
      ...(files.length > 0 ? warnings : []),
      ...(labels ? [embedderNote([...distinctInputs])] : []),
      ...notes,
    ],
    command,
  };
}
