import { describe, expect, test } from 'vitest';
import { locateForge } from '../../src/research/forge/address.ts';
import { readNodeSettings } from '../../src/research/project/node.ts';
import { parseProgram } from '../../src/research/project/program.ts';
import { scratch } from '../support/cli.ts';

describe('PROGRAM.md', () => {
  test('any line is a setting, the last wins, and empty values are skipped', () => {
    const text =
      'min_queue_depth: 1\r\n```\n  min_queue_depth: 2\n```\nmin_queue_depth:\nlead_github_login: replace-me\nassignment_timeout: 90m';
    expect(parseProgram(text)).toMatchObject({
      minQueueDepth: 2,
      lead: undefined,
      assignmentTimeoutMs: 5_400_000,
      autoApprove: true,
    });
  });

  test.each([
    'cli_version: 0.3.0',
    'metric_tolerance: 1%',
    'review_timeout: soon',
    'required_confirmations: -1',
    'default_branch: --force',
  ])('refuses %s, naming the line', (line) =>
    expect(() => parseProgram(`# Title\n${line}`)).toThrow(/^PROGRAM\.md:2: /),
  );

  test.each([
    ['`src/` - the code', 'src/a/b.ts', true],
    ['*.py — scripts', 'deep/er/train.py', true],
    ['`a?b` and `c`', 'a/b', true],
    ['**/x.{js,ts}', 'x.ts', true],
    ['v[12].txt', 'v3.txt', false],
    ['v[!12].txt', 'v3.txt', true],
    ['a+b (1).md', 'a+b (1).md', true],
    ['src/', 'SRC/a', false],
    ['train.py', 'old/train.py', false],
    ['src/\n- !src/gen/', 'src/gen/a', false],
    ['**', 'eval/run.sh', false],
    ['**', 'eval/notes.md', true],
  ])('under the bullet %j, %s is editable: %s', (bullet, path, editable) => {
    const text = `## What you CAN modify\n- ${bullet}\n## What you CANNOT modify\n- eval/\n- !eval/*.md\n## Hints\n- **`;
    expect(parseProgram(text).editable(path)).toBe(editable);
  });
});

test('in the node file zero means the default, and a wrong value is named', () => {
  const settings = (text) => readNodeSettings(scratch({ '.polyresearch-node.toml': text }), ' ');
  expect(settings('node_id = "a/b"\ncapacity = 0\nrequest_delay_ms = 0')).toMatchObject({
    id: 'a/b',
    capacity: 75,
    requestDelayMs: 100,
  });
  expect(() => settings('capacity = "all"')).toThrow('.polyresearch-node.toml, capacity');
  expect(() => settings('node_id = ')).toThrow('Correct the TOML');
});

describe('finding the forge', () => {
  test.each([
    [
      { GITEA_URL: 'https://tea.test' },
      'git@github.com:a/b.git',
      { kind: 'github', webUrl: 'https://github.com' },
    ],
    [
      { GITHUB_API_URL: 'https://hub.test/api/v3/' },
      'ssh://git@hub.test/a/b',
      { apiUrl: 'https://hub.test/api/v3', webUrl: 'https://hub.test' },
    ],
    [
      { GITEA_TOKEN: 't' },
      'https://me:pw@tea.test/git/a/b.git',
      { kind: 'gitea', apiUrl: 'https://tea.test/git/api/v1' },
    ],
  ])('with %j and %s', (env, remote, expected) => {
    expect(locateForge(env, remote, undefined)).toMatchObject({ repo: 'a/b', ...expected });
  });

  test('an unknown host gets no token, and a repository name cannot change the path', () => {
    expect(() => locateForge({ GITHUB_TOKEN: 't' }, 'https://other.test/a/b', undefined)).toThrow(
      'not a known forge',
    );
    expect(() => locateForge({}, undefined, '../user')).toThrow('--repo');
  });
});
