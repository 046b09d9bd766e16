import { personsLabelsOf } from '../../domain/sheets.ts';
import type { Domain } from '../../domain/types.ts';
import { embeddingOf, studentInputOf } from '../../engine/insight.ts';
import { TEXTS_AT_ONCE } from '../../experience/meaning.ts';
import { runRows } from '../../measure/row-runner.ts';
import { inputOf, type Row } from '../../measure/sample.ts';
import { type Teaching, trainingOn } from '../../measure/teaching.ts';
import { fitDraft } from '../../student/draft.ts';
import { fitStudent } from '../../student/fit.ts';
import type { Guess } from '../../student/predict.ts';
import { typicalAmong } from '../../student/typical.ts';

const FEWEST_ROWS = 20;
/** A label is doubted if a student that never saw it finds another answer this many times as likely. */
const DOUBTING_ODDS = 10;
/** The mean size of a cluster of unsure rows. */
const CLUSTER_ROWS = 5;
/** These bound the time that clustering takes. */
const MOST_CLUSTERS = 2000;
const MOST_CLUSTERED = 10_000;

/** A row's labels as they stand: a person's, or else its key or its teacher's logged answer. */
export function currentLabelsOf(domain: Domain, { instance }: Row): string[] | undefined {
  const logged = domain.teacher?.loggedReply(instance);
  const ofTeacher = () => (logged === undefined ? undefined : domain.classes?.labelsOf(domain.read(logged)));
  return personsLabelsOf(instance) ?? (domain.teacher ? ofTeacher() : domain.keyLabelsOf(instance));
}

interface Advising extends Teaching {
  /** The rows to learn from. All have labels. */
  taught: readonly Row[];
  /** The rows to guess at. They may be among those. */
  asked: readonly Row[];
}

/** A student's guess at each input, by a fit that never saw it. Empty if there is too little to learn from. */
export async function guessesAt({ taught, asked, ...teaching }: Advising): Promise<Map<string, Guess>> {
  const { domain, session, embedder } = teaching;
  // The repeats of an input share a fold, or each would vouch for the others' label.
  const labelled = taught.map((row) => ({
    row: { ...row, group: row.group ?? inputOf(row) },
    labels: currentLabelsOf(domain, row) ?? [],
  }));
  if (taught.length < FEWEST_ROWS || new Set(labelled.flatMap(({ labels }) => labels)).size < 2)
    return new Map();
  const options = await trainingOn(teaching, labelled);
  session.progress('Fitting a student');
  const places = new Map(taught.map((row, at) => [inputOf(row), at]));
  const outOfFold = asked.some((row) => places.has(inputOf(row)))
    ? (await fitStudent(options)).outOfFold
    : [];
  const draft = await fitDraft(options);
  const guess = async (row: Row): Promise<[string, Guess]> => [
    inputOf(row),
    outOfFold[places.get(inputOf(row)) ?? -1] ?? draft.guess(await studentInputOf(row.task, embedder)),
  ];
  return new Map(await runRows(session, asked, guess, { activity: 'Guessing', atOnce: TEXTS_AT_ONCE }));
}

/** The rows whose labels are probably wrong, the likeliest first. */
export function doubtedAmong<Each extends Row>(
  rows: readonly Each[],
  domain: Domain,
  guesses: ReadonlyMap<string, Guess>,
): Each[] {
  const leadOf = (row: Row) => guesses.get(inputOf(row))?.lead ?? 0;
  const differs = (row: Row) =>
    String(guesses.get(inputOf(row))?.labels.toSorted()) !== String(currentLabelsOf(domain, row));
  return rows
    .filter((row) => leadOf(row) >= Math.log(DOUBTING_ODDS) && differs(row))
    .sort((a, b) => leadOf(b) - leadOf(a));
}

/** The least sure first. Rows that confuse the same two labels teach much the same, so the nth is worth an nth. */
function byWorth<Each extends Row>(rows: readonly Each[], guesses: ReadonlyMap<string, Guess>): Each[] {
  const turns = new Map<string, number>();
  return rows
    .map((row) => ({ row, guess: guesses.get(inputOf(row)) }))
    .sort((a, b) => (a.guess?.lead ?? 0) - (b.guess?.lead ?? 0))
    .map(({ row, guess }) => {
      const pair = String(
        guess?.ranked
          .slice(0, 2)
          .map(({ label }) => label)
          .sort(),
      );
      const turn = turns.get(pair) ?? 0;
      turns.set(pair, turn + 1);
      return { row, dullness: (guess?.lead ?? 0) + Math.log1p(turn) };
    })
    .sort((a, b) => a.dullness - b.dullness)
    .map(({ row }) => row);
}

/** With embeddings, each row that is picked stands for a cluster of rows that are worth a label, and is no oddity. */
export async function mostInstructive<Each extends Row>(
  { session, embedder }: Pick<Advising, 'session' | 'embedder'>,
  rows: readonly Each[],
  guesses: ReadonlyMap<string, Guess>,
  count: number,
): Promise<Each[]> {
  const ranked = byWorth(rows, guesses);
  if (!embedder || count === 0 || count >= ranked.length || count > MOST_CLUSTERS)
    return ranked.slice(0, count);
  const shortlist = ranked.slice(0, guesses.size > 0 ? CLUSTER_ROWS * count : MOST_CLUSTERED);
  const embed = async ({ task }: Row) => (await embeddingOf(embedder, task)).vector;
  const vectors = await runRows(session, shortlist, embed, {
    activity: 'Clustering rows',
    atOnce: TEXTS_AT_ONCE,
  });
  const typical = (await typicalAmong(vectors, count)).map((place) => shortlist[place] as Each);
  return [...new Set([...typical, ...shortlist])].slice(0, count);
}
