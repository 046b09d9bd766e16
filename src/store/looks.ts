import type { Database, JsonBytes } from './database.ts';

/** The ids of the looks that read any of these rows, oldest first. So adding a few rows resets nothing. */
export function looksAt(store: Database, rows: readonly string[]): string[] {
  const mine = new Set(rows);
  return store
    .all<[string, JsonBytes]>('SELECT id, CAST(rows AS BLOB) FROM looks ORDER BY rowid')
    .filter(([, theirs]) => store.parse<string[]>(theirs).some((row) => mine.has(row)))
    .map(([id]) => id);
}

/**
 * Records a look at sealed rows, and returns its number among those that share a row with it, from 1. `id` covers
 * all that decides its result, so an identical rerun adds nothing and keeps its number.
 */
export function recordLook(store: Database, id: string, risk: number, rows: readonly string[]): number {
  return store.transaction(() => {
    store.run('INSERT OR IGNORE INTO looks VALUES (?, ?, ?)', id, risk, JSON.stringify(rows));
    return looksAt(store, rows).indexOf(id) + 1;
  });
}

/** How one protocol did against one goal. All but the last two are fingerprints. */
export interface Test {
  /** The protocol, its models and the rows. */
  tested: string;
  goal: string;
  answers: string;
  grades: string;
  /** The number of the look that paid for it. */
  look: number;
  passed: boolean;
}

export function recordTest(store: Database, { tested, goal, answers, grades, look, passed }: Test): void {
  store.run(
    'INSERT INTO tests VALUES (?, ?, ?, ?, ?, ?)',
    tested,
    goal,
    answers,
    grades,
    look,
    Number(passed),
  );
}

/** Newest first. */
export function testsOf(store: Database, tested: string): Test[] {
  const sql = 'SELECT goal, answers, grades, look, passed FROM tests WHERE tested = ? ORDER BY rowid DESC';
  return store
    .all<[string, string, string, number, number]>(sql, tested)
    .map(([goal, answers, grades, look, passed]) => ({
      tested,
      goal,
      answers,
      grades,
      look,
      passed: passed === 1,
    }));
}

/** Notes rows that a search, a lesson or an evaluation has read. */
export function markSearched(store: Database, rows: readonly string[]): void {
  store.run('INSERT OR IGNORE INTO searched SELECT value FROM json_each(?)', JSON.stringify(rows));
}

export function countSearched(store: Database, rows: readonly string[]): number {
  const sql = 'SELECT count(*) FROM searched WHERE row IN (SELECT value FROM json_each(?))';
  return store.get<[number]>(sql, JSON.stringify(rows))?.[0] ?? 0;
}
