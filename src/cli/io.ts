import { codeOf, EspalierError, messageOf, StoppedError } from '../core/errors.ts';
import { namingSettingsAs } from '../core/settings.ts';

export const EXIT = { done: 0, targetNotMet: 1, badInput: 2, stopped: 3, bug: 70, interrupted: 130 } as const;

/** Users' and models' text may hold escape sequences, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}

function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write('\r\u001b[K');
}

/** Results go to stdout. */
export function print(text: string): void {
  clearProgress();
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  clearProgress();
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Progress, warnings and errors go to stderr. */
export function note(text: string): void {
  clearProgress();
  process.stderr.write(`${printable(text)}\n`);
}

/**
 * Runs a command's body and sets the exit code: the one that it returns, or the one that its error calls for.
 * The first Ctrl-C or SIGTERM aborts `signal`; a second ends the process at once.
 */
export async function runCommand(body: (signal: AbortSignal) => Promise<number>): Promise<void> {
  const interrupt = new AbortController();
  const onSignal = () => (interrupt.signal.aborted ? process.exit(EXIT.interrupted) : interrupt.abort());
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  try {
    process.exitCode = await namingSettingsAs('flags', () => body(interrupt.signal));
  } catch (error) {
    if (interrupt.signal.aborted) {
      note('Interrupted. The same command resumes from what was stored.');
      process.exitCode = EXIT.interrupted;
    } else if (error instanceof EspalierError) {
      note(`${error instanceof StoppedError ? 'stopped' : 'error'}: ${error.message}`);
      process.exitCode = error instanceof StoppedError ? EXIT.stopped : EXIT.badInput;
    } else {
      note(
        `Espalier has a bug; please report this.\n${(error instanceof Error && error.stack) || messageOf(error)}`,
      );
      process.exitCode = EXIT.bug;
    }
  } finally {
    process.off('SIGINT', onSignal).off('SIGTERM', onSignal);
  }
}

/**
 * A reader that has seen enough, such as `head`, closes the pipe. The command still does its work, and its exit code
 * still gives the verdict.
 */
export function surviveClosedPipes(): void {
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error) => {
    if (codeOf(error) === 'EPIPE') return;
    note(`stopped: cannot write the results (${error.message}). Free some space and run it again.`);
    process.exit(EXIT.stopped);
  });
}

/** For a command whose only result is a stream on stdout. */
export function endWhenReaderLeaves(): void {
  process.stdout.on('error', () => process.exit(EXIT.done));
}
