import type { Database } from './database.ts';

/** The services keep a batch's results for 29 or 30 days. */
const RESULTS_KEPT_MS = 29 * 86_400_000;

/** A batch that was, or may have been, submitted. It holds no text: its results stay with the service. */
export interface StoredBatch {
  /** Ours. The id of each of its requests begins with it. */
  id: string;
  /** The service's, once that is known. */
  remote: string | null;
  /** By which the service's can be found. */
  clue: string;
  at: number;
}

/** Where the request for a draw is. */
export interface Place {
  batch: StoredBatch;
  position: number;
}

export function placeOf(store: Database, key: string): Place | undefined {
  const sql = 'SELECT id, remote, clue, at, position FROM batched JOIN batches ON batch = id WHERE key = ?';
  const row = store.get<[string, string | null, string, number, number]>(sql, key);
  if (!row) return undefined;
  const [id, remote, clue, at, position] = row;
  return { batch: { id, remote, clue, at }, position };
}

/** Records a batch before it is submitted. False if another process has recorded one of these draws first. */
export function recordBatch(
  store: Database,
  { id, clue, at }: StoredBatch,
  keys: readonly string[],
): boolean {
  const list = JSON.stringify(keys);
  return store.transaction(() => {
    if (store.get('SELECT 1 FROM batched WHERE key IN (SELECT value FROM json_each(?))', list)) return false;
    store.run('INSERT INTO batches VALUES (?, NULL, ?, ?)', id, clue, at);
    store.run('INSERT INTO batched SELECT value, ?, key FROM json_each(?)', id, list);
    return true;
  });
}

export function confirmBatch(store: Database, id: string, remote: string): void {
  store.run('UPDATE batches SET remote = ? WHERE id = ?', remote, id);
}

/** For a batch that the service is known not to have. */
export function forgetBatch(store: Database, id: string): void {
  store.transaction(() => {
    store.run('DELETE FROM batched WHERE batch = ?', id);
    store.run('DELETE FROM batches WHERE id = ?', id);
  });
}

export function isKnownBatch(store: Database, remote: string): boolean {
  return store.get('SELECT 1 FROM batches WHERE remote = ?', remote) !== undefined;
}

/** Frees a draw to be asked for again. */
export function forgetPlace(store: Database, key: string, { batch }: Place): void {
  store.run('DELETE FROM batched WHERE key = ? AND batch = ?', key, batch.id);
}

/** Forgets requests only once their draws are stored, or their results are gone, so that none is paid for twice. */
export function forgetFinishedBatches(store: Database): void {
  store.transaction(() => {
    store.run('DELETE FROM batches WHERE at < ?', Date.now() - RESULTS_KEPT_MS);
    store.run(
      'DELETE FROM batched WHERE key IN (SELECT key FROM draws) OR batch NOT IN (SELECT id FROM batches)',
    );
    store.run('DELETE FROM batches WHERE id NOT IN (SELECT batch FROM batched)');
  });
}
