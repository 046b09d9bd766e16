import { getHeapStatistics } from 'node:v8';
import { mapInOrder, yieldIfBusy } from '../core/async.ts';
import { WaitingLine } from '../model/waiting.ts';
import type { Session } from '../session/session.ts';

/** Rows may finish out of order. Holding this many for each in flight keeps a slow one from stalling a stream. */
const ROWS_PER_SLOT = 4;
/** A round of batches may take a day, so it holds as many rows as OpenAI takes in one, if memory allows. */
const ROWS_IN_BATCHES = 50_000;
/** About three times what a waiting row with a short prompt takes. */
const HEAP_BYTES_A_ROW = 80_000;
/** The most results that wait for a slow row before them. */
const MOST_HELD = 50_000;
const TICK_MS = 250;
const TICKS_BEFORE_WARNING = 40;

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
 * Works at most `window` rows ahead of the reader, who may not want the rest. While one slow row is all that keeps
 * the reader waiting, the others go on, and their results are held.
 */
async function* pastSlowRows<Item, Result>(
  session: Session,
  rows: Iterable<Item> | AsyncIterable<Item>,
  work: (row: Item, index: number) => Promise<Result>,
  window: number,
): AsyncGenerator<Result> {
  const line = new WaitingLine<true>();
  const ended = new AbortController();
  let [due, started, slowTicks, isReaderWaiting] = [0, 0, 0, true];
  const ticker = setInterval(() => {
    slowTicks = isReaderWaiting && started > due ? slowTicks + 1 : 0;
    if (slowTicks === TICKS_BEFORE_WARNING && started > due + window)
      session.warn(`Row ${due + 1} is slow. Later rows are being answered, and will come out after it.`);
    line.advance();
  }, TICK_MS).unref();
  async function* inTurn() {
    const mayStart = () => started < due + window || slowTicks > 1 || undefined;
    for await (const row of rows) {
      started++;
      yield row;
      if (!mayStart()) await line.join(mayStart, ended.signal);
    }
  }
  try {
    for await (const result of mapInOrder(inTurn(), Math.max(window, MOST_HELD), work, window)) {
      [isReaderWaiting, slowTicks] = [false, 0];
      yield result;
      isReaderWaiting = true;
      due++;
      line.advance();
    }
  } finally {
    clearInterval(ticker);
    ended.abort();
  }
}

function usualAtOnce({ guards, concurrency }: Session): number {
  if (!guards.usesBatches) return concurrency;
  const rows = Math.min(ROWS_IN_BATCHES, getHeapStatistics().heap_size_limit / HEAP_BYTES_A_ROW);
  return Math.max(Math.floor(rows / ROWS_PER_SLOT), concurrency);
}

/**
 * The one loop over rows. It gives their results in order, as they are due, and reports progress. After a failure
 * it starts no new row, waits for those in flight, and throws the error of the earliest.
 */
export async function* streamRows<Item, Result>(
  session: Session,
  rows: Iterable<Item> | AsyncIterable<Item>,
  work: (row: Item, index: number) => Promise<Result>,
  { activity, done = 0, total, atOnce = usualAtOnce(session) }: Pace,
): AsyncGenerator<Result> {
  const reporting = async (row: Item, index: number) => {
    const result = await work(row, index);
    session.progress(activity, ++done, total);
    await yieldIfBusy();
    return result;
  };
  if (total === undefined) yield* pastSlowRows(session, rows, reporting, atOnce * ROWS_PER_SLOT);
  else yield* mapInOrder(rows, Infinity, reporting, atOnce);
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
