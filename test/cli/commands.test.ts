import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { csvOf, depotOf, numberIn, parcels, project, promptOf, protocolText } from '../support/parcels.ts';

const ON = 'ask.bt --domain domain.json --model openai:m';
const COST = { calls: expect.any(Number), tokens: expect.any(Number), usd: null };
const linesOf = (stdout) => stdout.split('\n').map((line) => JSON.parse(line));

it('grow prints the keys of the contract, and a rerun ends with the next command', async () => {
  const { cli, cwd, server } = await project();
  const command = 'grow domain.json --model openai:m --target 0.8 --out out';
  const { stdout, exitCode } = await cli(`${command} --json`);
  const result = JSON.parse(stdout);
  const { n } = result.certificate;
  expect([exitCode, result]).toMatchObject([
    0,
    {
      status: 'certified',
      protocol: join('out', 'protocol.bt'),
      certificate: { target: 0.8, minCoverage: 1, confidence: 0.95, looks: 1, n, answered: n, correct: n },
      perTask: COST,
      spent: { ...COST, calls: server.requests.length },
      front: [{ protocol: join('out', 'front', '01.bt'), accuracy: 1, perTask: COST }],
    },
  ]);
  expect(JSON.parse(readFileSync(join(cwd, 'out/certificate.json'), 'utf8'))).toEqual(result.certificate);
  expect((await cli(command)).stdout).toMatch(
    /Certified: .*spent 0 calls.*Next: espalier run out.protocol\.bt/s,
  );
});

it('eval prints the keys of the contract, and --min gates on the lower bound', async () => {
  const { cli } = await project();
  const { stdout, exitCode } = await cli(`eval ${ON} --split all --min 0.95 --json`);
  expect([exitCode, JSON.parse(stdout)]).toMatchObject([
    0,
    {
      n: 60,
      answered: 60,
      correct: 60,
      accuracy: 1,
      coverage: 1,
      lowerBound: expect.closeTo(0.9513, 4),
      outcomes: { correct: 60 },
      perTask: COST,
      spent: COST,
    },
  ]);
  expect(await cli(`eval ${ON} --split all --min 0.96`)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('at least 95.1%'),
  });
});

it('certify writes a certificate that passes, and one that fails leaves it alone', async () => {
  const { cli, cwd } = await project((body) =>
    numberIn(promptOf(body)) % 5 ? depotOf(promptOf(body)) : 'west',
  );
  const written = () => JSON.parse(readFileSync(join(cwd, 'ask.certificate.json'), 'utf8'));
  expect((await cli(`certify ${ON} --target 0.5`)).exitCode).toBe(0);
  expect(await cli(`certify ${ON} --target 0.87`)).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^Not certified.*look 2/s),
  });
  expect(written()).toMatchObject({ certified: true, target: 0.5, models: ['openai:m'] });
});

it('two processes share a store that neither found', async () => {
  const { cli } = await project((body) => ({
    text: Math.random() < 0.5 ? 'west' : depotOf(promptOf(body)),
    delayMs: 5,
  }));
  const [first, second] = await Promise.all([1, 2].map(() => cli(`eval ${ON} --split all --json`)));
  expect(JSON.parse(first.stdout).outcomes).toEqual(JSON.parse(second.stdout).outcomes);
});

it('no key reaches a store, an output or an error, even when the service repeats it', async () => {
  const { cli, cwd, server } = await project((body, { request }) => {
    const text = `Rejected the header ${request.headers.authorization}`;
    if (body.model === 'locked') return { status: 401, text };
    return numberIn(promptOf(body)) % 5 === 0 ? { status: 400, text } : depotOf(promptOf(body));
  });
  const results = await Promise.all(
    [`eval ${ON}`, `run ${ON} --input rows.csv`, 'grow domain.json --model openai:locked --target 0.5'].map(
      (line) => cli(line),
    ),
  );
  expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0, 2]);
  expect(results[2].stderr).toContain('OPENAI_API_KEY');
  const stored = readdirSync(join(cwd, '.espalier'))
    .map((name) => readFileSync(join(cwd, '.espalier', name), 'latin1'))
    .join();
  const everything = stored + results.map(({ stdout, stderr }) => stdout + stderr).join();
  expect(stored).toContain('Rejected the header');
  expect(everything.includes(server.env.OPENAI_API_KEY)).toBe(false);
});

it('Ctrl-C gives 130, and keeps what was paid for', async () => {
  const { cli } = await project((body, { index }) =>
    index === 10 ? void child.kill('SIGINT') : depotOf(promptOf(body)),
  );
  const command = `eval ${ON} --split all --concurrency 1 --json`;
  const child = cli(command);
  expect(await child).toMatchObject({
    exitCode: 130,
    stdout: '',
    stderr: expect.stringContaining('Interrupted'),
  });
  expect(JSON.parse((await cli(command)).stdout)).toMatchObject({ correct: 60, spent: { calls: 50 } });
});

describe('run', () => {
  const ROW = '{"id": 7, "text": "parcel-7."}\n';

  it('answers stdin as it comes, keeps nothing with --no-store, and obeys Ctrl-C on a silent pipe', async () => {
    const { cli, cwd } = await project();
    const child = cli(`run ${ON} --input - --no-store`);
    child.stdin.write(ROW);
    const [line] = await once(child.stdout, 'data');
    expect(JSON.parse(line)).toEqual({
      index: 0,
      id: 7,
      outcome: 'answered',
      output: 'south',
      by: 'openai:m',
      usage: COST,
    });
    child.kill('SIGINT');
    expect((await child).exitCode).toBe(130);
    expect(existsSync(join(cwd, '.espalier'))).toBe(false);
  });

  it('ends at a spent budget though its pipe stays open', async () => {
    const { cli } = await project();
    const child = cli(`run ${ON} --input - --budget-calls 0`);
    child.stdin.write(ROW);
    expect((await child).exitCode).toBe(3);
  });

  it.each([
    ['in.csv', csvOf, 'p,parcel-1.,north,extra\n', 'in.csv, line 7'],
    [
      'in.jsonl',
      (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
      '{"text": \n',
      'in.jsonl, line 6',
    ],
  ])(
    'answers the rows before a bad one in %s, names it, and does not pay for them again',
    async (name, write, bad, place) => {
      const good = write(parcels(10));
      const broken = write(parcels(5)) + bad + good.slice(write(parcels(5)).length);
      const { cli, cwd, server } = await project(undefined, { [name]: broken });
      const first = await cli(`run ${ON} --input ${name}`);
      expect([first.exitCode, first.stderr]).toEqual([2, expect.stringContaining(place)]);
      expect(linesOf(first.stdout)).toHaveLength(5);
      writeFileSync(join(cwd, name), good);
      const second = await cli(`run ${ON} --input ${name}`);
      expect([linesOf(second.stdout).length, server.requests.length]).toEqual([10, 10]);
      expect(second.stderr).toContain('This run spent 5 calls');
    },
  );
});

it('check warns of a misspelt provider, with no key', async () => {
  const { cli } = await project(undefined, { 'typo.bt': protocolText('action ask', 'model "opnai:m"') });
  const { exitCode, stderr } = await cli('check typo.bt', { env: { OPENAI_API_KEY: '' } });
  expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/^warning: .*Did you mean `openai`/)]);
});
