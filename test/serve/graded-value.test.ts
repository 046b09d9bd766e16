import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { defineDomain, run, runChain } from '../../src/entry/index.ts';
import { startServer } from '../../src/serve/server.ts';
import { built, scratch } from '../support/cli.ts';

const WORKING = 'There are 3 boxes of 400.\nAnswer: $1,200.00 in all';
const rules = [{ type: 'number', fieldRef: 'key' }];
const FILES = {
  'one.bt': '--- ACTIONS ---\nask (action):\n  task "{{task}}"\n--- TREE ---\nroot = action ask\n',
  'two.bt': `--- SYMBOLS ---
@work : string = ""
--- ACTIONS ---
think (action):
  task "{{task}}"
  on success: @work = result
review (action):
  task "Check: {{@work}}"
--- TREE ---
root = sequence { action think  action review }
`,
  'sums.json': JSON.stringify({ name: 'sums', verifier: { rules } }),
  'models.mjs': `export const worker = { name: 'worker', call: async () => ({ text: ${JSON.stringify(WORKING)}, finish: 'stop' }) };`,
};

function setUp() {
  const cwd = scratch(FILES);
  const requests = [];
  const call = async (request) => {
    requests.push(JSON.stringify(request));
    return { text: WORKING, finish: 'stop' };
  };
  const [protocol, domain] = [join(cwd, 'one.bt'), join(cwd, 'sums.json')];
  return { cwd, requests, protocol, domain, model: { name: 'worker', call }, store: join(cwd, 'store') };
}

test('`run` gives the graded value, while a later step still reads the working', async () => {
  const { cwd, requests, domain, model, store } = setUp();
  const outputs = [];
  const options = { protocol: join(cwd, 'two.bt'), domain, model, store, input: [{ task: 'q' }] };
  for await (const row of run(options)) outputs.push(row.output);
  expect(outputs).toEqual(['1200']);
  expect(requests[1]).toContain('Check: There are 3 boxes');
});

test('`serve` gives the graded value', async () => {
  const { protocol, domain, model } = setUp();
  const server = await startServer({
    host: '127.0.0.1',
    port: 0,
    model,
    protocols: [protocol],
    domains: [domain],
  });
  onTestFinished(async () => void (await server.close()));
  const response = await fetch(`${server.url}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'sums', messages: [{ role: 'user', content: 'q' }] }),
  });
  expect((await response.json()).choices[0].message.content).toBe('1200');
});

test('MCP gives the graded value', async () => {
  const client = new Client({ name: 'test', version: '1' });
  const args = [built('cli/espalier.js'), 'mcp', '--models-from', 'models.mjs'];
  const { cwd } = setUp();
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const job = { protocol: 'one.bt', domain: 'sums.json', model: 'worker', budget: { calls: 1 } };
  const result = await client.callTool({ name: 'run', arguments: { ...job, input: [{ task: 'q' }] } });
  expect(result.structuredContent.rows[0].output).toBe('1200');
});

test('a chain goes on from the graded value', async () => {
  const { protocol, model, store } = setUp();
  const chain = {
    start: () => ({ task: 'q', key: 1200 }),
    next: (state, output) => ({ ...state, task: output }),
  };
  const domain = defineDomain({ type: 'chain', chain, verifier: { rules } });
  expect(await runChain({ protocol, domain, model, store, steps: 1 })).toMatchObject({
    errors: 0,
    state: { task: '1200' },
  });
});
