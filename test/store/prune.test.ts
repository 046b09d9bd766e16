import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { run } from '../../src/operations/run.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { drawLog, openJournal } from '../../src/store/draws.ts';
import { prune } from '../../src/store/prune.ts';
import { openStore } from '../../src/store/store.ts';
import { scratch } from '../support/cli.ts';
import { quiz, solver } from '../support/worlds.ts';

const DAY = 86_400_000;
const pruneAll = (store) => prune(store, Date.now() + DAY);

function opened(folder) {
  const store = openStore(folder);
  onTestFinished(() => store.close());
  return store;
}

it('erases the draws of production, unless a measurement has used them since', () => {
  const store = opened(scratch());
  for (const key of ['only live', 'measured']) drawLog(store, true).put(key, 1);
  drawLog(store, false).get('measured');
  expect(pruneAll(store).draws).toBe(1);
  expect(drawLog(store, false).get('measured')).toBe(1);
});

it('erases an idle chain whole, and leaves whole one that has drawn since its old checkpoint', () => {
  const store = opened(scratch());
  const draw = (id, key) => {
    const journal = openJournal(store, id);
    journal.put(key, 'reply');
    journal.flush();
  };
  for (const id of ['finished', 'idle', 'busy']) openJournal(store, id).checkpoint('state');
  for (const id of ['idle', 'busy', 'never saved']) draw(id, 'old');
  for (const table of ['checkpoints', 'journal']) store.run(`UPDATE ${table} SET at = at - ?`, 2 * DAY);
  draw('busy', 'new');
  openJournal(store, 'fresh').checkpoint('state');

  expect(prune(store, Date.now() - DAY).chains).toBe(3);
  expect(store.all('SELECT id FROM checkpoints ORDER BY id').flat()).toEqual(['busy', 'fresh']);
  expect(store.all('SELECT owner FROM journal').flat()).toEqual(['busy', 'busy']);
});

it('counts the chains of a format 1 store as new when it is upgraded', () => {
  const folder = scratch();
  const old = openStore(folder);
  old.execute('ALTER TABLE checkpoints DROP at; ALTER TABLE journal DROP at');
  const format1 = ['draws', 'runs', 'traces', 'looks', 'searched', 'checkpoints', 'journal'];
  for (const [table] of old.all("SELECT name FROM sqlite_master WHERE type = 'table'"))
    if (!format1.includes(table)) old.execute(`DROP TABLE ${table}`);
  old.execute('PRAGMA user_version = 1');
  old.execute(`INSERT INTO checkpoints VALUES ('a', '7'); INSERT INTO journal VALUES ('b', 'key', '8')`);
  old.close();

  const store = opened(folder);
  expect(prune(store, Date.now() - DAY).chains).toBe(0);
  expect([openJournal(store, 'a').resumed, openJournal(store, 'b').get('key')]).toEqual([7, 8]);
  expect(pruneAll(store).chains).toBe(2);
});

it('finds the traces of a run that outlived an earlier prune', async () => {
  const folder = scratch();
  const store = opened(folder);
  let goOn;
  const pruned = new Promise((resolve) => {
    goOn = resolve;
  });
  const group = (name) => Array.from({ length: 64 }, (_, index) => ({ q: `${name} ${index}` }));
  async function* input() {
    yield* group('early');
    await pruned;
    yield* group('late');
  }
  const protocol = parseProtocol(
    '--- ACTIONS ---\nask (action):\n  task "{{task}}"\n--- TREE ---\nroot = action ask\n',
  );
  const rows = run({ protocol, domain: quiz(1), model: solver('m', 1, 1), input: input(), store: folder });
  for await (const { index } of rows) {
    if (index % 64 !== 63) continue;
    expect(pruneAll(store)).toMatchObject({ runs: 1, traces: 64, draws: 64 });
    goOn();
  }
  expect(store.all('SELECT trace FROM traces')).toEqual([]);
});

it('does not claim an erasure while a reader holds the text in the files', () => {
  const folder = scratch();
  const [store, reader] = [opened(folder), opened(folder)];
  drawLog(store, true).put('key', 'private');
  store.execute('PRAGMA busy_timeout = 0');
  reader.execute('BEGIN');
  reader.all('SELECT key FROM draws');
  expect(() => pruneAll(store)).toThrow(/still in its files/);
  reader.execute('COMMIT');
  expect(pruneAll(store).draws).toBe(0);
  for (const name of readdirSync(folder))
    expect(readFileSync(join(folder, name), 'latin1')).not.toContain('private');
});
