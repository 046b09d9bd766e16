import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defineDomain } from '../../src/domain/define.ts';
import { espalier, scratch } from '../support/cli.ts';

const rows = Array.from({ length: 80 }, (_, index) => ({ id: `r${index}`, task: `q${index}`, key: 'yes' }));
const lines = (items) => items.map((item) => JSON.stringify(item)).join('\n');
const oneOf = { type: 'one_of', values: ['yes', 'no'] };
const equals = { type: 'equals', fieldRef: 'key' };
const MODEL = ['--model', 'recorded:replies.jsonl'];
const JOB = ['one.bt', '--domain', 'domain.json', ...MODEL];

const folderWith = (rules) =>
  scratch({
    'domain.json': JSON.stringify({ dataset: { rows }, verifier: { rules } }),
    'replies.jsonl': lines(rows.map(({ id }) => ({ id, samples: [{ text: 'yes' }] }))),
    'one.bt': '--- ACTIONS ---\nask (action):\n  task "{{task}}"\n--- TREE ---\nroot = action ask\n',
  });

test.each([
  [[oneOf, { type: 'array_entry', rules: [{ type: 'is_string' }] }], true],
  [[oneOf, equals], false],
  [[oneOf, { type: 'predicate', predicate: 'output != task' }], false],
  [[oneOf, { type: 'judge', model: 'openai:x', criterion: 'Polite' }], false],
])('%j checks only form: %j', (rules, expected) => {
  expect(defineDomain({ verifier: { rules } }).checksOnlyForm).toBe(expected);
});

test('with only rules of form, nothing is called right', async () => {
  const cwd = folderWith([oneOf]);
  const grown = await espalier(['grow', 'domain.json', ...MODEL, '--target', '0.8', '--out', 'out'], { cwd });
  const certified = await espalier(['certify', ...JOB, '--target', '0.8'], { cwd });
  const measured = await espalier(['eval', ...JOB], { cwd });
  const report = readFileSync(join(cwd, 'out/report.html'), 'utf8').split('<body>')[1];
  for (const text of [grown.stdout, certified.stdout, report])
    expect(text).toContain('protocol is well formed on at least 80% of');
  for (const text of [grown.stdout, certified.stdout, measured.stdout, report]) {
    expect(text).toContain('No key was checked');
    expect(text).not.toMatch(/\bright\b/);
  }
  expect(JSON.parse(readFileSync(join(cwd, 'out/certificate.json'), 'utf8')).checksOnlyForm).toBe(true);
});

test.each([
  [
    [oneOf, equals],
    'should be renewed, because a grader that it used has changed (normalize text, rule equals)',
  ],
  [[{ type: 'regex', pattern: 'yes' }], undefined],
])('a certificate for %j is to be renewed only if its own graders have changed', async (rules, notice) => {
  const cwd = folderWith(rules);
  const path = join(cwd, 'one.certificate.json');
  const warnings = async () => {
    const { stdout } = await espalier(['eval', ...JOB, '--json'], { cwd });
    return JSON.parse(stdout).warnings.filter((warning) => warning.includes('certificate.json'));
  };
  await espalier(['certify', ...JOB, '--target', '0.8', '--out', path], { cwd });
  expect(await warnings()).toEqual([]);
  const { graders: _, ...asFirstReleased } = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(path, JSON.stringify(asFirstReleased));
  expect(await warnings()).toEqual(notice ? [expect.stringContaining(notice)] : []);
});
