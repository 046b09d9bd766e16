import { yieldIfBusy } from '../../../core/async.ts';
import type { Row } from '../../../measure/split.ts';
import { inputsOf, labelledAmong, trainingOn } from '../../../measure/teaching.ts';
import { mean } from '../../../stats/summary.ts';
import { type CurvePoint, type Draft, fitDraft } from '../../../student/draft.ts';
import type { StudentInput } from '../../../student/features.ts';
import type { TrainingRow } from '../../../student/training.ts';
import type { StudyView } from '../../study.ts';
import { spelt, teachingIn } from './rows.ts';

const SMALLEST_BATCH = 100;
/** Each batch adds this share to the keys that have been bought. */
const GROWTH = 0.3;
/** The last two batches must pay for themselves within so many rows of traffic, or within as many as the dataset has. */
const PAYBACK_ROWS = 10_000;
/** The saving is averaged over these shares of the errors that the target allows, which steadies it. */
const ERROR_SHARES = [0.5, 0.75, 1];

interface Progress extends CurvePoint {
  /** The share of search rows that the student could keep within the target. */
  saving: number;
}

/** A row with no key counts as an error, since nothing can agree there. */
function progressOf(draft: Draft, held: readonly TrainingRow[], aim: number, rows: number): Progress {
  const surestFirst = held
    .map(({ input, labels }) => ({ guess: draft.guess(input), labels }))
    .sort((a, b) => b.guess.lead - a.guess.lead);
  const errorPlaces = surestFirst.flatMap(({ guess, labels }, place) =>
    spelt(guess.labels) === spelt(labels) ? [] : place,
  );
  const kept = ERROR_SHARES.map(
    (share) => errorPlaces[Math.floor(share * (1 - aim) * held.length)] ?? held.length,
  );
  return {
    rows,
    heldOut: held.length,
    accuracy: 1 - errorPlaces.length / held.length,
    saving: mean(kept) / held.length,
  };
}

/** At first a student may grow more accurate and still save nothing, so either gain counts. */
function isWorthMore(history: readonly Progress[], paybackRows: number): boolean {
  const [before, , last] = history.slice(-3);
  if (!before || !last) return true;
  const gain = Math.max(last.saving - before.saving, last.accuracy - before.accuracy);
  return last.saving < 1 && gain * paybackRows > last.rows - before.rows;
}

/**
 * Buys keys in batches for the rows on which a student is least sure, until more no longer raise the saving. The search
 * rows stay random: they judge each batch, and no draft learns from them. Gives the student's accuracy after each batch.
 */
export async function buyWhereUnsure(
  study: StudyView,
  unlogged: readonly Row[],
  buy: (rows: readonly Row[]) => Promise<unknown>,
): Promise<CurvePoint[] | undefined> {
  if (unlogged.length === 0) return undefined;
  const { plan, measurer, odds } = study;
  const { domain, session } = measurer;
  const teaching = teachingIn(plan);
  const trainingWith = (rows: readonly Row[]) => trainingOn(teaching, labelledAmong(domain, rows));
  const { rows: held } = await trainingWith(plan.scoring);
  const options = await trainingWith([...plan.training, ...plan.siblings]);
  const taught = [...options.rows];
  const inputs = await inputsOf(teaching, unlogged);
  const history: Progress[] = [];
  const paybackRows = Math.max(
    PAYBACK_ROWS,
    plan.scoring.length + plan.training.length + plan.siblings.length,
  );
  const pool = unlogged.map((row, at) => ({ row, input: inputs[at] as StudentInput, lead: 0 }));
  let draft: Draft | undefined;
  while (taught.length > 0) {
    session.progress('Choosing what to ask the teacher');
    draft = await fitDraft({ ...options, rows: taught, warmStart: draft });
    history.push(progressOf(draft, held, odds.aim, taught.length));
    if (pool.length === 0 || !isWorthMore(history, paybackRows)) break;
    for (const each of pool) {
      each.lead = draft.guess(each.input).lead;
      await yieldIfBusy();
    }
    pool.sort((a, b) => a.lead - b.lead);
    const count = Math.max(SMALLEST_BATCH, Math.round(GROWTH * taught.length));
    const batch = pool.splice(0, count).map(({ row }) => row);
    await buy(batch);
    for (const row of (await trainingWith(batch)).rows) taught.push(row);
  }
  return history.map(({ saving, ...point }) => point);
}
