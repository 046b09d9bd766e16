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

/**
 * Keeps the traces of a `run` or `serve`, writing them `groupSize` at a time; `flush` writes the rest. Each write
 * renews the run's record, through which alone a prune finds them.
 */
export function productionTraces(
  store: Database,
  run: string,
  kind: 'run' | 'serve',
  record: unknown,
  groupSize = 1,
) {
  const waiting: [position: number, trace: unknown][] = [];
  const flush = (): void => {
    const group = waiting.splice(0);
    if (group.length === 0) return;
    store.transaction(() => {
      saveRun(store, run, kind, record);
      for (const [position, trace] of group) saveTrace(store, run, position, trace);
    });
  };
  const keep = (position: number, trace: unknown): void => {
    if (waiting.push([position, trace]) >= groupSize) flush();
  };
  return { keep, flush };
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

/** 0 if there is no run of that kind. */
export function lastRunAt(store: Database, kind: RunKind): number {
  return store.get<[number | null]>('SELECT max(at) FROM runs WHERE kind = ?', kind)?.[0] ?? 0;
}

export function tracesOf<Trace>(store: Database, run: string): Trace[] {
  return store
    .all<[JsonBytes]>('SELECT CAST(trace AS BLOB) FROM traces WHERE run = ? ORDER BY position', run)
    .map(([trace]) => store.parse<Trace>(trace));
}
