import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const TICKETS = resolve(import.meta.dirname, '../../examples/tickets/domain.yaml');

const ONE_CALL = `--- ACTIONS ---
ask (action):
  task "{{task}}"
  model "openai:bench"

--- TREE ---
root = action ask
`;

/** Writes a protocol of one call to `openai:bench` into a folder that is removed at exit, and returns its path. */
export function oneCallProtocol(): string {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, 'ask.bt'), ONE_CALL);
  return join(folder, 'ask.bt');
}

/** Starts Node with `args`, waits until its output matches `ready`, and kills it at exit. */
export function startNode(
  args: string[],
  ready: RegExp,
  env: Record<string, string> = {},
): Promise<{ child: ChildProcess; match: string }> {
  const child = spawn(process.execPath, args, { env: { ...process.env, ESPALIER_API_KEY: '', ...env } });
  process.on('exit', () => child.kill('SIGKILL'));
  return new Promise((done, fail) => {
    let output = '';
    const read = (text: Buffer) => {
      output += text;
      const match = ready.exec(output)?.[0];
      if (match) done({ child, match });
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.on('exit', () => fail(new Error(output)));
  });
}

/** A Chat Completions server in a process of its own, which answers "billing" after `delayMs`. Returns its URL. */
export async function loopbackModel(delayMs: number): Promise<string> {
  const reply = JSON.stringify({
    choices: [{ index: 0, message: { role: 'assistant', content: 'billing' }, finish_reason: 'stop' }],
    usage: { prompt_tokens: 30, completion_tokens: 1 },
  });
  const source = `
    const server = require('node:http').createServer({ keepAliveTimeout: 120000 }, (request, response) => {
      const answer = () => response.setHeader('content-type', 'application/json').end(${JSON.stringify(reply)});
      request.resume().on('end', () => (${delayMs} > 0 ? setTimeout(answer, ${delayMs}) : answer()));
    });
    server.listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port + '/v1'));`;
  return (await startNode(['-e', source], /http\S+v1/)).match;
}
