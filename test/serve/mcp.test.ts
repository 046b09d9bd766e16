import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { MOST_CHARACTERS, toolResult } from '../../src/serve/mcp/results.ts';
import { eventually } from '../support/background.ts';
import { built, scratch } from '../support/cli.ts';
import { FILES, job, logOf, MCP, rows, search } from './mcp-fixture.ts';

async function connect() {
  const cwd = scratch(FILES);
  const client = new Client({ name: 'test', version: '1' });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  const args = [built('cli/espalier.js'), ...MCP];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const call = (name, input, options) => client.callTool({ name, arguments: input }, options);
  const refusal = async (name, input) => {
    const { isError, content } = await call(name, input);
    expect(isError).toBe(true);
    return content[0].text;
  };
  return { client, cwd, errors, call, refusal };
}

test('an agent checks a domain, grows a protocol with progress, measures it and runs it', async () => {
  const { client, cwd, errors, call } = await connect();
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(['check', 'eval', 'run', 'grow']);
  expect((await call('check', { file: 'd.yaml' })).structuredContent).toMatchObject({
    kind: 'domain',
    name: 'sums',
  });
  expect((await call('grow', { ...search, dryRun: true })).structuredContent.most.calls).toBeGreaterThan(0);
  expect(logOf(cwd)).toEqual([]);

  const progress = [];
  const result = await call(
    'grow',
    { ...search, budget: { calls: 5000 } },
    { onprogress: (each) => progress.push(each) },
  );
  const { status, protocol, report, spent } = result.structuredContent;
  expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
  expect([status, spent.calls]).toEqual(['certified', logOf(cwd).length]);
  expect(readFileSync(join(cwd, report), 'utf8')).toContain('right on at least 80% of distinct inputs');
  expect(progress[0].message).toContain('search');
  expect(progress.map((each) => each.progress)).toEqual(progress.map((_, index) => index + 1));

  const measured = await call('eval', { protocol, domain: 'd.yaml', budget: { calls: 0 } });
  expect(measured.structuredContent.accuracy).toBeGreaterThan(0.9);
  const answered = await call('run', { ...job, protocol, input: [{ id: 'new', a: 1001 }] });
  expect(answered.structuredContent.rows).toMatchObject([{ id: 'new', outcome: 'answered', output: '1008' }]);

  const taught = { ...job, protocol: 'taught.bt', input: [{ a: 1 }] };
  expect((await call('run', taught)).isError).toBe(true);
  expect((await call('run', { ...taught, library: 'l.yaml' })).structuredContent.rows[0].output).toBe('8');
  expect(errors).toEqual([]);
});

test('bad input and a missing budget are errors that spend nothing, a cancelled call is aborted, and the server goes on', async () => {
  const { cwd, call, refusal } = await connect();
  for (const [name, input] of [
    ['eval', job],
    ['run', { ...job, input: rows }],
    ['grow', search],
  ]) {
    for (const budget of [undefined, {}])
      expect(await refusal(name, { ...input, budget })).toContain('Give a budget');
    expect(await refusal(name, { ...input, budget: { dollars: 1 } })).toContain('dollars');
    expect(await refusal(name, { ...input, budget: { usd: 1 } })).toMatch(/^error: budget\.usd: .*`prices`/);
  }
  expect(await refusal('check', { file: 'bad.bt' })).toMatch(/bad\.bt.*vote/s);
  expect(await refusal('eval', { ...job, domain: 'gone.yaml' })).toContain(
    'gone.yaml: there is no such file',
  );
  expect(await refusal('run', { ...job, input: '-' })).toContain('stdin');
  expect(await refusal('run', { ...job, input: rows, out: 'rows.jsonl' })).toContain('this file exists');
  expect(readFileSync(join(cwd, 'rows.jsonl'), 'utf8')).toBe(FILES['rows.jsonl']);
  expect(logOf(cwd)).toEqual([]);

  const cancel = new AbortController();
  const pending = call('run', { ...job, model: 'silent', input: [{ a: 1 }] }, { signal: cancel.signal });
  await eventually(() => expect(logOf(cwd)).toEqual(['waiting']));
  cancel.abort();
  await expect(pending).rejects.toThrow();
  await eventually(() => expect(logOf(cwd)).toEqual(['waiting', 'aborted']));
  expect((await call('check', { file: 'p.bt' })).structuredContent.worstCaseCalls).toBe(1);
});

test('a budget is a ceiling, the same call resumes, and many rows go to a file', async () => {
  const { cwd, call, refusal } = await connect();
  const input = Array.from({ length: 400 }, (_, a) => ({ a }));
  const stopped = await call('run', { ...job, input, out: 'all.jsonl', budget: { calls: 10 } });
  expect(stopped).toMatchObject({ isError: true, structuredContent: { status: 'stopped', n: 10 } });
  expect([logOf(cwd).length, existsSync(join(cwd, 'all.jsonl'))]).toEqual([10, false]);

  const { content, structuredContent: done } = await call('run', { ...job, input, out: 'all.jsonl' });
  expect(logOf(cwd)).toHaveLength(400);
  expect(content[0].text.length).toBeLessThan(MOST_CHARACTERS);
  expect([done.usage.calls, done.spent.calls]).toEqual([400, 390]);
  expect(done.omitted).toBeGreaterThan(0);
  expect(done.rows.length + done.omitted).toBe(400);
  expect(readFileSync(join(cwd, 'all.jsonl'), 'utf8').trim().split('\n')).toHaveLength(400);

  expect(await refusal('eval', { ...job, budget: { calls: 1 } })).toMatch(/^stopped: .*budget/);
  expect(JSON.parse(await refusal('grow', { ...search, budget: { calls: 1 } }))).toMatchObject({
    status: 'stopped',
    report: null,
  });
});

test('a result that is too large is cut, says so, and keeps its figures', () => {
  const slices = Object.fromEntries(
    Array.from({ length: 5000 }, (_, index) => [`slice ${index}`, { n: index }]),
  );
  const failures = Array(500).fill({ output: 'x'.repeat(10_000) });
  const { content, structuredContent } = toolResult({ failures, slices, accuracy: 0.5 });
  expect(content[0].text.length).toBeLessThanOrEqual(MOST_CHARACTERS);
  expect(structuredContent).toMatchObject({ accuracy: 0.5, truncated: true });
});

test('a message that is too long is refused, and the server goes on', async () => {
  const { call } = await connect();
  const input = Array.from({ length: 12 }, () => ({ id: 7, a: 'x'.repeat(2 ** 20) }));
  await expect(call('run', { ...job, input })).rejects.toThrow(/at most 10 MB.*file/);
  expect((await call('run', { ...job, input: [{ a: 1 }] })).structuredContent.n).toBe(1);
});

test('`run` writes a sheet where `out` names one', async () => {
  const { cwd, call, refusal } = await connect();
  const options = { ...job, input: [{ a: 1 }], out: 'answers.csv' };
  await call('run', options);
  expect(readFileSync(join(cwd, 'answers.csv'), 'utf8')).toMatch(/^a,output,outcome,.*\r\n1,/);
  expect(await refusal('run', options)).toContain('this file exists');
});
