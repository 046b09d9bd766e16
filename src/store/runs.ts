import type { Database, JsonBytes } from './database.ts';

export type RunKind = 'grow' | 'certify' | 'eval' | 'run' | 'serve' | 'nursery';

export interface StoredRun {
  id: string;
  kind: RunKind;
  record: unknown;
}

/** Replaces any earlier record under the same id, so that a rerun does not pile up. */
export function saveRun(store: Database, id: string, kind: RunKind, record: unknown): void {
  store.run('INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)', id, kind, Date.now(), JSON.stringify(record));
}

export function saveTrace(store: Database, run: string, position: number, trace: unknown): void {
  store.run(
    'INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?)',
    run,
    position,
    Date.now(),
    JSON.stringify(trace),
  );
}

export function appendTrace(store: Database, run: string, trace: unknown): void {
  const sql = 'INSERT INTO traces SELECT ?, coalesce(max(position) + 1, 0), ?, ? FROM traces WHERE run = ?';
  store.run(sql, run, Date.now(), JSON.stringify(trace), run);
}

/** Oldest first. */
export function allRuns(store: Database): StoredRun[] {
  return store
    .all<[string, RunKind, string]>('SELECT id, kind, record FROM runs ORDER BY at, rowid')
    .map(([id, kind, record]) => ({ id, kind, record: store.parse(record) }));
}

/** The newest run of a kind whose id begins with `prefix`. */
export function findRun<Record>(
  store: Database,
  kind: RunKind,
  prefix = '',
): { id: string; record: Record } | undefined {
  const sql =
    'SELECT id, CAST(record AS BLOB) FROM runs WHERE kind = ? AND substr(id, 1, ?) = ? ORDER BY at DESC, rowid DESC LIMIT 1';
  const row = store.get<[string, JsonBytes]>(sql, kind, prefix.length, prefix);
  return row && { id: row[0], record: store.parse<Record>(row[1]) };
}

export function tracesOf<Trace>(store: Database, run: string): Trace[] {
  return store
    .all<[JsonBytes]>('SELECT CAST(trace AS BLOB) FROM traces WHERE run = ? ORDER BY position', run)
    .map(([trace]) => store.parse<Trace>(trace));
}

/** Erases what `run` and `serve` stored before a time. Searches, certificates and looks stay. */
export function pruneRuns(store: Database, before: number): { runs: number; traces: number; draws: number } {
  store.execute('PRAGMA secure_delete = ON');
  const production = "SELECT id FROM runs WHERE kind IN ('run', 'serve')";
  const removed = store.transaction(() => ({
    traces: store.run(`DELETE FROM traces WHERE at < ? AND run IN (${production})`, before),
    runs: store.run(
      `DELETE FROM runs WHERE at < ? AND id IN (${production}) AND id NOT IN (SELECT run FROM traces)`,
      before,
    ),
    draws: store.run('DELETE FROM draws WHERE live AND at < ?', before),
  }));
  store.execute('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
  return removed;
}
