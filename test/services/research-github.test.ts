import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Git } from '../../src/research/git/git.ts';
import { scratch } from '../support/cli.ts';
import { forgeContract } from '../support/forge-contract.ts';
import { startGitHub } from '../support/forge-github.ts';
import { GIT_ENV } from '../support/forge-github-repo.ts';
import { scoreProject, startProject } from '../support/forge-project.ts';

let github;
beforeAll(async () => {
  github = await startGitHub();
});
afterAll(() => github.stop());

describe('the forge contract', () => forgeContract(() => github));

test('a candidate whose author deletes its attempt after the pass is stale, and the lead goes on', async () => {
  const { repo, lead, member } = await startProject(github);
  const { pr } = await member('eve').offer(1, 0.7);
  await lead.json(`policy-check ${pr}`);
  repo.data.comments = repo.data.comments.filter(({ login }) => login !== 'eve');
  expect(await lead.json(`decide ${pr}`)).toMatchObject({ outcome: 'stale' });
  expect(await lead.json('generate --title Another --body Go')).toMatchObject({ issue: 3 });
});

test('an attempt that the ledger calls discarded is not merged later', async () => {
  const { lead, member } = await startProject(github);
  const ada = member('ada');
  const { pr } = await ada.offer(1, 0.7);
  await lead.json(`policy-check ${pr}`);
  const forge = await ada.forge();
  await forge.closePull(pr);
  await ada.json('release 1 --reason timeout');
  await lead.json('sync --push');
  await forge.setOpen(pr, true);
  expect((await lead.json('lead --once')).actions.at(-1)).toContain('stale');
  expect(lead.read('results.tsv')).toContain('discarded');
  expect(lead.read('src/score.txt')).toBe('0.5\n');
});

test('an attempt is recorded again if anything in it differs, and only then', async () => {
  const { lead } = await startProject(github);
  const { worktree_path: cwd } = await lead.json('claim 1');
  const attempt = 'attempt 1 --metric 0.4 --observation no_improvement --summary s --baseline';
  const annotated = `${attempt} 0.6 --annotations [{"text":"<b>","category":"c"}] --noise 0.01`;
  for (const args of [`${attempt} 0.5`, `${attempt} 0.6`, annotated, annotated])
    await lead.json(args, { cwd });
  expect((await lead.json('status')).theses[0].attempts).toMatchObject([
    { baseline_metric: 0.5 },
    { baseline_metric: 0.6, annotations: [] },
    { annotations: [{ text: '<b>' }] },
  ]);
});

test('a ledger that is unpushed, or older than that of the forge, is a duty', async () => {
  const { lead, member } = await startProject(github, { theses: 2 });
  const elsewhere = member('lead', 'other');
  const { pr } = await member('ada').offer(1, 0.7);
  for (const command of ['policy-check', 'decide']) await lead.json(`${command} ${pr}`);
  const due = async (who) => (await who.json('duties')).blocking.map((duty) => Object.values(duty).join(' '));

  for (const command of ['sync', 'audit'])
    expect((await lead.run(command)).stdout).toContain('not pushed. Run `polyresearch sync --push`');
  expect(await due(lead)).toEqual([expect.stringMatching(/^sync .*not pushed.* sync --push$/)]);
  await lead.json('generate --title Another --body Go');
  await lead.json('sync --push');
  expect(await due(lead)).toEqual([]);

  expect(await due(elsewhere)).toContainEqual(expect.stringMatching(/forge has a newer.* sync --push$/));
  expect(await elsewhere.refusal('sync')).toContain('forge has a newer');
  await elsewhere.json('sync --push');
  expect([await due(elsewhere), elsewhere.read('results.tsv')]).toEqual([[], lead.read('results.tsv')]);
});

test('a node is the same with and without its login', async () => {
  const { lead, member } = await startProject(github, { theses: 3 });
  const ada = member('ada');
  const short = { env: { POLYRESEARCH_NODE_ID: 'box' } };
  await ada.json('init --sub-agents 2');
  await ada.json('claim 1', short);
  await ada.json('claim 2');
  for (const options of [short, {}]) expect(await ada.refusal('claim 3', options)).toContain('no free slot');
  expect((await ada.json('status')).active_nodes).toEqual(['ada/box']);
  await ada.json('release 1 --reason timeout');
  await lead.json('admin release-claim 2 --node box --reason timeout');
  expect((await ada.json('batch-claim', short)).claims).toMatchObject([{ issue: 3 }]);
  expect((await member('bob').json('batch-claim', short)).claims).toMatchObject([{ issue: 1 }]);
  expect((await lead.json('audit')).findings).toEqual([]);
});

test('a title is a repeat whatever its case and punctuation, but not with other signs', async () => {
  const { lead } = await startProject(github, { theses: 0 });
  const generate = (title) => ['generate', '--title', title, '--body', `About ${title}`];
  for (const title of ['Cache the regex', 'Port to C', 'Port to C++', 'Use 0.5', 'Use 0 5', 'Use -0.5'])
    await lead.json(generate(title));
  for (const title of ['cache the REGEX.', 'Cache the “regex”!', 'cache-the-regex'])
    expect(await lead.refusal(generate(title))).toContain('Thesis #1 has this title');
});

test('status lists what awaits the maintainer, as other clients do', async () => {
  const files = scoreProject('auto_approve: false');
  const { repo, lead, member } = await startProject(github, { files, theses: 3 });
  repo.data.addComment(1, 'mia', '/approve');
  repo.data.addComment(2, 'mia', '/reject');
  repo.data.addComment(3, 'eve', '/approve');
  await member('ada').offer(1, 0.7);
  expect(await lead.json('status')).toMatchObject({
    thesis_count: 3,
    invalid_count: 1,
    maintainer_pending_count: 2,
    maintainer_rejected_count: 1,
    maintainer_items: ['PR #4 awaiting /approve', 'thesis #2 rejected', 'thesis #3 awaiting /approve'],
    theses: [
      { maintainer_approved: true, best_attempt_metric: 0.7 },
      { maintainer_rejected: true, best_attempt_metric: null },
      { maintainer_approved: false, maintainer_rejected: false },
    ],
  });
});

test('init saves no name that would stop every later command', async () => {
  const { lead } = await startProject(github, { theses: 0 });
  expect(await lead.refusal(`init --node ${'x'.repeat(200)}`)).toContain('1 to 200 characters');
  expect(await lead.json('init')).toEqual({ node_id: 'lead/box' });
});

test('git gives up on a forge that has gone silent', async () => {
  const silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const git = new Git(scratch(), { ...GIT_ENV, GIT_HTTP_LOW_SPEED_TIME: '1' });
  await expect(git.online('ls-remote', `http://127.0.0.1:${silent.address().port}/a/b`)).rejects.toThrow(
    /too slow/,
  );
}, 30_000);
