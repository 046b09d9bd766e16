// What a student is taught: the one way from a domain's rows to the options of a fit.
import { mapConcurrently } from '../core/async.ts';
import { ProviderError, StoppedError } from '../core/errors.ts';
import { personsLabelsOf } from '../domain/sheets.ts';
import type { Domain } from '../domain/types.ts';
import { studentInputOf } from '../engine/insight.ts';
import { TEXTS_AT_ONCE } from '../experience/meaning.ts';
import type { Embedder } from '../model/embed/types.ts';
import type { Session } from '../session/session.ts';
import type { StudentInput } from '../student/features.ts';
import type { LabelName, TrainingOptions } from '../student/training.ts';
import { runRows } from './row-runner.ts';
import { type Row, unitOf } from './sample.ts';

export interface Teaching {
  domain: Domain;
  session: Session;
  embedder: Embedder | undefined;
}

export interface Labelled {
  row: Row;
  labels: string[];
}

/** A person's labels outrank a teacher's. Where labels alone make no answer, as with several fields, each whole answer is one label. */
export function labelsOf(domain: Domain, { instance }: Row): string[] | undefined {
  if (domain.classes?.isWholeAnswer) return personsLabelsOf(instance) ?? domain.keyLabelsOf(instance);
  const solution = domain.solutionOf(instance);
  return solution === undefined ? undefined : [solution];
}

/** Those of the rows that have keys. */
export function labelledAmong(domain: Domain, rows: readonly Row[]): Labelled[] {
  return rows.flatMap((row) => {
    const labels = labelsOf(domain, row);
    return labels ? [{ row, labels }] : [];
  });
}

/** Each label that the domain lists, in plain words: `card_arrival` and `cardArrival` are "card arrival". */
export function labelNamesOf({ classes }: Domain): LabelName[] {
  const inWords = (label: string) =>
    label
      .replace(/(?<=\p{Ll})(?=\p{Lu})|[_/.-]+/gu, ' ')
      .trim()
      .toLowerCase();
  const labels = (classes?.isWholeAnswer && classes.labels) || [];
  return labels.map((label) => ({ label, text: inWords(label) })).filter(({ text }) => text !== '');
}

/** Nothing can be fitted without every vector, so an embedder that fails stops the run. */
function stopOnOutage<Result>({ embedder }: Teaching, embedding: Promise<Result>): Promise<Result> {
  return embedding.catch((error) => {
    if (!(error instanceof ProviderError)) throw error;
    const message = `${embedder?.name} failed: ${error.message} Run the same command to resume.`;
    throw new StoppedError('outage', message);
  });
}

/** What a student reads of each row. */
export function inputsOf(teaching: Teaching, rows: readonly Row[]): Promise<StudentInput[]> {
  const { session, embedder } = teaching;
  const pace = { activity: embedder ? 'Embedding rows' : 'Reading rows', atOnce: TEXTS_AT_ONCE };
  return stopOnOutage(
    teaching,
    runRows(session, rows, ({ task }) => studentInputOf(task, embedder), pace),
  );
}

export async function trainingOn(teaching: Teaching, taught: readonly Labelled[]): Promise<TrainingOptions> {
  const { domain, session, embedder } = teaching;
  const inputs = await inputsOf(
    teaching,
    taught.map(({ row }) => row),
  );
  const embedded = async (name: LabelName) => ({
    ...name,
    vector: (await embedder?.embed(name.text))?.vector,
  });
  return {
    rows: taught.map(({ row, labels }, at) => ({
      input: inputs[at] as StudentInput,
      labels,
      group: unitOf(row),
    })),
    names: await stopOnOutage(teaching, mapConcurrently(labelNamesOf(domain), TEXTS_AT_ONCE, embedded)),
    several: domain.classes?.isWholeAnswer && domain.classes.several,
    features: embedder ? 'both' : 'ngrams',
    seed: session.seed,
    signal: session.signal,
  };
}
