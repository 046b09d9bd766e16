import { extname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import { messageOf } from '../../../core/errors.ts';
import type { Context, GlobalFlags, Host, Report } from '../../../research/commands/context.ts';
import { EXIT, note, print, runCommand } from '../../io.ts';

/** The process as the commands see it. */
interface Terminal extends Host {
  print(text: string): void;
}

/** Gives a command's body its terminal, and sets the exit code that the body returns. */
export type Launch = (body: (terminal: Terminal) => Promise<number>) => Promise<void>;

/** The protocol has one exit code for every error but a usage error. */
const FAILED = 1;

export const inThisProcess: Launch = (body) =>
  runCommand((signal) => {
    const espalier = fileURLToPath(new URL(`../../espalier${extname(import.meta.url)}`, import.meta.url));
    return body({
      cwd: process.cwd(),
      env: process.env,
      signal,
      espalier: [process.execPath, ...process.execArgv, espalier],
      now: Date.now,
      sleep: (ms) => sleep(ms, undefined, { signal }),
      note,
      print,
    });
  });

/** JSON leaves DEL and the C1 controls bare, and `print` would replace them. */
function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f]/g,
    (code) => `\\u00${code.charCodeAt(0).toString(16)}`,
  );
}

export async function runResearch(
  terminal: Terminal,
  command: Command,
  work: (context: Context) => Promise<Report>,
): Promise<number> {
  const flags = command.optsWithGlobals<GlobalFlags & { json?: boolean }>();
  try {
    const { openContext } = await import('../../../research/commands/context.ts');
    const { json, text, exitCode = EXIT.done } = await work(await openContext(terminal, flags));
    if (flags.json) terminal.print(jsonText(flags.dryRun ? { ...json, dry_run: true } : json));
    else
      terminal.print(flags.dryRun ? `Dry run: nothing was written. A real run would report:\n${text}` : text);
    return exitCode;
  } catch (error) {
    const interrupted = terminal.signal.aborted;
    terminal.note(
      interrupted ? 'Interrupted. The same command carries on from here.' : `error: ${messageOf(error)}`,
    );
    return interrupted ? EXIT.interrupted : FAILED;
  }
}

const REFRESH_MS = 15_000;

/** Redraws a report until Ctrl-C. Away from a terminal, it reports once. */
export async function watch(context: Context, report: () => Promise<Report>): Promise<Report> {
  while (process.stdout.isTTY) {
    const { text } = await report();
    console.clear();
    print(`${text}\n\nRefreshed every ${REFRESH_MS / 1000} s. Ctrl-C quits.`);
    await context.host.sleep(REFRESH_MS);
  }
  return report();
}
