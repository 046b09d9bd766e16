import type { Database, JsonBytes } from './database.ts';

export interface Looks {
  /** The different tests that have read any of these rows, this one included. */
  count: number;
  /** The sum of their chances of a false certificate. Each showed its score, so none counts for less than this one. */
  risk: number;
}

/**
 * Records a test on sealed rows. `id` covers all that decides its result, so an identical rerun adds nothing.
 * Tests count together when they share a row, so adding a few rows resets nothing.
 */
export function recordLook(store: Database, id: string, risk: number, rows: readonly string[]): Looks {
  const mine = new Set(rows);
  return store.transaction(() => {
    store.run('INSERT OR IGNORE INTO looks VALUES (?, ?, ?)', id, risk, JSON.stringify(rows));
    const related = store
      .all<[number, JsonBytes]>('SELECT risk, CAST(rows AS BLOB) FROM looks ORDER BY rowid')
      .filter(([, theirs]) => store.parse<string[]>(theirs).some((row) => mine.has(row)));
    return {
      count: related.length,
      risk: related.reduce((total, [each]) => total + Math.max(each, risk), 0),
    };
  });
}

/** Notes rows that a search, a lesson or an evaluation has read. */
export function markSearched(store: Database, rows: readonly string[]): void {
  store.run('INSERT OR IGNORE INTO searched SELECT value FROM json_each(?)', JSON.stringify(rows));
}

export function countSearched(store: Database, rows: readonly string[]): number {
  const sql = 'SELECT count(*) FROM searched WHERE row IN (SELECT value FROM json_each(?))';
  return store.get<[number]>(sql, JSON.stringify(rows))?.[0] ?? 0;
}
