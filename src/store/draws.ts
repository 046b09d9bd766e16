import type { Database, JsonBytes } from './database.ts';

/** Where paid replies are kept. */
export interface DrawLog<Reply> {
  get(key: string): Reply | undefined;
  /** Returns the reply that stands under the key: another process may have stored one first. */
  put(key: string, reply: Reply): Reply;
}

/** Limits a log to recent draws. An older one counts as absent, and the new draw takes its place. */
export interface Recency {
  /** In milliseconds since 1970, as `at` is. */
  since: number;
  /** Told of each draw that is given, and when it was made. */
  onUse(key: string, at: number, isNew: boolean): void;
}

/** `live` marks draws that answer production rows, which pruning removes. */
export function drawLog<Reply>(
  store: Database,
  live: boolean,
  table: 'draws' | 'embeddings' = 'draws',
  recency?: Recency,
): DrawLog<Reply> {
  const since = recency?.since ?? Number.MIN_SAFE_INTEGER;
  const get = (key: string) => {
    const row = store.get<[JsonBytes, number, number]>(
      `SELECT CAST(reply AS BLOB), live, at FROM ${table} WHERE key = ? AND at >= ?`,
      key,
      since,
    );
    if (!row) return undefined;
    const [reply, isLive, at] = row;
    // Once a measurement rests on a draw, pruning must leave it.
    if (isLive && !live) store.run(`UPDATE ${table} SET live = 0 WHERE key = ?`, key);
    recency?.onUse(key, at, false);
    return store.parse<Reply>(reply);
  };
  const insert = `INSERT INTO ${table} VALUES (?, ?, ?, ?)
    ON CONFLICT (key) DO UPDATE SET reply = excluded.reply, live = excluded.live, at = excluded.at WHERE at < ?`;
  return {
    get,
    put(key, reply) {
      const at = Math.max(Date.now(), since);
      if (store.run(insert, key, JSON.stringify(reply), Number(live), at, since) === 0)
        return get(key) ?? reply;
      recency?.onUse(key, at, true);
      return reply;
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
