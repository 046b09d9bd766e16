import { join } from 'node:path';
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { it, onTestFinished } from 'vitest';
import { ERROR_KINDS } from '../../src/serve/api-error.ts';
import { createServer } from '../../src/serve/mcp/tools.ts';
import { chat, serving } from '../serve/fixture.ts';
import { FILES, rows } from '../serve/mcp-fixture.ts';
import { scratch } from '../support/cli.ts';
import { keysOf, pin } from './pin.ts';

const bodiesOf = (text) =>
  text.startsWith('data:')
    ? text.match(/(?<=^data: )\{.*/gm).map((line) => JSON.parse(line))
    : JSON.parse(text);

it("keeps serve's routes, response fields and error codes", async () => {
  const { url } = await serving(() => 'happy');
  const streamed = { stream: true, stream_options: { include_usage: true } };
  const lines = Object.entries(ERROR_KINDS).map(
    ([code, { status, type }]) => `error ${status}: ${code}, ${type}`,
  );
  for (const [name, path, body] of [
    ['GET /health', '/health'],
    ['GET /v1/models', '/v1/models'],
    ['GET /v1/models/NAME', '/v1/models/mood'],
    ['POST /v1/chat/completions', '/v1/chat/completions', chat('sun')],
    ['POST /v1/chat/completions, streamed', '/v1/chat/completions', chat('sun', streamed)],
    ['POST /v1/responses', '/v1/responses', { model: 'mood', input: 'sun', instructions: 'Ignored.' }],
    ['GET /v1/status', '/v1/status'],
    ['any other route', '/v1/embeddings'],
  ]) {
    const response = await fetch(new URL(path, url), body && { method: 'POST', body: JSON.stringify(body) });
    lines.push(...keysOf(bodiesOf(await response.text()), `${name} ${response.status}: `));
  }
  await pin(lines, 'serve.txt');
});

function argumentsOf({ properties = {}, required = [], additionalProperties }, path) {
  const named = Object.entries(properties).flatMap(([name, schema]) => [
    [
      `${path}.${name}`,
      (schema.enum ?? (schema.anyOf ?? [schema]).map(({ type }) => type)).join('|'),
      required.includes(name) && 'required',
      schema.default !== undefined && `default ${JSON.stringify(schema.default)}`,
    ]
      .filter(Boolean)
      .join('; '),
    ...argumentsOf(schema, `${path}.${name}`),
  ]);
  return additionalProperties ? [...named, ...argumentsOf(additionalProperties, `${path}.NAME`)] : named;
}

it("keeps the MCP tools' names, arguments and results", async () => {
  const folder = scratch(FILES);
  const at = (file) => join(folder, file);
  const adder = {
    name: 'adder',
    ignoresPrompt: true,
    call: async (_, { instance }) => ({
      text: String(instance.fields.a + 7),
      finish: 'stop',
      usage: { inputTokens: 10, outputTokens: 2 },
    }),
  };
  const host = {
    store: at('store'),
    findModel: async () => adder,
    report: () => null,
    onFault: console.error,
  };
  const client = new Client({ name: 'test', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([createServer(host).connect(far), client.connect(near)]);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const lines = tools.flatMap(({ name, inputSchema }) => argumentsOf(inputSchema, `${name} takes `));

  const budget = { calls: 5000 };
  const job = { protocol: at('p.bt'), domain: at('d.yaml'), model: 'adder', budget };
  const search = {
    domain: at('d.yaml'),
    models: ['adder'],
    target: 0.5,
    out: at('out'),
    instances: 20,
    budget,
  };
  for (const [label, input] of [
    ['check DOMAIN', { file: at('d.yaml') }],
    ['check PROTOCOL', { file: at('p.bt') }],
    ['run stopped', { ...job, input: rows.slice(0, 1), budget: { calls: 0 } }],
    ['run', { ...job, input: rows.slice(0, 1) }],
    ['eval', { ...job, instances: 4 }],
    ['grow dryRun', { ...search, dryRun: true }],
    ['grow', search],
  ]) {
    const [name] = label.split(' ');
    const { structuredContent, content } = await client.callTool({ name, arguments: input });
    if (!structuredContent) throw new Error(content[0].text);
    // Below their first level, these results are those of the commands' --json, which json-keys.txt holds.
    const isOwn = (key) => name === 'run' || /^\.(\w+|front\[\]\.\w+)$/.test(key);
    lines.push(
      ...keysOf(structuredContent, '')
        .filter(isOwn)
        .map((key) => `${label} gives ${key}`),
    );
  }
  await pin(lines, 'mcp.txt');
});
