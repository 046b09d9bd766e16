import type { CarriedStudent, Protocol } from '../protocol/types.ts';
import { fitStudent } from '../student/fit.ts';
import type { Prediction } from '../student/predict.ts';
import type { Measurer } from './measurer.ts';
import { type Row, type Split, sourcesOf, unseenBy } from './split.ts';
import { labelledAmong, trainingOn } from './teaching.ts';

/**
 * Makes a student's own rows measurable as the search measured them: it is fitted again in folds, and each row is
 * answered by a fit that left it out. Gives those rows.
 */
async function refitInFolds(measurer: Measurer, student: CarriedStudent, split: Split): Promise<Row[]> {
  const { domain, session } = measurer;
  const { features, embedder: wanted } = student.classifier;
  const sources = new Set(student.sources);
  const unsealed = [...split.sides.unsealed, ...split.picked];
  const taught = labelledAmong(
    domain,
    unsealed.filter(({ task }) => sources.has(task.key)),
  );
  const embedder = wanted && (await session.embedder(wanted.name));
  const { outOfFold } = await fitStudent({
    ...(await trainingOn({ domain, session, embedder }, taught)),
    features,
    onProgress: (done, total) => session.progress('Fitting the student in folds', done, total),
  });
  const predictions = taught.map(({ row }, index) => [row.task.key, outOfFold[index] as Prediction] as const);
  measurer.outOfFold.set(student, new Map(predictions));
  return taught.map(({ row }) => row);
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
