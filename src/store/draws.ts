import type { Database, JsonBytes } from './database.ts';

/** Where paid replies are kept. */
export interface DrawLog<Reply> {
  get(key: string): Reply | undefined;
  /** Returns the reply that stands under the key: another process may have stored one first. */
  put(key: string, reply: Reply): Reply;
}

/** `live` marks draws that answer production rows, which pruning removes. */
export function drawLog<Reply>(
  store: Database,
  live: boolean,
  table: 'draws' | 'embeddings' = 'draws',
): DrawLog<Reply> {
  const get = (key: string) => {
    const row = store.get<[JsonBytes, number]>(
      `SELECT CAST(reply AS BLOB), live FROM ${table} WHERE key = ?`,
      key,
    );
    // Once a measurement rests on a draw, pruning must leave it.
    if (row?.[1] && !live) store.run(`UPDATE ${table} SET live = 0 WHERE key = ?`, key);
    return row && store.parse<Reply>(row[0]);
  };
  return {
    get,
    put(key, reply) {
      const sql = `INSERT OR IGNORE INTO ${table} VALUES (?, ?, ?, ?)`;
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
  /** Writes the draws that are still waiting. Call it before the store closes. */
  flush(): void;
}

const LONGEST_WAIT_MS = 25;

/**
 * Draws that arrive together are written together, before the process next waits for anything: a write costs
 * more than a draw from a model in memory.
 */
export function openJournal<State, Reply>(store: Database, id: string): Journal<State, Reply> {
  const saved = store.get<[JsonBytes]>('SELECT CAST(state AS BLOB) FROM checkpoints WHERE id = ?', id);
  const replayable = new Map(
    store.all<[string, JsonBytes]>('SELECT key, CAST(reply AS BLOB) FROM journal WHERE owner = ?', id),
  );
  let waiting: [key: string, reply: string][] = [];
  let writtenAt = Number.NEGATIVE_INFINITY;
  let scheduled: NodeJS.Immediate | undefined;

  function flush(): void {
    clearImmediate(scheduled);
    scheduled = undefined;
    if (waiting.length === 0) return;
    const sql = 'INSERT INTO journal SELECT ?, value ->> 0, value ->> 1, ? FROM json_each(?)';
    store.run(sql, id, Date.now(), JSON.stringify(waiting));
    waiting = [];
    writtenAt = performance.now();
  }

  function flushInBackground(): void {
    try {
      flush();
    } catch {
      // The next `put` writes at once, and meets the same error where it can be reported.
      writtenAt = Number.NEGATIVE_INFINITY;
    }
  }

  return {
    flush,
    resumed: saved && store.parse<State>(saved[0]),
    get(key) {
      const reply = replayable.get(key);
      return reply === undefined ? undefined : store.parse<Reply>(reply);
    },
    put(key, reply) {
      waiting.push([key, JSON.stringify(reply)]);
      if (performance.now() - writtenAt > LONGEST_WAIT_MS) flush();
      else scheduled ??= setImmediate(flushInBackground);
      return reply;
    },
    checkpoint(state) {
      store.transaction(() => {
        store.run(
          'INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)',
          id,
          JSON.stringify(state),
          Date.now(),
        );
        store.run('DELETE FROM journal WHERE owner = ?', id);
      });
      waiting = [];
      replayable.clear();
    },
  };
}
