import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { certify, evaluate, grow } from '../../src/entry/index.ts';
import { answering, csvOf, domainOf, numberIn, parcels, project, protocolOf } from '../support/parcels.ts';

const verdictOn = (text) => (numberIn(text) % 20 === 0 ? 'fraud' : 'ok');
const payments = parcels(400).map((row) => ({ ...row, depot: verdictOn(row.text) }));
const rules = [{ type: 'equals', fieldRef: 'depot' }];
const listing = { verifier: { rules: [{ type: 'one_of', values: ['ok', 'fraud'] }, ...rules] } };
const options = { protocol: protocolOf(), domain: domainOf(payments, listing), store: false };
const NO_BETTER = expect.stringMatching(/is no better than a constant answer, which scores 9\d\.\d%/);
const NEVER_FOUND = expect.stringMatching(/never found "fraud" \(0 of \d+ rows\)/);

it('warns of a model that always says "ok", where 5% are fraud', async () => {
  const model = answering(() => 'ok');
  expect(await evaluate({ ...options, model, split: 'all' })).toMatchObject({
    constant: { answer: 'ok', accuracy: 0.95, neverFound: [{ label: 'fraud', n: 20 }] },
    warnings: [NO_BETTER, NEVER_FOUND],
  });
  const expected = { status: 'certified', constant: { answer: 'ok' }, warnings: [NO_BETTER, NEVER_FOUND] };
  expect(await certify({ ...options, model, target: 0.85 })).toMatchObject(expected);
  const growing = { domain: options.domain, models: [model], target: 0.85, maxCallsPerTask: 1, store: false };
  expect(await grow(growing)).toMatchObject(expected);
  expect((await grow({ ...growing, certify: false })).warnings).toEqual(expected.warnings);
});

it('shows the constant answer without a warning where the target is above it', async () => {
  expect(await certify({ ...options, model: answering(verdictOn), target: 0.98 })).toMatchObject({
    constant: { answer: 'ok', neverFound: [] },
    warnings: [],
  });
});

it('quotes no key that is free text, and has no figure where there are no keys', async () => {
  const names = domainOf(parcels(50).map((row) => ({ ...row, depot: `secret ${row.id}` })));
  const measuring = { ...options, model: answering(), split: 'all' };
  expect((await evaluate({ ...measuring, domain: names })).constant).toEqual({
    answer: null,
    accuracy: 0.02,
    neverFound: [],
  });
  const keyless = domainOf(parcels(50), { verifier: () => true });
  expect((await evaluate({ ...measuring, domain: keyless })).constant).toBeNull();
});

it('is shown by every command, and by the report', async () => {
  const { cli, cwd } = await project(() => 'ok', { 'rows.csv': csvOf(payments.slice(0, 240)) });
  const common = '--model openai:m --sealed 0.5';
  const lines = [
    `grow domain.json ${common} --target 0.8 --max-calls-per-task 1`,
    `certify ask.bt --domain domain.json ${common} --target 0.8`,
    `eval ask.bt --domain domain.json ${common} --min 0.8`,
  ];
  for (const line of lines) {
    const { stdout, stderr } = await cli(line);
    expect(stdout).toMatch(/A constant answer, always "ok", scores 9\d\.\d% on these rows/);
    expect(stderr).toMatch(/warning: The target of 80% is no better than a constant answer/);
  }
  const report = readFileSync(join(cwd, 'espalier-out/report.html'), 'utf8');
  expect(report).toMatch(/A constant answer.*no better than a constant answer.*never found/s);
});
