// The contributor's loop with sub-agents and the lead's loop, step by step, as an agent follows them by hand.
import { execSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { git, startProject } from '../support/forge-project.ts';
import { startGitea } from '../support/gitea.ts';

let gitea;
beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea?.stop());

/** Commits and measures each try in turn, and posts nothing. Returns what a sub-agent reports. */
function subAgent(cwd, scores) {
  return scores.map((score) => {
    execSync(`echo ${score} > src/score.txt; sh .polyresearch/evaluate.sh > run.log 2>&1`, { cwd });
    git(cwd, 'commit', '--all', '--message', `Try ${score}`);
    const observation = score > 0.5 ? 'improved' : 'no_improvement';
    const flags = `--metric ${score} --baseline 0.5 --observation ${observation} --summary try-${score}`;
    return { flags, sha: git(cwd, 'rev-parse', 'HEAD') };
  });
}

/** Does whatever `duties` calls blocking, with the commands that it gives. */
async function resolveDuties(member) {
  for (let step = 0; step < 12; step++) {
    const { blocking } = await member.json('duties');
    const next = blocking.find(({ category }) => category === 'sync') ?? blocking[0];
    if (!next) return;
    await member.json(next.command.replace('polyresearch ', ''));
  }
  expect.unreachable('the duties never end');
}

const ledgerOf = (member) =>
  member
    .read('results.tsv')
    .trim()
    .split('\n')
    .slice(1)
    .map((row) => row.split('\t'))
    .map(([thesis, , metric, , status]) => `${thesis} ${metric} ${status}`);

test('tries that are posted afterwards never get the wrong code merged', async () => {
  const { lead, member } = await startProject(gitea, { theses: 3 });
  const ada = member('ada');
  await ada.json('init --node box --sub-agents 2');
  await resolveDuties(ada);
  expect(await ada.json('pace')).toMatchObject({ sub_agents: 2, free_slots: 2 });
  const [first, second] = (await ada.json('batch-claim')).claims.map(({ worktree_path }) => worktree_path);
  const [good, bad] = subAgent(first, [0.9, 0.1]);
  const useless = subAgent(second, [0.3, 0.4]);

  await ada.json(`attempt 1 ${good.flags}`, { cwd: first });
  const { stdout } = await ada.run(`attempt 1 ${bad.flags}`, { cwd: first });
  expect(stdout).toMatch(/conflicting results.*--sha COMMIT/);
  expect(await ada.refusal('submit 1', { cwd: first })).toMatch(/0\.9000 \(improved\) and 0\.1000.*--sha/);
  expect(await ada.json('duties')).toMatchObject({
    blocking: [],
    advisory: [{ command: expect.stringMatching(/attempt 1 .*--sha/) }, { category: 'attempt' }],
  });
  await ada.json(`attempt 1 ${good.flags} --sha ${good.sha}`, { cwd: first });
  await ada.json('submit 1', { cwd: first });
  git(ada.root, 'worktree', 'remove', first);

  for (const { flags } of useless) await ada.json(`attempt 2 ${flags}`, { cwd: second });
  await ada.json('release 2 --reason no_improvement', { cwd: second });
  git(ada.root, 'worktree', 'remove', second);
  expect(readdirSync(join(ada.root, '.worktrees'))).toEqual([]);
  expect((await ada.json('batch-claim')).claims).toMatchObject([{ issue: 3 }]);

  await lead.json('sync');
  await resolveDuties(lead);
  const fresh = member('mia');
  expect(fresh.read('src/score.txt')).toBe('0.9\n');
  expect(ledgerOf(fresh).filter((row) => !row.endsWith('discarded'))).toEqual(['#1 0.9000 accepted']);
  expect(await fresh.json('audit')).toMatchObject({ ledger_current: true, findings: [] });

  const [{ issue, pull_requests, best_attempt_metric }] = (await fresh.json('status')).theses;
  expect([best_attempt_metric, issue.labels, issue.author]).toEqual([
    0.9,
    [{ name: 'thesis' }],
    { login: 'lead' },
  ]);
  expect(issue.url).toMatch(/^http:.*\/issues\/1$/);
  expect(pull_requests[0].pr).toMatchObject({
    url: expect.stringMatching(/\/pulls\/4$/),
    headRefName: 'thesis/1-idea-1-attempt-3',
    headRefOid: good.sha,
    baseRefName: 'main',
    mergedAt: expect.stringMatching(/^20.*Z$/),
  });
});

test('a parent that names each commit posts from the root, and submits the best try', async () => {
  const { lead, member } = await startProject(gitea, { theses: 2 });
  const ada = member('ada');
  const [own, other] = (await ada.json('batch-claim --count 2')).claims.map((claim) => claim.worktree_path);
  const tries = subAgent(own, [0.6, 0.9]);
  git(own, 'reset', '--hard', 'HEAD~2');
  tries.push(...subAgent(own, [0.7]));
  const [foreign] = subAgent(other, [0.8]);
  for (const sha of [foreign.sha, 'nonsense'])
    expect(await ada.refusal(`attempt 1 ${foreign.flags} --sha ${sha}`)).toContain('no commit of thesis #1');

  for (const { flags, sha } of [...tries, tries[0]])
    await ada.json(`attempt 1 ${flags} --sha ${sha.slice(0, 9)}`);
  expect(git(own, 'rev-parse', 'HEAD')).toBe(tries[2].sha);
  await ada.json('submit 1', { cwd: own });
  await resolveDuties(lead);
  expect(lead.read('src/score.txt')).toBe('0.9\n');
  expect(ledgerOf(lead)).toEqual(['#1 0.6000 discarded', '#1 0.9000 accepted', '#1 0.7000 discarded']);
});

test('the last try can be submitted once it is named', async () => {
  const { lead, member } = await startProject(gitea);
  const ada = member('ada');
  const { worktree_path: cwd } = await ada.json('claim 1');
  const tries = subAgent(cwd, [0.1, 0.9]);
  for (const { flags } of tries) await ada.json(`attempt 1 ${flags}`, { cwd });
  expect(await ada.refusal('submit 1')).toContain('conflicting results');
  await ada.json(`attempt 1 ${tries[1].flags} --sha HEAD`);
  await ada.json('submit 1');
  await resolveDuties(lead);
  expect(lead.read('src/score.txt')).toBe('0.9\n');
});

test('the lead merges no commit whose result is contradicted after it was submitted', async () => {
  const { lead, member } = await startProject(gitea);
  const ada = member('ada');
  const { worktree_path: cwd } = await ada.json('claim 1');
  const [good, bad] = subAgent(cwd, [0.9, 0.1]);
  await ada.json(`attempt 1 ${good.flags}`, { cwd });
  const { pr } = await ada.json('submit 1', { cwd });
  await ada.json(`attempt 1 ${bad.flags}`, { cwd });
  await resolveDuties(lead);
  expect((await lead.run(`decide ${pr}`)).stdout).toMatch(/stale\. Commit \w+ has conflicting results/);
  expect(member('mia').read('src/score.txt')).toBe('0.5\n');
});
