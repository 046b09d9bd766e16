import { mapInOrder, yieldIfBusy } from '../core/async.ts';
import type { Session } from '../session/session.ts';

/** Rows may finish out of order. Holding this many for each in flight keeps a slow one from stalling a stream. */
const ROWS_PER_SLOT = 4;

export interface Pace {
  /** Names the work in progress lines. */
  activity: string;
  /** For progress lines: the rows that were done before these, and the rows in all. */
  done?: number;
  total?: number;
  /** The most rows in flight. Defaults to the session's concurrency. */
  atOnce?: number;
}

/**
 * The one loop over rows. It gives their results in order, as they are due, and reports progress. After a failure
 * it starts no new row, waits for those in flight, and throws the error of the earliest.
 */
export async function* streamRows<Item, Result>(
  session: Session,
  rows: Iterable<Item> | AsyncIterable<Item>,
  work: (row: Item, index: number) => Promise<Result>,
  { activity, done = 0, total, atOnce = session.concurrency }: Pace,
): AsyncGenerator<Result> {
  const held = total === undefined ? atOnce * ROWS_PER_SLOT : Infinity;
  const reporting = async (row: Item, index: number) => {
    const result = await work(row, index);
    session.progress(activity, ++done, total);
    await yieldIfBusy();
    return result;
  };
  yield* mapInOrder(rows, held, reporting, total === undefined ? held : atOnce);
}

/** The results of a list of rows. */
export async function runRows<Item, Result>(
  session: Session,
  rows: readonly Item[],
  work: (row: Item, index: number) => Promise<Result>,
  pace: Pace,
): Promise<Result[]> {
  const results: Result[] = [];
  for await (const result of streamRows(session, rows, work, { total: rows.length, ...pace }))
    results.push(result);
  return results;
}
