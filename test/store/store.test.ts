import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import { InputError } from '../../src/core/errors.ts';
import { writeFileAtomic } from '../../src/core/files.ts';
import { Database } from '../../src/store/database.ts';
import { drawLog, openJournal } from '../../src/store/draws.ts';
import { recordLook } from '../../src/store/looks.ts';
import { openStore } from '../../src/store/store.ts';
import { built, scratch } from '../support/cli.ts';

function opened(folder) {
  const store = openStore(folder);
  onTestFinished(() => store.close());
  return store;
}

/** Runs code in another process, with `store` open on the folder. */
function elsewhere(folder, code) {
  const url = (file) => JSON.stringify(pathToFileURL(built(file)).href);
  const script = `import { openStore } from ${url('store/store.js')}; import { drawLog } from ${url('store/draws.js')};
    const store = openStore(${JSON.stringify(folder)}); const log = drawLog(store, false); ${code}; store.close();`;
  return execa(process.execPath, ['--input-type=module', '-e', script]);
}

describe('draws', () => {
  it('keep any text, and the first reply under a key stands', () => {
    const log = drawLog(opened(scratch()), false);
    const reply = { text: "a\0b \ud800 '); DROP TABLE draws; -- 🌳" };
    log.put('k', reply);
    expect(log.put('k', { text: 'later' })).toEqual(reply);
    expect(log.get('k')).toEqual(reply);
    expect(log.get('other')).toBeUndefined();
  });

  it('of a journal are kept only since its checkpoint', () => {
    const store = opened(scratch());
    const journal = openJournal(store, 'job');
    journal.put('before', 1);
    journal.checkpoint({ step: 1 });
    journal.put('after', 2);
    journal.flush();
    const again = openJournal(store, 'job');
    expect([again.resumed, again.get('before'), again.get('after')]).toEqual([{ step: 1 }, undefined, 2]);
  });
});

it('counts looks together only where they share a row', () => {
  const store = opened(false);
  recordLook(store, 'a', 0.25, ['1', '2']);
  expect(recordLook(store, 'a', 0.25, ['1', '2'])).toBe(1);
  expect(recordLook(store, 'b', 0.125, ['2', '3'])).toBe(2);
  expect(recordLook(store, 'c', 0.125, ['4'])).toBe(1);
  expect(recordLook(store, 'a', 0.25, ['1', '2'])).toBe(1);
});

it('is created and filled by several processes at once, which agree on every draw', async () => {
  const folder = join(scratch(), 'new');
  const work =
    'console.log(Array.from({ length: 300 }, (_, key) => log.put(String(key), process.pid)).join())';
  const [first, ...others] = await Promise.all([1, 2, 3, 4].map(() => elsewhere(folder, work)));
  for (const { stdout } of others) expect(stdout).toBe(first.stdout);
  expect(opened(folder).get('SELECT count(*) FROM draws')).toEqual([300]);
});

describe('a file that cannot be used', () => {
  function expectRefusal(folder, message) {
    const before = readFileSync(join(folder, 'store.db'));
    const read = () => drawLog(opened(folder), false).get('7');
    expect(read).toThrow(InputError);
    expect(read).toThrow(message);
    expect(readFileSync(join(folder, 'store.db')).equals(before)).toBe(true);
  }
  const change = (folder, sql) => elsewhere(folder, `store.execute(${JSON.stringify(sql)})`);

  it('is refused untouched if it is newer', async () => {
    const folder = scratch();
    await change(folder, 'PRAGMA user_version = 99');
    expectRefusal(folder, /store\.db: this store has format 99.*Upgrade Espalier/);
  });

  it("is refused untouched if it is another program's", () => {
    const folder = scratch();
    const theirs = new Database(join(folder, 'store.db'), {
      what: 'x',
      applicationId: 7,
      migrations: ['CREATE TABLE t (a)'],
    });
    theirs.execute('PRAGMA wal_checkpoint(TRUNCATE)');
    theirs.close();
    expectRefusal(folder, /is no Espalier store/);
  });

  it.each([
    ['is no database', (bytes) => bytes.fill('x')],
    ['is cut short', (bytes) => bytes.subarray(0, 5000)],
    ['has ruined pages', (bytes) => bytes.fill(0xff, 4096)],
    [
      'holds bytes that are no text',
      (bytes) => bytes.fill(0xff, bytes.indexOf('MARK'), bytes.indexOf('MARK') + 6),
    ],
  ])('is called damaged if it %s', async (_, ruin) => {
    const folder = scratch();
    await elsewhere(folder, "log.put('7', 'MARK'); store.execute('PRAGMA wal_checkpoint(TRUNCATE)')");
    writeFileSync(join(folder, 'store.db'), ruin(readFileSync(join(folder, 'store.db'))));
    expectRefusal(folder, /store\.db: this store is damaged.*move it aside/);
  });

  it('is called damaged if it lacks a table', async () => {
    const folder = scratch();
    await change(folder, 'DROP TABLE draws');
    expectRefusal(folder, /this store is damaged/);
  });
});

it('stops resumably when it has no room, and keeps what it had', () => {
  const store = opened(scratch());
  const log = drawLog(store, false);
  log.put('small', 1);
  store.execute('PRAGMA max_page_count = 1');
  expect(() => log.put('big', 'x'.repeat(100_000))).toThrow(
    expect.objectContaining({
      reason: 'storage',
      message: expect.stringMatching(/disk is full.*Free some space/),
    }),
  );
  expect([log.get('small'), log.get('big')]).toEqual([1, undefined]);
});

it("removes a killed process's drafts at the next write, and nobody else's", () => {
  const { pid: dead } = spawnSync(process.execPath, ['--version']);
  const kept = [`a.espalier-${process.ppid}.partial`, `notes.${dead}.partial`];
  const orphan = `b.espalier-${dead}.partial`;
  const folder = scratch(Object.fromEntries([...kept, orphan].map((name) => [name, ''])));
  writeFileAtomic(join(folder, 'c'), 'text');
  expect(existsSync(join(folder, orphan))).toBe(false);
  expect(readdirSync(folder).sort()).toEqual([...kept, 'c'].sort());
});
