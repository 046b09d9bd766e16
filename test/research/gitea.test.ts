import { expect, test } from 'vitest';
import { ForgeError } from '../../src/research/errors.ts';
import { createGitea } from '../../src/research/forge/gitea.ts';

const PULL = { title: 'A change', body: '', head: 'thesis/1', base: 'main' };

/** A Gitea that takes in the first push only after `busyMs` of the client's waiting. */
function slowGitea(busyMs) {
  let waitedMs = 0;
  const created = [];
  const requireFirstPush = () => {
    if (waitedMs < busyMs) throw new ForgeError('404 not found', 404);
  };
  const http = {
    get: async () => ({ empty: waitedMs < busyMs }),
    async list() {
      requireFirstPush();
      return created;
    },
    async create(_path, fields) {
      requireFirstPush();
      return created.push(fields);
    },
  };
  const forge = createGitea(http, 'lead/project', async (ms) => {
    waitedMs += ms;
  });
  return { forge, created };
}

test('a pull request waits until Gitea has taken in the first push, and is made once', async () => {
  const { forge, created } = slowGitea(3000);
  expect(await forge.pulls()).toEqual([]);
  expect(await forge.createPull(PULL)).toBe(1);
  expect(created).toEqual([PULL]);
});

test('a first push that is never taken in is named as the cause', async () => {
  const { forge } = slowGitea(Number.POSITIVE_INFINITY);
  await expect(forge.createPull(PULL)).rejects.toThrow('first push to lead/project. Try again later.');
});
