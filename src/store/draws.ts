import type { Database } from './database.ts';

/** Where paid replies are kept. */
export interface DrawLog<Reply> {
  get(key: string): Reply | undefined;
  /** Returns the reply that stands under the key: another process may have stored one first. */
  put(key: string, reply: Reply): Reply;
}

/** `live` marks draws that answer production rows, which pruning removes. */
export function drawLog<Reply>(store: Database, live: boolean): DrawLog<Reply> {
  const get = (key: string) => {
    const row = store.get<[string]>('SELECT reply FROM draws WHERE key = ?', key);
    return row && store.parse<Reply>(row[0]);
  };
  return {
    get,
    put(key, reply) {
      const sql = 'INSERT OR IGNORE INTO draws VALUES (?, ?, ?, ?)';
      return store.run(sql, key, JSON.stringify(reply), Number(live), Date.now()) > 0
        ? reply
        : (get(key) ?? reply);
    },
  };
}

/** The progress of a long job: a checkpoint, and only the draws made since. */
export interface Journal<State, Reply> extends DrawLog<Reply> {
  /** The last checkpoint when the journal was opened. */
  resumed: State | undefined;
  /** Saves a state and forgets the draws that led to it. */
  checkpoint(state: State): void;
}

export function openJournal<State, Reply>(store: Database, id: string): Journal<State, Reply> {
  const saved = store.get<[string]>('SELECT state FROM checkpoints WHERE id = ?', id);
  const replayable = new Map(
    store.all<[string, string]>('SELECT key, reply FROM journal WHERE owner = ?', id),
  );
  return {
    resumed: saved && store.parse<State>(saved[0]),
    get(key) {
      const reply = replayable.get(key);
      return reply === undefined ? undefined : store.parse<Reply>(reply);
    },
    put(key, reply) {
      store.run('INSERT INTO journal VALUES (?, ?, ?)', id, key, JSON.stringify(reply));
      return reply;
    },
    checkpoint(state) {
      store.transaction(() => {
        store.run('INSERT OR REPLACE INTO checkpoints VALUES (?, ?)', id, JSON.stringify(state));
        store.run('DELETE FROM journal WHERE owner = ?', id);
      });
    },
  };
}
