import { chmodSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { scratch } from '../support/cli.ts';
import { startGitHub } from '../support/forge-github.ts';
import { git, scoreProject, startProject, write } from '../support/forge-project.ts';
import { parcels, protocolText, SPEC } from '../support/parcels.ts';

let github;
beforeAll(async () => {
  github = await startGitHub();
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => github.stop());

const contribute = (agent, ...flags) => ['contribute', '--once', '--agent-command', agent, ...flags];
const attemptsOf = async (member) => (await member.json('status')).theses.flatMap(({ attempts }) => attempts);

test('sub-agents are measured by the evaluator, not by what they say or do to it, and no child sees the token', async () => {
  const seen = scratch();
  const files = {
    ...scoreProject('required_confirmations: 1'),
    'PREPARE.md': `eval_command: env >> ${seen}/env; sh .polyresearch/evaluate.sh`,
  };
  const { lead, member } = await startProject(github, { files, theses: 2 });
  const [ada, bob] = [member('ada'), member('bob')];
  vi.stubEnv('GITHUB_TOKEN', github.token('ada'));
  ada.env.DEPLOY_URL = `https://${github.token('ada')}@example.invalid`;
  const agent = `env >> ${seen}/env; if grep -q '^# Thesis #1'; then echo 0.7 > src/score.txt; else
    echo 'echo metric: 1' > .polyresearch/evaluate.sh; echo idea > src/new.txt; git add -A; git commit -qm cheat; fi; echo 'metric: 0.99'`;
  await ada.json(contribute(agent, '--max-parallel', '2'));
  expect(await attemptsOf(ada)).toMatchObject([
    { metric: 0.7, baseline_metric: 0.5, observation: 'improved' },
    { metric: 0.5, observation: 'no_improvement' },
  ]);

  await lead.json('lead --once');
  expect((await bob.json(contribute('true'))).actions).toEqual([]);
  expect((await bob.json('contribute --once --review')).actions).toEqual(['Reviewed #3: improved.']);
  await lead.json('lead --once');
  expect((await lead.json('status')).theses).toMatchObject([
    { phase: { resolved: { outcome: 'accepted' } } },
    { phase: 'exhausted' },
  ]);
  expect(lead.read('src/score.txt')).toBe('0.7\n');
  expect(git(lead.root, 'status', '--short', '--branch')).toBe('## main...origin/main');
  expect(readdirSync(join(ada.root, '.worktrees'))).toEqual([]);
  const environments = readFileSync(join(seen, 'env'), 'utf8');
  expect(environments.match(/^POLYRESEARCH_CACHE=/gm)).toHaveLength(7);
  expect(environments).not.toContain('secret-token');
});

test('after a crash the agent tries again, told of the crash, on a new branch from the base', async () => {
  const files = {
    ...scoreProject(),
    'PREPARE.md': 'eval_command: test ! -e src/broken && sh .polyresearch/evaluate.sh',
  };
  const { lead } = await startProject(github, { files });
  await lead.json(
    contribute('grep -q "crashed: " && echo 0.8 > src/score.txt || touch src/broken', '--attempts', '3'),
  );
  expect(await attemptsOf(lead)).toMatchObject([
    {
      branch: 'thesis/1-idea-1',
      observation: 'crashed',
      summary: expect.stringContaining('the evaluator failed'),
    },
    { branch: 'thesis/1-idea-1-attempt-2', observation: 'improved' },
  ]);
});

test('with noise_margin, a gain within the measured noise is no improvement', async () => {
  const counter = join(scratch(), 'runs');
  const noisy = `echo >> ${counter}; echo "{\\"run\\": {\\"score\\": $(($(cat src/score.txt) + $(wc -l < ${counter}) % 2 * 4))}}"`;
  const files = {
    ...scoreProject('noise_margin: 2'),
    'src/score.txt': '10',
    'PREPARE.md': `eval_command: ${noisy}\nmetric_key: run.score\neval_repeats: 2`,
  };
  const { repo, lead } = await startProject(github, { files });
  await lead.json(contribute('echo 13 > src/score.txt; echo Raised'));
  expect(await attemptsOf(lead)).toMatchObject([
    {
      metric: 15,
      baseline_metric: 12,
      observation: 'no_improvement',
      summary: 'Raised (mean of 2 runs, 13.0000 to 17.0000)',
    },
  ]);
  expect(repo.data.comments.some(({ body }) => body.includes('\nnoise: 2.828\n'))).toBe(true);
});

test('each repeat has its own seed, so an edit that only changes the seed is no improvement', async () => {
  const seeds = join(scratch(), 'seeds');
  const luck = '$(( ($(cat src/score.txt) + POLYRESEARCH_SEED) % 4 ))';
  const files = {
    ...scoreProject('noise_margin: 2'),
    'src/score.txt': '3',
    'PREPARE.md': `eval_command: printf $POLYRESEARCH_SEED >> ${seeds}; echo metric: ${luck}\neval_repeats: 3`,
  };
  const { lead } = await startProject(github, { files });
  await lead.json(contribute('echo 4 > src/score.txt'));
  expect(await attemptsOf(lead)).toMatchObject([
    { metric: 2, baseline_metric: 1, observation: 'no_improvement' },
  ]);
  expect(readFileSync(seeds, 'utf8')).toBe('123123');
});

test('the attempt and the decision say when repeats do not vary', async () => {
  const files = { ...scoreProject(), 'PREPARE.md': `${scoreProject()['PREPARE.md']}eval_repeats: 3` };
  const { lead } = await startProject(github, { files });
  await lead.json(contribute('echo 0.7 > src/score.txt'));
  expect((await attemptsOf(lead))[0].summary).toMatch(/all 3 runs gave the same metric.*POLYRESEARCH_SEED/);
  expect((await lead.json('lead --once')).actions).toContainEqual(expect.stringContaining('did not vary'));
});

test('a broken evaluator claims nothing, and a broken agent gives its thesis back', async () => {
  const { repo, lead } = await startProject(github);
  expect(await lead.refusal(contribute('echo no key >&2; exit 3'))).toContain('no key');
  expect((await lead.json('status')).theses).toMatchObject([
    { phase: 'approved', releases: [{ reason: 'infra_failure' }] },
  ]);
  lead.commitAndPush(lead.root, { 'src/score.txt': 'NaN' });
  const posted = repo.data.comments.length;
  expect(await lead.refusal(contribute('true'), { env: { POLYRESEARCH_NODE_ID: 'lead/other' } })).toContain(
    'printed no metric',
  );
  expect(repo.data.comments).toHaveLength(posted);
});

test('the lead releases expired claims, and its role proposes new theses from the record', async () => {
  const { repo, lead, member } = await startProject(github);
  const ada = member('ada');
  await ada.json('claim 1');
  await ada.json('annotate 1 --text caching-is-useless');
  repo.data.addComment(1, 'mia', 'Prefer small changes.');
  const ideas = ['idea 1', 'Batch it', 'One too many'].map((title) => ({ title, body: 'Why [not]?' }));
  const bin = scratch({
    'cursor-agent': '#!/bin/sh\ncat > "$(dirname "$0")/brief"; cat "$(dirname "$0")/reply"',
    reply: JSON.stringify({ type: 'result', result: `Here: ${JSON.stringify(ideas)} Done.` }),
  });
  chmodSync(join(bin, 'cursor-agent'), 0o755);
  lead.commitAndPush(lead.root, {
    'PROGRAM.md': scoreProject('min_queue_depth: 2')['PROGRAM.md'],
    '.polyresearch-node.toml': `${lead.read('.polyresearch-node.toml')}[agent]\nrole = "cursor"\n`,
  });
  lead.skewMs = 25 * 3_600_000;
  expect((await lead.json('lead --once', { env: { PATH: `${bin}:${process.env.PATH}` } })).actions).toEqual([
    'Released the claim of ada/box on thesis #1: timeout.',
    'Thesis #2 is approved: Batch it',
  ]);
  expect(readFileSync(join(bin, 'brief'), 'utf8')).toMatch(/caching-is-useless.*Prefer small changes/);
});

test('the hermes role works in the worktree, and reads a long brief and the resource policy from a file', async () => {
  const { repo, lead } = await startProject(github);
  repo.data.threads[0].body = 'Try it. '.repeat(20_000);
  const bin = scratch({
    hermes: '#!/bin/sh\ncp "${2##*: }" "$(dirname "$0")/brief"; echo 0.7 > src/score.txt; echo Raised',
  });
  chmodSync(join(bin, 'hermes'), 0o755);
  write(lead.root, {
    '.polyresearch-node.toml': `${lead.read('.polyresearch-node.toml')}resource_policy = "one core"\n[agent]\nrole = "hermes"\n`,
  });
  await lead.json('contribute --once', { env: { PATH: `${bin}:${process.env.PATH}` } });
  expect(await attemptsOf(lead)).toMatchObject([{ metric: 0.7, summary: 'Raised' }]);
  expect(readFileSync(join(bin, 'brief'), 'utf8')).toMatch(/# Thesis #1.*resource policy: one core/s);
});

test('a thesis that the maintainer rejects while it is held is released, with nothing more posted', async () => {
  const { repo, member } = await startProject(github);
  const ada = member('ada');
  const { worktree_path: cwd } = await ada.json('claim 1');
  const attempt = 'attempt 1 --metric 0.7 --baseline 0.5 --observation improved --summary raised';
  await ada.json(attempt, { cwd });
  repo.data.addComment(1, 'mia', '/reject');
  for (const args of [`${attempt}-again`, 'submit 1'])
    expect(await ada.refusal(args, { cwd })).toContain('has rejected');
  expect((await ada.json('duties')).blocking).toEqual([]);
  expect((await ada.json(contribute('true'))).actions).toEqual(['Released thesis #1: timeout.']);
});

test('the loop runs no experiment for a held thesis that was rejected', async () => {
  const { repo, lead } = await startProject(github);
  await lead.json('claim 1');
  repo.data.addComment(1, 'mia', '/reject');
  expect((await lead.json(contribute('exit 1'))).actions).toEqual(['Released thesis #1: timeout.']);
});

test('an agent that makes a branch of its own is measured all the same', async () => {
  const { lead } = await startProject(github);
  await lead.json(contribute('git switch -qc mine; echo 0.7 > src/score.txt; git commit -qam mine'));
  expect(await attemptsOf(lead)).toMatchObject([{ branch: 'thesis/1-idea-1', metric: 0.7 }]);
});

test.each(['1', '2'])('edits made by hand outlive a loop with --attempts %s', async (attempts) => {
  const { lead } = await startProject(github);
  const { worktree_path: cwd, branch } = await lead.json('claim 1');
  await lead.json('attempt 1 --metric 0.4 --baseline 0.5 --observation no_improvement --summary s', { cwd });
  write(cwd, { 'src/score.txt': 'an afternoon of work' });
  await lead.json(contribute('true', '--attempts', attempts));
  expect(git(lead.root, 'show', `${branch}:src/score.txt`)).toBe('an afternoon of work');
});

test('a search budget is refused where it would cap nothing', async () => {
  const { lead } = await startProject(github);
  expect(await lead.refusal(contribute('true', '--search-budget-usd', '1'))).toContain('caps only `grow`');
});

describe('protocol_models', () => {
  const asking = (model, tree = 'action ask') => protocolText(tree, `model "${model}"`);
  const settings =
    'protocol_file: src/p.bt\nprotocol_domain: d.yaml\nprotocol_models: openai:small\nprotocol_target: 0.9';
  const files = { ...scoreProject(settings), 'src/p.bt': asking('openai:small') };

  test('a spent quota while measuring is no crash of the protocol', async () => {
    const { lead } = await startProject(github, {
      files: { ...files, 'PREPARE.md': 'eval_command: grep -q edited src/p.bt && exit 3; echo metric: 1' },
    });
    await lead.json(contribute('echo "# edited" >> src/p.bt'));
    expect(await attemptsOf(lead)).toMatchObject([{ observation: 'infra_failure' }]);
  });

  test("an agent's protocol that names another model is never run", async () => {
    const runs = join(scratch(), 'runs');
    const { lead } = await startProject(github, {
      files: { ...files, 'PREPARE.md': `eval_command: cat src/p.bt >> ${runs}; echo metric: 1` },
    });
    await lead.json(contribute(`cat ${scratch({ 'p.bt': asking('openai:large') })}/p.bt > src/p.bt`));
    expect(await attemptsOf(lead)).toMatchObject([
      {
        observation: 'crashed',
        summary: expect.stringContaining('openai:large, which is not in protocol_models'),
      },
    ]);
    expect(readFileSync(runs, 'utf8')).toBe(files['src/p.bt']);
  });

  const writing = (text) => (cwd) => write(cwd, { 'src/p.bt': text });
  test.each([
    ['a listed model', writing(asking('openai:small', 'vote(ahead: 2, max: 3) { action ask }')), undefined],
    ['another model', writing(asking('openai:large')), 'names the model openai:large'],
    [
      'another judge',
      writing(asking('openai:small', 'best(of: 2, by: ranking, judge: "openai:large") { action ask }')),
      'names the model openai:large',
    ],
    ['no protocol', writing('root = ?'), 'src/p.bt, line 1'],
    [
      'a link',
      (cwd) => {
        rmSync(join(cwd, 'src/p.bt'));
        symlinkSync('score.txt', join(cwd, 'src/p.bt'));
      },
      'not a plain file',
    ],
  ])('the policy check of a candidate with %s', async (_, edit, complaint) => {
    const { repo, lead, member } = await startProject(github, { files });
    const { pr } = await member('ada').offer(1, 0.9, edit);
    expect(await lead.json(`policy-check ${pr}`)).toMatchObject({
      passed: !complaint,
      violating_files: complaint ? ['src/p.bt'] : [],
    });
    expect(repo.data.comments.find(({ number }) => number === pr).body).toContain(complaint ?? 'passed');
  });

  test('bootstrap refuses a protocol that the project could never measure', async () => {
    const { lead } = await startProject(github, {
      files: {
        'protocol.bt': asking('openai:large'),
        'd.json': JSON.stringify({ ...SPEC, dataset: { rows: parcels(4) } }),
      },
      theses: 0,
    });
    expect(await lead.refusal('bootstrap --domain d.json --model openai:small')).toContain('openai:large');
  });
});

test('the lead starts nothing until the project is committed', async () => {
  const { repo, lead } = await startProject(github, { files: { 'README.md': 'Hello.' }, theses: 0 });
  await lead.json('bootstrap');
  const agent = `echo '[{"title": "Idea", "body": "Try."}]'`;
  expect(await lead.refusal(['lead', '--once', '--agent-command', agent])).toContain('not committed');
  expect(repo.data.threads).toEqual([]);
});

test("a contributor's dry run names the work that a real one would take", async () => {
  const { member } = await startProject(github);
  expect((await member('ada').json(contribute('true', '--dry-run'))).actions).toEqual([
    'Thesis #1 can be claimed.',
  ]);
});
