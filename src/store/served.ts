import type { Json, JsonObject } from '../core/json.ts';
import type { Database, JsonBytes } from './database.ts';
import type { History, Totals } from './history.ts';

/**
 * How a request came to be kept. Only `random` ones are a sample of the traffic. A `picked` one was handed to the
 * teacher, a `local` one has no key and only waits for feedback, and `feedback` has a key that someone volunteered.
 */
export const REQUEST_KINDS = ['random', 'picked', 'local', 'feedback'] as const;

export interface KeptRequest {
  /** The id of its reply. */
  id: string;
  kind: (typeof REQUEST_KINDS)[number];
  /** When it arrived, in milliseconds since 1970. */
  at: number;
  fields: JsonObject;
  /** What the client was given. */
  output: Json;
  /** The right answer as a model would write it, if one is known. */
  key?: string;
  /** The number of the test that it was drawn for. */
  test?: number;
}

export interface Version {
  number: number;
  at: number;
  /** Of its certificate, which holds that of its protocol. */
  hash: string;
  /** The folder of its protocol and certificate, from the store's. */
  folder: string;
  target: number;
  /** Its certificate, in a sentence. */
  statement: string;
  /** The rows of its test, those on which it agreed, and the share that it answered locally, if known. */
  n: number;
  correct: number;
  localShare?: number;
}

/** Protocols that are frozen, and wait for later traffic to test them. */
export interface Test {
  number: number;
  risk: number;
  /** The hash of the stored ladder. */
  ladder: string;
  rows: number;
  drawn: number;
  /** The keys that they learned from, less any from before the last alarm. */
  learnedFrom: number;
}

export interface Progress {
  /** How many keys have ever been kept, and the count at which the next search is due. */
  keys: number;
  searchAt: number;
  /** How many tests have begun. It never falls, since each has spent some of the risk. */
  tests: number;
  test: Test | null;
  /** Older requests may be unlike today's, so they only train. Those before `forgetBefore` do not even that. */
  since: number;
  forgetBefore: number;
  /** Which process is searching or testing. */
  lease: { holder: string; until: number } | null;
  /** Since the last search or promotion. */
  recent: Totals;
}

export interface WatchEvent {
  kind: 'note' | 'promotion' | 'warning' | 'alarm';
  text: string;
}

/** All that the servers of one model name share, apart from requests and protocols. It holds no customer's text. */
export interface Watched {
  name: string;
  /** The hash of the domain, and of all that the command line said about the promise. */
  domain: string;
  promise: string;
  teacher: string | null;
  learns: boolean;
  target: number | null;
  /** The hash of the certificate of the protocol that was given. */
  given: string | null;
  /** What the certificate of a protocol that is only audited says, and what of that the audits do not check. */
  statement: string | null;
  versions: Version[];
  /** The number of the version that answers. */
  serving: number | null;
  /** Rises whenever something else begins to answer, so that a late audit never counts against it. */
  epoch: number;
  hasAlarm: boolean;
  /** The hash of the certificate on which the last alarm fired. */
  refuted: string | null;
  suspicion: Record<string, number[]>;
  /** By model, the names under which its service has answered, the newest last. */
  servedBy: Record<string, string[]>;
  events: (WatchEvent & { number: number; at: number })[];
  history: History;
  progress: Progress;
}

export interface Bounds {
  /** Of each kind of request. */
  maxRows: number;
  maxAgeMs: number;
}

/** Where the servers of one model name keep what they share. */
export interface Memory {
  /** Changes the state, all or nothing. `change` may be run again, each time on a copy of its own. */
  update(change: (state: Watched | undefined) => Watched): Promise<Watched>;
  /** Adds requests, and erases those beyond the bounds. One replaces an earlier one of its kind and id. */
  keep(requests: readonly KeptRequest[], bounds: Bounds): Promise<void>;
  /** Oldest first. */
  requests(kind: KeptRequest['kind']): Promise<KeptRequest[]>;
  request(id: string): Promise<KeptRequest | undefined>;
  put(file: string, text: string): Promise<void>;
  get(file: string): Promise<string | undefined>;
  close(): void;
}

const STATE = 'state';

export function keptRequests(store: Database, name: string, kind: KeptRequest['kind']): KeptRequest[] {
  const sql = 'SELECT CAST(request AS BLOB) FROM requests WHERE name = ? AND kind = ? ORDER BY at, rowid';
  return store.all<[JsonBytes]>(sql, name, kind).map(([request]) => store.parse(request));
}

/** The state of each model name that was audited or learned here, the last to change first. */
export function allWatched(store: Database): Watched[] {
  const sql = 'SELECT CAST(content AS BLOB) FROM served WHERE file = ? ORDER BY rowid DESC';
  return store.all<[JsonBytes]>(sql, STATE).map(([state]) => store.parse(state));
}

/** A memory in a store, which processes on one machine can share. Closing it closes the store. */
export function memoryIn(store: Database, name: string): Memory {
  const read = <Content>(file: string) => {
    const sql = 'SELECT CAST(content AS BLOB) FROM served WHERE name = ? AND file = ?';
    const row = store.get<[JsonBytes]>(sql, name, file);
    return row && store.parse<Content>(row[0]);
  };
  const write = (file: string, json: string) =>
    void store.run('INSERT OR REPLACE INTO served VALUES (?, ?, ?)', name, file, json);

  return {
    update: async (change) =>
      store.transaction(() => {
        const earlier = read<Watched>(STATE);
        const before = JSON.stringify(earlier);
        const state = change(earlier);
        const after = JSON.stringify(state);
        if (after !== before) write(STATE, after);
        return state;
      }),
    keep: async (requests, { maxRows, maxAgeMs }) =>
      store.transaction(() => {
        for (const request of requests) {
          const { id, kind, at } = request;
          const sql = 'INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?)';
          store.run(sql, name, id, kind, at, JSON.stringify(request));
        }
        for (const kind of REQUEST_KINDS) {
          const mine = 'FROM requests WHERE name = ? AND kind = ?';
          store.run(`DELETE ${mine} AND at < ?`, name, kind, Date.now() - maxAgeMs);
          const surplus = `SELECT rowid ${mine} ORDER BY at DESC, rowid DESC LIMIT -1 OFFSET ?`;
          if (requests.some((request) => request.kind === kind))
            store.run(`DELETE FROM requests WHERE rowid IN (${surplus})`, name, kind, maxRows);
        }
      }),
    requests: async (kind) => keptRequests(store, name, kind),
    async request(id) {
      const sql = 'SELECT CAST(request AS BLOB) FROM requests WHERE name = ? AND id = ?';
      const row = store.get<[JsonBytes]>(sql, name, id);
      return row && store.parse<KeptRequest>(row[0]);
    },
    put: async (file, text) => write(file, JSON.stringify(text)),
    get: async (file) => read<string>(file),
    close: () => store.close(),
  };
}
