import { StoppedError } from '../core/errors.ts';
import type { Database } from './database.ts';

const PRODUCTION = "SELECT id FROM runs WHERE kind IN ('run', 'serve')";
const IDLE_CHAINS = `SELECT id FROM (SELECT id, at FROM checkpoints UNION ALL SELECT owner, at FROM journal)
  GROUP BY id HAVING max(at) < ?`;

/** A chain goes whole or not at all, since it needs its checkpoint and every draw since to resume. */
function eraseChains(store: Database, before: number): number {
  const chains = store.all<[string]>(IDLE_CHAINS, before);
  for (const [id] of chains) {
    store.run('DELETE FROM checkpoints WHERE id = ?', id);
    store.run('DELETE FROM journal WHERE owner = ?', id);
  }
  return chains.length;
}

/** Deleted text stays in the write-ahead log until that is emptied, which a reader can prevent. */
function rewriteFiles(store: Database): void {
  store.execute('VACUUM');
  const [[isBlocked] = []] = store.all<[number]>('PRAGMA wal_checkpoint(TRUNCATE)');
  if (!isBlocked) return;
  throw new StoppedError(
    'storage',
    'Another process keeps reading the store, so the erased text is still in its files. Run the same command when that has ended.',
  );
}

/** Erases what `run` and `serve` stored before a time. Searches, certificates and looks stay. */
export function prune(
  store: Database,
  before: number,
): Record<'runs' | 'traces' | 'draws' | 'embeddings' | 'chains', number> {
  store.execute('PRAGMA secure_delete = ON');
  const erased = store.transaction(() => ({
    traces:
      store.run(`DELETE FROM traces WHERE at < ? AND run IN (${PRODUCTION})`, before) +
      store.run('DELETE FROM requests WHERE at < ?', before),
    runs: store.run(
      `DELETE FROM runs WHERE at < ? AND id IN (${PRODUCTION}) AND id NOT IN (SELECT run FROM traces)`,
      before,
    ),
    draws: store.run('DELETE FROM draws WHERE live AND at < ?', before),
    embeddings: store.run('DELETE FROM embeddings WHERE live AND at < ?', before),
    chains: eraseChains(store, before),
  }));
  rewriteFiles(store);
  return erased;
}
