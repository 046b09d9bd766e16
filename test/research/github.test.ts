import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { formatComment } from '../../src/research/wire/comment.ts';
import { espalier, scratch } from '../support/cli.ts';
import { startGitHub } from '../support/forge-github.ts';
import { git, startProject, write } from '../support/forge-project.ts';
import { completed, departures, operationOf } from '../support/forge-schema.ts';

let github;
beforeAll(async () => {
  github = await startGitHub();
});
afterEach(() => Object.assign(github, { intercept: undefined, remaining: 5000 }));
afterAll(() => github.stop());

const claims = (repo) => repo.data.comments.filter(({ body }) => body.includes('polyresearch:claim'));

async function requestsOf(work) {
  const start = github.requests.length;
  await work();
  return github.requests.slice(start);
}

test("the loopback server's check reports a reply that GitHub does not describe", () => {
  const schema = operationOf('GET', '/repos/a/b/pulls').responses[200];
  const [pull] = completed(schema, [{}]);
  expect(departures(schema, [pull])).toEqual([]);
  const { title: _, ...untitled } = pull;
  expect(departures(schema, [{ ...untitled, number: '1', comments: 2 }])).toEqual([
    'body.0.title is missing',
    'body.0.number is no integer',
    'body.0.comments is unknown',
  ]);
});

describe('reading', () => {
  test('status on 100 theses, 30 pull requests and 500 comments takes at most 12 requests', async () => {
    const { repo, lead } = await startProject(github, { theses: 0 });
    const { data } = repo;
    for (let thesis = 1; thesis <= 100; thesis++) {
      data.addThread({ title: `Idea ${thesis}`, login: 'lead', labels: ['thesis'] });
      data.addComment(thesis, 'lead', formatComment({ type: 'approval', thesis }));
    }
    for (let thesis = 1; thesis <= 30; thesis++) {
      const sha = 'a'.repeat(40);
      const pull = data.addThread({
        title: 'Candidate',
        login: 'ada',
        branch: `thesis/${thesis}-x`,
        base: 'main',
        sha,
        fixed: true,
      });
      data.addComment(
        pull.number,
        'lead',
        formatComment({ type: 'policy-pass', thesis, candidate_sha: sha }),
      );
    }
    while (data.comments.length < 500) data.addComment(1 + (data.comments.length % 130), 'bob', 'A remark.');

    const first = await requestsOf(async () => expect((await lead.json('status')).queue_depth).toBe(70));
    expect(first).toHaveLength(8);
    const second = await requestsOf(() => lead.json('status'));
    expect(second).toHaveLength(10);
    expect(second.filter(({ status }) => status === 304)).toHaveLength(8);

    data.addComment(100, 'ada', formatComment({ type: 'claim', thesis: 100, node: 'ada/box' }));
    const third = await requestsOf(async () =>
      expect((await lead.json('status')).active_nodes).toEqual(['ada/box']),
    );
    expect(third.filter(({ path }) => path.endsWith('/100/comments'))).toEqual([]);
  });

  test('a comment that a deletion shifts between pages is still read', async () => {
    const { repo, lead } = await startProject(github, { theses: 2 });
    while (repo.data.comments.length < 100) repo.data.addComment(1, 'bob', 'A remark.');
    repo.data.addComment(2, 'ada', formatComment({ type: 'claim', thesis: 2, node: 'ada/box' }));
    github.intercept = ({ page }) => void (page === '2' && repo.data.comments.splice(5, 1));
    expect((await lead.json('status')).active_nodes).toEqual(['ada/box']);
  });

  test('waits out both rate limits and an outage, but never repeats a write after an outage', async () => {
    const { repo, lead } = await startProject(github);
    const date = new Date(1_800_000_000_000).toUTCString();
    const replies = [
      { status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1800000120', date } },
      { status: 429, headers: { 'retry-after': '7' } },
      { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } },
      undefined,
      { status: 502 },
    ];
    github.intercept = () => replies.shift();
    await lead.json('status');
    const [primary, told, secondary, outage] = lead.waits;
    expect([primary, told]).toEqual([121_000, 7000]);
    expect(Math.abs(secondary - 300_000)).toBeLessThanOrEqual(150_000);
    expect(Math.abs(outage - 5000)).toBeLessThanOrEqual(2500);

    github.intercept = ({ method }) => method === 'POST' && { status: 502 };
    const requests = await requestsOf(async () =>
      expect(await lead.refusal('claim 1')).toContain('same command again'),
    );
    expect(requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
    expect(claims(repo)).toEqual([]);
  });
});

describe('claims', () => {
  test('of four racers one wins, and the others leave no comment, branch or worktree', async () => {
    const { repo, member } = await startProject(github);
    const racers = ['ada', 'ada', 'bob', 'bob'].map((login, index) => member(login, `box-${index}`));
    const waiting = [];
    github.intercept = ({ method }) =>
      method === 'POST' &&
      new Promise((go) => {
        if (waiting.push(go) === racers.length) for (const next of waiting) next();
      });
    const results = await Promise.all(racers.map((racer) => racer.run('claim 1')));
    expect(results.map(({ exitCode }) => exitCode).sort()).toEqual([0, 1, 1, 1]);
    expect(claims(repo)).toHaveLength(1);
    for (const [index, racer] of racers.entries()) {
      const won = claims(repo)[0].body.includes(`box-${index}`);
      expect(results[index].exitCode === 0).toBe(won);
      expect(existsSync(join(racer.root, '.worktrees'))).toBe(won);
      expect(git(racer.root, 'branch', '--list', 'thesis/*') !== '').toBe(won);
    }
  });

  test('a loser whose reply was lost withdraws its claim when it is run again', async () => {
    const { repo, member } = await startProject(github);
    const ada = member('ada');
    github.intercept = ({ method }) => {
      if (method !== 'POST') return undefined;
      repo.data.addComment(1, 'bob', formatComment({ type: 'claim', thesis: 1, node: 'bob/box' }));
      return 'lose';
    };
    await ada.refusal('claim 1');
    expect(claims(repo)).toHaveLength(2);
    expect(await ada.refusal('claim 1')).toContain('claimed by bob/box');
    expect(claims(repo)).toMatchObject([{ login: 'bob' }]);
  });

  test("a claim that was worked on survives a stranger's edit, and stands again once that is deleted", async () => {
    const { repo, member } = await startProject(github);
    const ada = member('ada');
    const remark = repo.data.addComment(1, 'eve', 'Nice idea.');
    const { worktree_path: cwd } = await ada.json('claim 1');
    await ada.json('attempt 1 --metric 0.4 --baseline 0.5 --observation no_improvement --summary s', { cwd });
    remark.body = formatComment({ type: 'claim', thesis: 1, node: 'eve/box' });
    expect(await ada.refusal('claim 1')).toContain('claimed by eve/box');
    repo.data.comments = repo.data.comments.filter((comment) => comment !== remark);
    expect(await ada.json('status')).toMatchObject({ active_nodes: ['ada/box'], audit_findings: [] });
  });
});

test('a dry run writes nothing, to the forge or to the clone', async () => {
  const { lead, member } = await startProject(github, { theses: 2 });
  const ada = member('ada');
  const { pr } = await ada.offer(1, 0.7);
  await lead.json(`policy-check ${pr}`);
  const snapshot = () => [
    ada.read('.polyresearch-node.toml'),
    ...[ada, lead].map(({ root }) => git(root, 'show-ref') + git(root, 'status', '-s')),
  ];
  const before = snapshot();
  const requests = await requestsOf(async () => {
    expect(await lead.json(`decide ${pr} --dry-run`)).toMatchObject({ outcome: 'accepted', dry_run: true });
    for (const args of ['bootstrap', 'lead', 'sync --push', 'admin reopen-thesis 2'])
      await lead.json(`${args} --dry-run`);
    for (const args of ['claim 2', 'init --node other', 'annotate 1 --text Hm'])
      await ada.json(`${args} --dry-run`);
  });
  expect(requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  expect(snapshot()).toEqual(before);
});

test('both generations of node settings work, and pace exits with 75 when the quota is spent', async () => {
  const { member } = await startProject(github, { theses: 3 });
  const ada = member('ada');
  await ada.json('init --sub-agents 2 --resource-policy quietly');
  await ada.json('init --capacity 250');
  expect((await ada.json('batch-claim --count 9')).claims).toHaveLength(2);
  expect(await ada.refusal('claim 3')).toContain('no free slot');
  expect(await ada.json('pace')).toMatchObject({
    node_id: 'ada/box',
    capacity: 100,
    sub_agents: 2,
    free_slots: 0,
    resource_policy: 'quietly',
    rate_limit: { derive_cost: 4, commands_left: 1250, is_low: false },
  });
  expect(await ada.json('pace', { env: { POLYRESEARCH_NODE_ID: 'ada/other' } })).toMatchObject({
    active_claims: 0,
  });
  github.remaining = 3;
  expect((await ada.run('pace')).exitCode).toBe(75);
});

test('the token comes from gh when no variable has one, and is never posted', async () => {
  const { repo, lead } = await startProject(github);
  const bin = scratch({ gh: `#!/bin/sh\necho ${github.token('bob')}\n` });
  chmodSync(join(bin, 'gh'), 0o755);
  const env = { GITHUB_TOKEN: undefined, PATH: `${bin}:${process.env.PATH}` };
  const { stderr } = await lead.run(`annotate 1 --text key=${github.token('bob')} --github-debug`, { env });
  expect(repo.data.comments.at(-1)).toMatchObject({
    login: 'bob',
    body: expect.stringContaining('key=[token]'),
  });
  expect(stderr).toContain('GET /user 200');
  expect(stderr).not.toContain(github.token('bob'));
});

test('both binaries exit with 1 for an error and 2 for usage, with no stack trace', async () => {
  const { lead } = await startProject(github, { theses: 0 });
  write(lead.root, { 'PROGRAM.md': 'auto_approve: maybe' });
  const [error, usage] = await Promise.all([
    espalier(['research', 'status'], { cwd: lead.root, env: lead.env, extendEnv: false }),
    lead.spawn('claim one'),
  ]);
  expect(error).toMatchObject({
    exitCode: 1,
    stderr: 'error: PROGRAM.md:1: auto_approve cannot be `maybe`. Write true or false.',
  });
  expect(usage.exitCode).toBe(2);
});

test('bootstrap warns that the settings it writes trust everyone', async () => {
  const { lead } = await startProject(github, { files: { 'README.md': 'Hello.' }, theses: 0 });
  expect((await lead.run('bootstrap')).stdout).toContain('set auto_approve: false');
  expect((await lead.run('bootstrap')).stdout).not.toContain('auto_approve');
});

describe("an App's token, for which /user is refused", () => {
  const asApp =
    (graphql) =>
    ({ path }) => {
      if (path === '/user')
        return { status: 403, body: { message: 'Resource not accessible by integration' } };
      return path === '/graphql' ? graphql : undefined;
    };

  test('acts under the login that GraphQL gives', async () => {
    const { lead } = await startProject(github);
    github.intercept = asApp({ status: 200, body: { data: { viewer: { login: 'helper[bot]' } } } });
    expect((await lead.run('status')).exitCode).toBe(0);
    expect((await lead.run('sync')).stderr).toContain('the token belongs to helper[bot]');
  });

  test('can only read when nothing gives its login', async () => {
    const { repo, lead } = await startProject(github);
    github.intercept = asApp({ status: 404, body: { message: 'Not Found' } });
    expect((await lead.run('status')).exitCode).toBe(0);
    expect((await lead.run('claim 1')).stderr).toContain('can only read');
    expect(claims(repo)).toEqual([]);
  });
});
