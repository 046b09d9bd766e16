import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { chatServer } from '../support/chat-server.ts';
import { scratch } from '../support/cli.ts';
import { startGitHub } from '../support/forge-github.ts';
import { scoreProject, startProject } from '../support/forge-project.ts';
import { mostlyRight, parcels, SPEC } from '../support/parcels.ts';

let github;
beforeAll(async () => {
  github = await startGitHub();
});
afterAll(() => github.stop());

const phasesOf = async (member) => (await member.json('status')).theses.map(({ phase }) => phase);

test('a contributor claims no more theses than its agent has runs, and then stops', async () => {
  const { lead, member } = await startProject(github, { theses: 4 });
  const flags = ['--agent-command', 'true', '--max-parallel', '2', '--budget-calls', '3', '--json'];
  const { exitCode, stdout } = await member('ada').run(['contribute', ...flags]);
  expect([exitCode, JSON.parse(stdout).stop.reason]).toEqual([3, 'budget']);
  expect(await phasesOf(lead)).toEqual(['exhausted', 'exhausted', 'exhausted', 'approved']);
});

test('a lead whose agent has no ideas stops asking at the budget', async () => {
  const runs = join(scratch(), 'runs');
  const { lead } = await startProject(github, { files: scoreProject('min_queue_depth: 2') });
  const result = await lead.run([
    'lead',
    '--agent-command',
    `echo >> ${runs}; echo []`,
    '--budget-calls',
    '2',
  ]);
  expect(result).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('--budget-calls 2 is reached'),
  });
  expect(readFileSync(runs, 'utf8')).toBe('\n\n');
});

test('dollars are refused where nothing says what is spent', async () => {
  const { lead } = await startProject(github);
  for (const loop of ['lead', 'contribute'])
    expect(await lead.refusal(`${loop} --agent-command true --budget-usd 1`)).toContain(
      'an agent does not say',
    );
  expect(await lead.refusal('contribute --review --budget-tokens 9')).toContain('eval_command');
});

test('evaluations and searches share one ceiling, and the thesis is kept for the next run', async () => {
  const server = await chatServer((body) => mostlyRight(body, 0.8));
  onTestFinished(server.close);
  const files = { 'd.json': JSON.stringify({ ...SPEC, dataset: { rows: parcels(160) } }) };
  const { lead } = await startProject(github, { files, theses: 0 });
  Object.assign(lead.env, server.env);
  await lead.json('bootstrap --domain d.json --model openai:m --target 0.9');
  lead.commitAndPush(lead.root, {});
  await lead.json('lead --once');

  expect((await lead.run('contribute --budget-calls 10')).exitCode).toBe(3);
  expect([server.requests.length, await phasesOf(lead)]).toEqual([10, Array(3).fill('approved')]);

  const result = await lead.run('contribute --budget-calls 100 --max-parallel 2');
  expect(result).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('--budget-calls 100 is reached'),
  });
  expect([server.requests.length, await phasesOf(lead)]).toEqual([110, ['claimed', 'claimed', 'approved']]);
});

test('a search that reaches its own budget says just that, and gives its thesis back', async () => {
  const server = await chatServer((body) => mostlyRight(body, 0.8));
  onTestFinished(server.close);
  const files = { 'd.json': JSON.stringify({ ...SPEC, dataset: { rows: parcels(160) } }) };
  const { lead } = await startProject(github, { files, theses: 0 });
  Object.assign(lead.env, server.env);
  await lead.json('bootstrap --domain d.json --model openai:gpt-4.1-nano --target 0.9');
  lead.commitAndPush(lead.root, {});
  await lead.json('lead --once');
  const { stdout } = await lead.run('contribute --once --search-budget-usd 0.00001 --json');
  expect(JSON.parse(stdout)).toMatchObject({
    problems: [expect.stringMatching(/finish: grow was stopped: --budget-usd 0.00001 is reached[^\n]*$/)],
    actions: ['Claimed thesis #1.', 'Released thesis #1: infra_failure.'],
  });
});
