import { Writable } from 'node:stream';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { createServer, type Host } from './tools.ts';

/**
 * Sends all that this process prints to stderr from now on, and returns the only way to stdout. A user's domain
 * or model module may log, and one stray line would break the client's parser.
 */
export function reserveStdout(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
}

/** Serves until the client hangs up or `signal` aborts. Either aborts the calls in flight. */
export async function serveTools(host: Host, output: Writable, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  const transport = new StdioServerTransport(process.stdin, output);
  const connection = serveStdio(() => createServer(host), { transport, onerror: host.onFault });
  await new Promise((resolve) => {
    process.stdin.once('end', resolve).once('close', resolve).once('pause', resolve);
    signal.addEventListener('abort', resolve, { once: true });
  });
  await connection.close();
}
