import { personsLabelsOf } from '../domain/sheets.ts';
import type { Domain } from '../domain/types.ts';
import { studentInputOf } from '../engine/insight.ts';
import { TEXTS_AT_ONCE } from '../experience/meaning.ts';
import type { CarriedStudent, Protocol } from '../protocol/types.ts';
import { fitStudent } from '../student/fit.ts';
import type { Prediction } from '../student/predict.ts';
import type { Measurer } from './measurer.ts';
import { runRows } from './row-runner.ts';
import { type Row, type Split, sourcesOf, unseenBy } from './split.ts';

/** A person's labels outrank a teacher's. Where labels alone make no answer, as with several fields, each whole answer is one label. */
export function labelsOf(domain: Domain, { instance }: Row): string[] | undefined {
  if (domain.classes?.isWholeAnswer) return personsLabelsOf(instance) ?? domain.keyLabelsOf(instance);
  const solution = domain.solutionOf(instance);
  return solution === undefined ? undefined : [solution];
}

/**
 * Makes a student's own rows measurable as the search measured them: it is fitted again in folds, and each row is
 * answered by a fit that left it out. Gives those rows.
 */
async function refitInFolds(measurer: Measurer, student: CarriedStudent, split: Split): Promise<Row[]> {
  const { domain, session } = measurer;
  const { features, embedder: wanted } = student.classifier;
  const sources = new Set(student.sources);
  const taught = [...split.sides.unsealed, ...split.picked].filter(
    (row) => sources.has(row.task.key) && labelsOf(domain, row),
  );
  const embedder = wanted && (await session.embedder(wanted.name));
  const read = async (row: Row) => ({
    input: await studentInputOf(row.task, embedder),
    labels: labelsOf(domain, row) ?? [],
    group: row.group ?? row.task.key,
  });
  const { outOfFold } = await fitStudent({
    rows: await runRows(session, taught, read, { activity: 'Reading rows', atOnce: TEXTS_AT_ONCE }),
    several: domain.classes?.isWholeAnswer && domain.classes.several,
    features,
    seed: session.seed,
    signal: session.signal,
    onProgress: (done, total) => session.progress('Fitting the student in folds', done, total),
  });
  const predictions = taught.map(({ task }, index) => [task.key, outOfFold[index] as Prediction] as const);
  measurer.outOfFold.set(student, new Map(predictions));
  return taught;
}

/**
 * The search rows of a student that has learned from them all. With a teacher there are none to measure: the rows
 * whose keys were not bought are the easy ones.
 */
export async function rowsOutOfFold(
  measurer: Measurer,
  protocols: readonly Protocol[],
  split: Split,
): Promise<Row[]> {
  const students = protocols.flatMap(({ student }) => student ?? []);
  if (students.length === 0 || measurer.domain.teacher || split.search.length === 0) return [];
  const otherSources = sourcesOf(protocols.map(({ examples, lessons }) => ({ examples, lessons })));
  let rows = unseenBy(otherSources, split.search, split);
  for (const student of students) {
    const refitted = new Set(await refitInFolds(measurer, student, split));
    rows = rows.filter((row) => refitted.has(row));
  }
  measurer.session.warn(
    'The student has learned from these rows, so each is answered by a new fit that left it out.',
  );
  return rows;
}
