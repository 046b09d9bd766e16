import { once } from 'node:events';
import type { Command } from 'commander';
import {
  amount,
  count,
  integer,
  path,
  share,
  shareOrOne,
  type TextOptionsOf,
  text,
  texts,
  toggle,
} from '../../session/option-kinds.ts';
import { DOMAIN, GROW, MODELS, SHARED } from '../../session/option-tables.ts';
import { declare } from '../flags.ts';
import { EXIT, note, print } from '../io.ts';
import { COMMAND_LINE, optionsFor } from '../options.ts';

const OPTIONS = {
  protocols: texts('.bt files; --learn needs none', { required: true, takes: '[protocol...]' }),
  domains: texts(`${DOMAIN.domain.help}; once, or once per protocol`, {
    required: true,
    flag: '--domain',
    takes: '<domain>',
  }),
  library: path('lessons for the protocols that ask for them and carry none'),
  host: text('any but loopback needs ESPALIER_API_KEY', { takes: '<address>', preset: '127.0.0.1' }),
  port: integer('0 takes any free port', { preset: 8787 }),
  maxRequests: count('the most requests in flight (default: 1024)'),
  maxBodyBytes: count('the largest request body (default: 1048576)'),
  audit: shareOrOne('also ask the teacher about this share of requests (default with --learn: 0.02)', {
    takes: '<share>',
  }),
  learn: toggle("start from the domain's teacher, and promote cheaper protocols as they are certified"),
  target: share('with --learn: the agreement with the teacher to keep, such as 0.95'),
  embedder: GROW.embedder,
  maxRows: count('the most requests of each kind to keep for audits and learning (default: 20000)'),
  maxDays: amount('erase those requests after this many days (default: 90)'),
  queue: text('share audits and learning with other servers at this redis:// address', { takes: '<url>' }),
  ...MODELS,
  ...SHARED,
  concurrency: count('calls in flight to each model (default: --max-requests)'),
  store: path('keep each request and its trace here (default: keep nothing)', { takes: '<folder>' }),
  ...COMMAND_LINE,
  json: toggle('print the address and the model names as one line of JSON'),
};

type Flags = TextOptionsOf<typeof OPTIONS>;

async function serveCommand(flags: Flags, signal: AbortSignal): Promise<number> {
  const { startServer } = await import('../../serve/server.ts');
  const { formatSpend } = await import('../../core/format.ts');
  const { url, models, close } = await startServer({
    ...(await optionsFor(flags, signal)),
    queue: flags.queue,
    apiKey: process.env.ESPALIER_API_KEY,
  });
  print(flags.json ? JSON.stringify({ url, models }) : `Serving ${models.join(', ')} at ${url}`);
  if (!signal.aborted) await once(signal, 'abort');
  note('Finishing the requests in flight. A second signal stops at once.');
  note(`Stopped. This server spent ${formatSpend(await close())}.`);
  return EXIT.done;
}

export function addServe(program: Command): void {
  const command = program.command('serve').description('answer over an OpenAI-compatible API');
  declare(command, { options: OPTIONS, operand: 'protocols', action: serveCommand });
}
