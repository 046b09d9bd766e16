import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Database, type Schema } from './database.ts';

export const DEFAULT_STORE = '.espalier';
const FILE = 'store.db';

const SCHEMA: Schema = {
  what: 'store',
  applicationId: 0x4553504c,
  migrations: [
    `CREATE TABLE draws (key TEXT PRIMARY KEY, reply TEXT NOT NULL, live INTEGER NOT NULL, at INTEGER NOT NULL);
     CREATE TABLE runs (id TEXT PRIMARY KEY, kind TEXT NOT NULL, at INTEGER NOT NULL, record TEXT NOT NULL);
     CREATE TABLE traces (
       run TEXT NOT NULL, position INTEGER NOT NULL, at INTEGER NOT NULL, trace TEXT NOT NULL,
       PRIMARY KEY (run, position));
     CREATE TABLE looks (id TEXT PRIMARY KEY, risk REAL NOT NULL, rows TEXT NOT NULL);
     CREATE TABLE searched (row TEXT PRIMARY KEY) WITHOUT ROWID;
     CREATE TABLE checkpoints (id TEXT PRIMARY KEY, state TEXT NOT NULL);
     CREATE TABLE journal (owner TEXT NOT NULL, key TEXT NOT NULL, reply TEXT NOT NULL);`,
    // Rows of unknown age count as new, so that no prune erases them early.
    `ALTER TABLE checkpoints ADD COLUMN at INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE journal ADD COLUMN at INTEGER NOT NULL DEFAULT 0;
     UPDATE checkpoints SET at = unixepoch() * 1000;
     UPDATE journal SET at = unixepoch() * 1000;`,
    'CREATE TABLE embeddings (key TEXT PRIMARY KEY, reply TEXT NOT NULL, live INTEGER NOT NULL, at INTEGER NOT NULL)',
    `CREATE TABLE tests (
       tested TEXT NOT NULL, goal TEXT NOT NULL, answers TEXT NOT NULL, grades TEXT NOT NULL,
       look INTEGER NOT NULL, passed INTEGER NOT NULL);
     CREATE TABLE verdicts (id TEXT PRIMARY KEY, since INTEGER NOT NULL, fresh INTEGER NOT NULL, finished INTEGER);`,
    `CREATE TABLE batches (id TEXT PRIMARY KEY, remote TEXT, clue TEXT NOT NULL, at INTEGER NOT NULL);
     CREATE TABLE batched (key TEXT PRIMARY KEY, batch TEXT NOT NULL, position INTEGER NOT NULL) WITHOUT ROWID;`,
    `CREATE TABLE served (name TEXT NOT NULL, file TEXT NOT NULL, content TEXT NOT NULL, PRIMARY KEY (name, file));
     CREATE TABLE requests (
       name TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL, at INTEGER NOT NULL, request TEXT NOT NULL,
       PRIMARY KEY (name, id, kind));
     CREATE INDEX requests_by_age ON requests (name, kind, at);`,
  ],
};

/** Opens the store in a folder, creating it if need be. `false` gives one that keeps nothing. */
export function openStore(folder: string | false): Database {
  return new Database(folder === false ? ':memory:' : join(folder, FILE), SCHEMA);
}

/** For a command that only reads or erases, where opening would make an empty store out of a mistyped path. */
export const hasStore = (folder: string): boolean => existsSync(join(folder, FILE));
