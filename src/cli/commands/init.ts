import { type Command, InvalidArgumentError } from 'commander';
import { InputError } from '../../core/errors.ts';
import { shellCommand } from '../../core/shell.ts';
import type { InitResult } from '../../init/init.ts';
import { EXIT, note, print, printable, printJson, runCommand } from '../io.ts';

interface InitFlags {
  from?: string[];
  teacher?: string;
  labels?: string[];
  encoding?: string;
  out: string;
  input?: string[];
  answer?: string[];
  force?: boolean;
  json?: boolean;
}

const SHOWN_LABELS = 8;

async function askInTerminal(question: string, signal: AbortSignal): Promise<string> {
  const { createInterface } = await import('node:readline/promises');
  // Without its own terminal handling, Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  process.stderr.write(printable(question));
  for await (const line of lines) {
    lines.close();
    return line;
  }
  throw new InputError('init', 'the question got no reply', 'Name the columns with --input and --answer.');
}

function parseLabels(list: string): string[] {
  const labels = [...new Set(list.split(',').map((label) => label.trim()))].filter(Boolean);
  if (labels.length < 2) throw new InvalidArgumentError('Give two or more, with commas, such as spam,ham.');
  return labels;
}

function adviceOn({ format, sure }: InitResult): string {
  if (format === 'table')
    return `${sure ? '' : 'Some of this is a guess. '}To change the columns, add --input COLUMN --answer COLUMN --force.`;
  return sure ? 'The domain gives each request the messages that were logged.' : 'Some of this is a guess:';
}

function describe(result: InitResult, generated: boolean): string {
  const { labels } = result;
  const more = labels && labels.length > SHOWN_LABELS ? `, … (${labels.length} in all)` : '';
  return [
    `Wrote ${result.domain} for the ${result.rows} ${generated ? 'generated ' : ''}rows of ${result.dataset}.`,
    `  input:  ${result.input.join(', ')}`,
    `  answer: ${result.teacher ? `that of ${result.teacher}` : result.answer.join(', ')}`,
    ...(labels ? [`  labels: ${labels.slice(0, SHOWN_LABELS).join(', ')}${more}`] : []),
    generated ? 'To start from your own data instead: espalier init --from FILE --force' : adviceOn(result),
    ...result.notes,
    result.problem ? `\nerror: ${result.problem}\n\nOnce that is corrected, run:` : '\nNext, run:',
  ].join('\n');
}

async function init(flags: InitFlags, signal: AbortSignal): Promise<number> {
  const { initDomain } = await import('../../init/init.ts');
  const canAsk = process.stdin.isTTY && process.stderr.isTTY && !flags.json;
  const ask = canAsk ? (question: string) => askInTerminal(question, signal) : undefined;
  const result = await initDomain({ ...flags, ask, environment: process.env });
  const command = shellCommand(result.command);
  if (flags.json) printJson({ ...result, command });
  else {
    note(describe(result, flags.from === undefined));
    print(command);
  }
  return result.problem ? EXIT.badInput : EXIT.done;
}

export function addInit(program: Command): void {
  program
    .command('init')
    .description('Write a domain file for your rows, a request log or a starter, and print the next command.')
    .option(
      '--from <file>',
      'rows or a request log: CSV, TSV, JSON, JSON Lines, xlsx or Parquet, gzipped or not; repeat it for a log in several files',
      (file, earlier: string[] = []) => [...earlier, file],
    )
    .option(
      '--teacher <model>',
      'provider:name of the model whose answers are the keys (default: the one in a log)',
    )
    .option(
      '--labels <labels>',
      'the possible answers, with commas (default: those in the file)',
      parseLabels,
    )
    .option('--encoding <name>', 'the encoding of that file, such as gbk (default: Unicode or Windows-1252)')
    .option('--out <file>', 'the domain file to write', 'domain.yaml')
    .option(
      '--input <columns...>',
      'the columns that the model sees, or parts such as data.text (default: guessed)',
    )
    .option('--answer <columns...>', 'the columns that hold the right answer (default: guessed)')
    .option('--force', 'replace existing files')
    .option('--json', 'print the result as JSON, and never ask')
    .action((flags: InitFlags) => runCommand((signal) => init(flags, signal)));
}
