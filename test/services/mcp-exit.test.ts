import { expect, onTestFinished, test } from 'vitest';
import { FILES, job, logOf, MCP } from '../serve/mcp-fixture.ts';
import { eventually } from '../support/background.ts';
import { espalier, scratch } from '../support/cli.ts';

test.each([
  ['the client hangs up', (server) => server.stdin.end()],
  ['it is told to end', (server) => server.kill('SIGTERM')],
])('stdout holds only frames, and the server stops its calls and exits when %s', async (_, end) => {
  const cwd = scratch(FILES);
  const server = espalier(MCP, { cwd });
  onTestFinished(() => void server.kill('SIGKILL'));
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const run = (model) => ({ name: 'run', arguments: { ...job, model, input: [{ a: 1 }] } });
  const clientInfo = { name: 'test', version: '1' };
  send({
    id: 1,
    method: 'initialize',
    params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo },
  });
  send({ method: 'notifications/initialized' });
  send({ id: 2, method: 'tools/call', params: run('adder') });
  send({ id: 3, method: 'tools/call', params: run('silent') });
  await eventually(() => expect(logOf(cwd).sort()).toEqual(['call', 'waiting']));
  end(server);
  const { exitCode, stdout, stderr } = await server;
  expect([exitCode, logOf(cwd).at(-1)]).toEqual([0, 'aborted']);
  for (const line of stdout.split('\n')) expect(JSON.parse(line).jsonrpc).toBe('2.0');
  expect(stderr).toContain('loading models\nadding');
});
