import { Writable } from 'node:stream';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { MAX_MESSAGE_BYTES, withoutLongMessages } from './long-messages.ts';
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
  const input = process.stdin.pipe(withoutLongMessages((refusal) => output.write(refusal)));
  const transport = new StdioServerTransport(input, output, { maxBufferSize: 2 * MAX_MESSAGE_BYTES });
  const connection = serveStdio(() => createServer(host), { transport, onerror: host.onFault });
  await new Promise((resolve) => {
    input.once('end', resolve).once('pause', resolve);
    process.stdin.once('error', resolve);
    signal.addEventListener('abort', resolve, { once: true });
  });
  await connection.close();
  process.stdin.destroy();
}
