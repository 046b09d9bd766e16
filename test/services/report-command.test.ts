import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { textOf } from '../report/text.ts';
import { espalier, scratch } from '../support/cli.ts';

const lines = (make) => Array.from({ length: 80 }, (_, id) => `${JSON.stringify(make(id))}\n`).join('');
const files = {
  'rows.jsonl': lines((id) => ({ id, text: `row ${id}`, label: `${id}` })),
  'm.jsonl': lines((id) => ({ id, samples: [{ text: id % 20 ? `${id}` : 'no' }] })),
  'd.yaml':
    'name: d\ndataset: { path: rows.jsonl }\ntaskTemplate: "{{text}}"\nverifier: { type: composite, rules: [{ type: equals, fieldRef: label }] }',
};
const grow = ['grow', 'd.yaml', '--model', 'recorded:m.jsonl', '--target', '0.6', '--json'];

test('`grow` writes the report, and `report` rebuilds the same file from the store alone', async () => {
  const cwd = scratch(files);
  const { run, report } = JSON.parse((await espalier(grow, { cwd })).stdout);
  const page = readFileSync(join(cwd, report), 'utf8');
  expect(report).toBe(join('espalier-out', 'report.html'));
  expect(textOf(page)).toContain('Recorded samples');
  for (const name of [...Object.keys(files), 'espalier-out']) rmSync(join(cwd, name), { recursive: true });

  const [named, unknown] = await Promise.all([
    espalier(['report', run.slice(0, 6), '--out', 'again/r.html', '--json'], { cwd }),
    espalier(['report', 'zz'], { cwd }),
  ]);
  expect(JSON.parse(named.stdout)).toEqual({ run, report: 'again/r.html' });
  expect(readFileSync(join(cwd, 'again/r.html'), 'utf8')).toBe(page);
  expect(unknown).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(`the newest, ${run}`) });
});

test('a stopped search has no report, and a missing store is not created', async () => {
  const cwd = scratch(files);
  const [stopped, missing] = await Promise.all([
    espalier([...grow, '--budget-calls', '3'], { cwd }),
    espalier(['report', '--store', 'nowhere'], { cwd }),
  ]);
  expect(JSON.parse(stopped.stdout)).toMatchObject({ status: 'stopped', run: null, report: null });
  expect(missing).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('nowhere: no finished search'),
  });
  expect(existsSync(join(cwd, 'nowhere'))).toBe(false);
});
