import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../support/cli.ts';
import { startGitHub } from '../support/forge-github.ts';
import { scoreProject, startProject } from '../support/forge-project.ts';
import { EACH_WRITE_ONCE, playEveryWrite } from '../support/forge-rerun.ts';

test('a command that is killed at each of its writes can be run again, with nothing posted twice', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  let running;
  let kills = 0;
  github.intercept = async ({ method }) => {
    if (method === 'GET') return;
    running.kill('SIGKILL');
    kills++;
    await running;
  };
  const result = await playEveryWrite(github, async (member, args, options) => {
    let ended;
    do {
      running = member.spawn(args, options);
      ended = await running;
    } while (ended.signal === 'SIGKILL' && kills < 100);
    expect(ended.exitCode, `${args}: ${ended.stderr}`).toBe(0);
  });
  expect(result).toEqual(EACH_WRITE_ONCE);
  expect(kills).toBe(33);
});

test('when the reply to every write is lost, running each command again posts nothing twice', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  github.intercept = ({ method }) => method !== 'GET' && 'lose';
  const result = await playEveryWrite(github, async (member, args, options) => {
    for (let runs = 1; (await member.run(args, options)).exitCode !== 0; runs++)
      expect(runs, args).toBeLessThan(5);
  });
  expect(result).toEqual(EACH_WRITE_ONCE);
});

test('an evaluator is killed at twice its expected time, and the attempt is recorded as crashed', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  const flag = join(scratch(), 'measuring');
  const hang = `if [ -e src/slow ]; then touch ${flag}; sleep 3600; fi`;
  const prepare = `eval_command: ${hang}; sh .polyresearch/evaluate.sh\neval_seconds: 1000`;
  const { lead } = await startProject(github, { files: { ...scoreProject(), 'PREPARE.md': prepare } });
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const running = lead.run(['contribute', '--once', '--agent-command', 'touch src/slow']);
  await vi.waitFor(() => expect(existsSync(flag)).toBe(true), 120_000);
  const [reachLimit] = timers.mock.calls.findLast(([, ms]) => ms === 2_000_000);
  reachLimit();
  expect((await running).stderr).toContain('timed out after 2000000 ms');
  expect((await lead.json('status')).theses[0].attempts).toMatchObject([
    { observation: 'crashed', summary: expect.stringContaining('twice its expected time') },
  ]);
});

test('a contributor that is killed while it measures carries on from its claim, and prune clears up', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  const flag = join(scratch(), 'measuring');
  const hang = `if [ -e src/slow ]; then touch ${flag}; while [ -e ${flag} ]; do sleep 0.1; done; fi`;
  const files = { ...scoreProject(), 'PREPARE.md': `eval_command: ${hang}; sh .polyresearch/evaluate.sh` };
  const { repo, lead } = await startProject(github, { files });
  const running = lead.spawn(['contribute', '--agent-command', 'touch src/slow']);
  await vi.waitFor(() => expect(existsSync(flag)).toBe(true), 120_000);
  running.kill('SIGKILL');
  await running;
  rmSync(flag);
  await lead.json(['contribute', '--once', '--agent-command', 'rm src/slow; echo 0.9 > src/score.txt']);
  expect(repo.data.comments.map(({ body }) => body.split(' ')[0])).toEqual(['Thesis', 'Claimed', 'Attempt']);
  expect((await lead.json('status')).theses[0].phase).toBe('candidate_submitted');
  expect((await lead.json('prune')).removed).toHaveLength(1);
  expect(readdirSync(join(lead.root, '.worktrees'))).toEqual([]);
});
