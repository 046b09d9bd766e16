import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaNode } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../src/core/random.ts';
import { built, espalier } from '../support/cli.ts';
import { forgeContract } from '../support/forge-contract.ts';
import { git, jsonOf, startProject, write } from '../support/forge-project.ts';
import { startGitea } from '../support/gitea.ts';

let gitea;
beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea?.stop());

describe('the forge contract', () => forgeContract(() => gitea));

/** Generated samples that are right three times in four, so a vote helps. They test mechanics only. */
function parityDomain() {
  const random = seededRandom('parity');
  const labels = ['even', 'odd'];
  const rows = Array.from({ length: 240 }, (_, number) => ({
    id: `n${number}`,
    number,
    label: labels[number % 2],
  }));
  const sample = (number) => ({
    text: labels[(number + (random() < 0.75 ? 0 : 1)) % 2],
    inputTokens: 10,
    outputTokens: 1,
  });
  const lines = (items) => items.map((item) => `${JSON.stringify(item)}\n`).join('');
  return {
    'rows.jsonl': lines(rows),
    'samples.jsonl': lines(
      rows.map(({ id, number }) => ({ id, samples: Array.from({ length: 16 }, () => sample(number)) })),
    ),
    'domain.yaml': `name: parity
dataset: { path: rows.jsonl }
taskTemplate: "Is {{number}} even or odd?"
verifier: { type: composite, rules: [{ type: equals, fieldRef: label }] }
`,
  };
}

test('a lead and two contributors take a protocol project to a merge, a release and a rejection', async () => {
  const { lead, member } = await startProject(gitea, { files: parityDomain(), theses: 0 });
  const run = async (who, args, options) => jsonOf(await who.spawn(`${args} --json`, options));
  await run(lead, 'bootstrap --domain domain.yaml --model recorded:samples.jsonl --target 0.8');
  lead.commitAndPush(lead.root, {});
  await run(lead, 'lead --once');
  const [ada, bob] = [member('ada'), member('bob')];

  await run(ada, 'contribute --once');
  await run(lead, 'lead --once');
  jsonOf(
    await bob.spawn([
      'contribute',
      '--once',
      '--json',
      '--agent-command',
      'echo "# A remark" >> protocol.bt; echo Added a remark',
    ]),
  );
  const { worktree_path: cwd } = await run(bob, 'claim 3');
  write(cwd, { 'rows.jsonl': `${bob.read('rows.jsonl').split('\n')[0]}\n` });
  git(cwd, 'commit', '--all', '--message', 'Drop the hard rows');
  await run(bob, 'attempt 3 --metric 1 --baseline 0.8 --observation improved --summary easier', { cwd });
  await run(bob, 'submit 3', { cwd });
  await run(lead, 'lead --once');

  const { theses } = await run(lead, 'status');
  expect(
    theses.slice(0, 3).map(({ phase, issue }) => [phase.resolved?.outcome ?? phase, issue.state]),
  ).toEqual([
    ['accepted', 'CLOSED'],
    ['exhausted', 'CLOSED'],
    ['policy_rejection', 'CLOSED'],
  ]);
  const fresh = member('mia');
  expect(await run(fresh, 'audit')).toEqual({
    ledger_current: true,
    invalid_count: 0,
    suspicious_count: 0,
    findings: [],
  });

  const inClone = { cwd: fresh.root };
  const accuracyOf = async (file) =>
    jsonOf(await espalier(['eval', file, '--domain', 'domain.yaml', '--json'], inClone)).accuracy.toFixed(4);
  const first = git(fresh.root, 'log', '--format=%H', '--', 'protocol.bt').split('\n').at(-1);
  write(fresh.root, { 'first.bt': git(fresh.root, 'show', `${first}:protocol.bt`) });
  const [before, after] = [await accuracyOf('first.bt'), await accuracyOf('protocol.bt')];
  const rows = fresh
    .read('results.tsv')
    .trim()
    .split('\n')
    .slice(1)
    .map((row) => row.split('\t'));
  expect(rows.map(([thesis, , ...cells]) => [thesis, ...cells.slice(0, 3)])).toEqual([
    ['#1', after, before, 'accepted'],
    ['#2', after, after, 'discarded'],
    ['#3', '1.0000', '0.8000', 'policy_rejection'],
  ]);
  expect(Number(after)).toBeGreaterThan(Number(before));

  const store = join(ada.root, '.git/polyresearch/cache');
  const certify = [
    'certify',
    'protocol.bt',
    '--domain',
    'domain.yaml',
    '--target',
    '0.6',
    '--store',
    store,
    '--json',
  ];
  expect(jsonOf(await espalier(certify, inClone)).certificate.looks).toBe(1);

  for (const { root, login } of [lead, ada, bob]) {
    expect(git(root, 'branch', '--show-current')).toBe('main');
    expect(git(root, 'reflog', 'HEAD')).not.toMatch(/checkout|rebase/);
    const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    expect(
      files.filter(({ parentPath, name }) =>
        readFileSync(join(parentPath, name)).includes(gitea.token(login)),
      ),
    ).toEqual([]);
  }
});

test('a project that minimizes calls replaces a wasteful protocol with one that still meets the target', async () => {
  const wasteful = `--- ACTIONS ---
answer (action):
  task "{{task}}"
  model "recorded:samples.jsonl"
--- TREE ---
root = vote(ahead: 5, max: 15) { action answer }
`;
  const { lead, member } = await startProject(gitea, {
    files: { ...parityDomain(), 'protocol.bt': wasteful },
    theses: 0,
  });
  await lead.json(
    'bootstrap --domain domain.yaml --model recorded:samples.jsonl --target 0.6 --minimize calls',
  );
  lead.commitAndPush(lead.root, {});
  await lead.json('lead --once');
  await member('ada').json('contribute --once');
  await lead.json('lead --once');
  const [{ phase, attempts }] = (await lead.json('status')).theses;
  expect(phase).toEqual({ resolved: { outcome: 'accepted' } });
  expect(attempts[0].metric).toBeLessThanOrEqual(3);
  expect(attempts[0].baseline_metric).toBeGreaterThan(5);
});

test('someone without write access contributes from a fork', async () => {
  const { repo, lead, member } = await startProject(gitea, { theses: 2 });
  const eve = member('eve');
  const fork = await gitea.call('eve', 'POST', `/repos/${repo.name}/forks`, {});
  git(eve.root, 'remote', 'set-url', 'origin', fork.clone_url);
  const contribute = (agent) =>
    eve.json(['contribute', '--once', '--repo', repo.name, '--agent-command', agent]);
  await contribute('echo 0.7 > src/score.txt');
  await lead.json('lead --once');
  await contribute('true');
  await lead.json('lead --once');
  expect(await lead.json('status')).toMatchObject({
    audit_findings: [],
    theses: [
      { phase: { resolved: { outcome: 'accepted' } } },
      { phase: 'exhausted', issue: { state: 'CLOSED' }, attempts: [{ baseline_metric: 0.7 }] },
    ],
  });
});

test('eight processes race for one thesis, 50 times, and one wins each time', async () => {
  const { lead, member } = await startProject(gitea);
  const forge = await lead.forge();
  const racers = Array.from({ length: 8 }, (_, index) => {
    const racer = member(['ada', 'bob', 'mia', 'eve'][index % 4], `box-${index}`);
    const options = {
      cwd: racer.root,
      env: racer.env,
      extendEnv: false,
      nodeOptions: ['--import', import.meta.resolve('tsx')],
      reject: false,
    };
    const child = execaNode(
      new URL('../support/forge-racer.ts', import.meta.url),
      [built('cli/commands/research/commands.js')],
      options,
    );
    onTestFinished(() => void child.kill('SIGKILL'));
    return { ...racer, child, node: `${racer.login}/box-${index}`, wins: 0 };
  });
  const tellAll = (message) =>
    Promise.all(
      racers.map(
        async ({ child }) => (await Promise.all([child.getOneMessage(), child.sendMessage(message)]))[0],
      ),
    );
  for (let round = 0; round < 50; round++) {
    expect(await tellAll(['claim', '1'])).toEqual(Array(8).fill('ready'));
    const results = await tellAll('go');
    const winners = racers.filter((_, index) => results[index].exitCode === 0);
    expect(winners, JSON.stringify(results)).toHaveLength(1);
    for (const { said } of results)
      expect(said).toMatch(/^Claimed|got thesis #1 first; this claim is withdrawn/);
    const [, ...claims] = await forge.thread(1);
    expect(claims).toMatchObject([{ body: expect.stringContaining(`node: ${winners[0].node}\n`) }]);
    winners[0].wins++;
    for (const { root, wins } of racers) expect(existsSync(join(root, '.worktrees'))).toBe(wins > 0);
    await forge.deleteComment(claims[0].id);
  }
});
