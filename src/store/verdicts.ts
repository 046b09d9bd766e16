import type { Database } from './database.ts';

/** How long a verdict about a live model may be given again without asking the model. */
const HOUR_MS = 3_600_000;

/** The draws that a verdict may rest on. */
export interface Window {
  /** No draw from before this time is replayed. */
  since: number;
  /** Whether that holds for every model, and not only for live ones. */
  isFresh: boolean;
}

/**
 * Begins a verdict. One that was left unfinished keeps its window however long ago that was, so it resumes. So does
 * one that finished within the hour. Any other may replay the draws of the last hour, or none if it is to be fresh.
 */
export function beginVerdict(store: Database, id: string, isFresh: boolean): Window {
  return store.transaction(() => {
    const now = Date.now();
    const sql = 'SELECT since, fresh, finished FROM verdicts WHERE id = ?';
    const [since, wasFresh, finished] = store.get<[number, number, number | null]>(sql, id) ?? [0, 0, 0];
    const goesOn = finished === null ? wasFresh || !isFresh : !isFresh && finished > now - HOUR_MS;
    if (goesOn) return { since, isFresh: wasFresh === 1 };
    const window = { since: isFresh ? Math.max(now, since) + 1 : now - HOUR_MS, isFresh };
    store.run('INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, NULL)', id, window.since, Number(isFresh));
    return window;
  });
}

/** The hour runs from the verdict's newest draw, so replaying it never makes it younger. */
export function finishVerdict(store: Database, id: string, newestDraw: number): void {
  store.run('UPDATE verdicts SET finished = ? WHERE id = ?', newestDraw, id);
}
