import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readRows } from '../../src/data/rows.ts';
import { evaluate } from '../../src/entry/index.ts';
import { breakdownOf } from '../../src/measure/breakdown.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { scratch } from '../support/cli.ts';
import {
  answering,
  collect,
  depotOf,
  domainOf,
  numberIn,
  parcels,
  project,
  promptOf,
  protocolOf,
} from '../support/parcels.ts';
import { quiz, solver } from '../support/worlds.ts';

const options = { protocol: protocolOf(), domain: domainOf(parcels(60)), split: 'all', store: false };

it('gives each class its recall and precision, the commonest confusions, and each slice its accuracy', async () => {
  const domain = domainOf(parcels(60), { slices: { early: 'id == "p0"', late: 'true' } });
  const model = answering((text) =>
    numberIn(text) === 0 ? 'nowhere' : depotOf(text).replace('east', 'north'),
  );
  const { classes, confusions, slices } = await evaluate({ ...options, domain, model });
  expect(classes).toEqual({
    east: { n: 20, recall: 0, precision: null },
    north: { n: 20, recall: 19 / 20, precision: 19 / 39 },
    south: { n: 20, recall: 1, precision: 1 },
  });
  expect(confusions).toEqual([
    { expected: 'east', given: 'north', n: 20 },
    { expected: 'north', given: null, n: 1 },
  ]);
  expect(slices).toEqual({ early: { n: 1, accuracy: 0 }, late: { n: 59, accuracy: 39 / 59 } });
});

it('names only what was missed and added in a set', () => {
  const rows = [{ outcome: 'wrong', labels: { key: ['a', 'b'], given: ['a', 'c'] } }];
  expect(breakdownOf(rows, { listsLabels: true }).confusions).toEqual([{ expected: 'b', given: 'c', n: 1 }]);
});

it('quotes no key as a class where each row has its own', async () => {
  expect(await evaluate({ ...options, domain: quiz(40), model: solver('m', 0.5, 1) })).not.toHaveProperty(
    'classes',
  );
});

describe('the export', () => {
  it('has every search row and no sealed one, keeps a formula as text, and replaces only an export', async () => {
    const folder = scratch({ 'mine.csv': 'id,text\n1,a\n' });
    const path = join(folder, 'rows.csv');
    const model = answering(() => '=HYPERLINK("x")');
    for (let run = 0; run < 2; run++) await evaluate({ ...options, model, export: path });
    const rows = (await collect(readRows(path))).map(({ row }) => row);
    expect(rows.map(({ id }) => id)).toEqual(
      (await splitDomain(options.domain, {})).search.map(({ task }) => task.id),
    );
    expect(readFileSync(path, 'utf8')).toContain(`,"'=HYPERLINK(""x"")",`);

    const idle = answering();
    await expect(evaluate({ ...options, model: idle, export: join(folder, 'mine.csv') })).rejects.toThrow(
      /is no export/,
    );
    await expect(evaluate({ ...options, model: idle, export: path, split: 'sealed' })).rejects.toThrow(
      /never exported/,
    );
    expect(idle.requests).toEqual([]);
  });

  it('comes with the report, whose points each state their rows', async () => {
    const { cwd, cli } = await project((body) => depotOf(promptOf(body)).replace('east', 'north'));
    await cli('grow domain.json --model openai:m --recall south=0.5 --precision south=0.5 --no-student');
    expect((await cli('report --export rows.jsonl')).exitCode).toBe(0);
    const rows = readFileSync(join(cwd, 'rows.jsonl'), 'utf8').trim().split('\n').map(JSON.parse);
    const missed = rows.filter(({ outcome }) => outcome !== 'correct');
    expect(missed[0]).toMatchObject({ expected: 'east', output: 'north' });
    const page = readFileSync(join(cwd, 'report.html'), 'utf8');
    expect(page).toContain(
      `<td class="text">east</td><td class="text">north</td><td class="number">${missed.length}</td>`,
    );
    expect(page).not.toContain('Target 0%');
    const tips = [...page.matchAll(/<svg class="point[^>]*><title>([^<]*)/g)].map(([, tip]) => tip);
    expect(tips.length).toBeGreaterThan(2);
    for (const tip of tips) expect(tip).toMatch(/ on \d+ rows, /);
  });
});
