import { yieldIfBusy } from '../core/async.ts';
import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import { seededRandom, shuffled } from '../core/random.ts';
import type { StudentFeatures } from '../protocol/student.ts';
import { centresOf, namesOf } from './centres.ts';
import { FeatureSpace, read, type StudentInput } from './features.ts';
import type { Classifier } from './predict.ts';
import { type Example, solve } from './solver.ts';

export interface TrainingRow {
  input: StudentInput;
  /** Exactly one, unless several may hold. */
  labels: readonly string[];
  /** Rows of one group are never split between fitting and scoring. Give equal inputs one group. */
  group?: string;
}

/** What a label is called, in plain words. */
export interface LabelName {
  label: string;
  text: string;
  vector?: Float32Array;
}

export interface TrainingOptions {
  rows: readonly TrainingRow[];
  /**
   * Each name is one more example of its label in every fit, and is never scored. A teacher picks labels by their
   * names, so an input that is like its answer's name also raises the confidence, by as much as the folds bear out.
   */
  names?: readonly LabelName[];
  /** Whether any number of labels may hold at once. */
  several?: boolean;
  features: StudentFeatures;
  seed?: string | number;
  signal?: AbortSignal;
}

export interface TrainingExample extends Example {
  row: TrainingRow;
}

/** Rows that were checked and read, once for all the fits that use them. */
export interface Training extends Required<Omit<TrainingOptions, 'rows' | 'names' | 'signal'>> {
  examples: TrainingExample[];
  names: Example[];
  labels: string[];
  dimensions: number;
  signal: AbortSignal | undefined;
}

/** With the limit on known n-grams, these keep any stored student under 10 MB, besides its labels' names. */
export const MOST_LABELS = 1000;
const MOST_DIMENSIONS = 4096;

function labelsOf(rows: readonly TrainingRow[], several: boolean): string[] {
  const bad = several ? -1 : rows.findIndex(({ labels }) => labels.length !== 1);
  if (bad >= 0)
    throw new InputError(
      `rows[${bad}]`,
      `it has ${rows[bad]?.labels.length} labels`,
      'Give one, or allow several.',
    );
  const labels = [...new Set(rows.flatMap((row) => row.labels))].sort();
  if (labels.length === 0) throw new InputError('student', 'no row has a label', 'Give labelled rows.');
  if (labels.length > MOST_LABELS) {
    const problem = `there are ${labels.length} labels, and a student can learn ${MOST_LABELS}`;
    throw new InputError('student', problem, 'Merge the rare ones.');
  }
  return labels;
}

/** An input whose every text field holds the name, since n-grams are told apart by their field. */
function inputNamed({ text, vector }: LabelName, like: JsonObject): StudentInput {
  const texts = Object.keys(like).filter((field) => typeof like[field] === 'string');
  return { fields: Object.fromEntries(texts.map((field) => [field, text])), vector };
}

export async function prepare(options: TrainingOptions): Promise<Training> {
  const { rows, several = false, features, seed = 0, signal } = options;
  const labels = labelsOf(rows, several);
  const columns = new Map(labels.map((label, column) => [label, column]));
  const dimensions = features === 'ngrams' ? 0 : (rows[0]?.input.vector?.length ?? 0);
  if (dimensions > MOST_DIMENSIONS) {
    const problem = `an embedding has ${dimensions} numbers, and a student can use ${MOST_DIMENSIONS}`;
    throw new InputError('student', problem, 'Use a smaller embedder.');
  }
  const examples: TrainingExample[] = [];
  for (const [index, row] of rows.entries()) {
    const key = [...new Set(row.labels)].map((label) => columns.get(label) ?? 0);
    examples.push({ row, key, reading: read(row.input, features, dimensions, `rows[${index}]`) });
    await yieldIfBusy();
    signal?.throwIfAborted();
  }
  const names = (options.names ?? []).flatMap((name) => {
    const column = columns.get(name.label);
    const input = inputNamed(name, rows[0]?.input.fields ?? {});
    return column === undefined
      ? []
      : { key: [column], reading: read(input, features, dimensions, name.label) };
  });
  return { examples, names, labels, several, features, dimensions, seed, signal };
}

/** Deals whole groups into at most `count` folds of about one size. Labels play no part in it. */
export function foldsOf({ examples, seed }: Training, count: number): TrainingExample[][] {
  const groups = new Map<string | number, TrainingExample[]>();
  examples.forEach((example, index) => {
    const name = example.row.group ?? index;
    const group = groups.get(name) ?? [];
    groups.set(name, group);
    group.push(example);
  });
  const largestFirst = shuffled(seededRandom(seed, 'folds'), [...groups.values()]).sort(
    (a, b) => b.length - a.length,
  );
  const folds = Array.from({ length: Math.min(count, groups.size) }, (): TrainingExample[] => []);
  for (const group of largestFirst) {
    const smallest = folds.reduce((a, b) => (b.length < a.length ? b : a));
    for (const example of group) smallest.push(example);
  }
  return folds;
}

/**
 * The inverse of the penalty. Features have unit length, and the loss is a sum, so the penalty fades as rows
 * are added. Among more labels, the right one needs a longer lead, and longer still to beat its own
 * absence. Accuracy is nearly flat for a factor of 3 each way.
 */
export const freedomFor = (labels: number, several: boolean) =>
  2 * (several ? Math.min(labels, 100) : Math.sqrt(labels));

/** What a fit leaves for a later one to start from. */
export type Residuals = Map<TrainingRow, Float32Array>;

/** Fits to `examples` and the labels' names alone. It starts from `residuals`, and leaves its own there. */
export async function train(
  { names, labels, several, dimensions, seed, signal }: Training,
  examples: readonly TrainingExample[],
  residuals: Residuals = new Map(),
): Promise<Classifier> {
  const all = [...examples, ...names];
  const readings = all.map(({ reading }) => reading);
  const space = FeatureSpace.of(readings, dimensions, labels.length);
  // Each example gets its own copy, since one row may be given twice.
  const own = examples.map(({ row }) => residuals.get(row)?.slice() ?? new Float32Array(labels.length));
  const weights = await solve({
    examples: all,
    space,
    labels: labels.length,
    several,
    freedom: freedomFor(labels.length, several),
    residuals: [...own, ...names.map(() => new Float32Array(labels.length))],
    random: seededRandom(seed, 'order'),
    signal,
  });
  examples.forEach(({ row }, index) => {
    residuals.set(row, own[index] as Float32Array);
  });
  const centres = await centresOf(space, all, several, seededRandom(seed, 'centres'));
  const mayBeEmpty = examples.some(({ key }) => key.length === 0);
  return { labels, several, mayBeEmpty, space, weights, centres, names: namesOf(space, names) };
}

export function isRight({ row, key }: TrainingExample, answer: readonly string[]): boolean {
  return answer.length === key.length && answer.every((label) => row.labels.includes(label));
}
