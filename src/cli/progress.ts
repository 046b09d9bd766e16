import { note, printable } from './io.ts';

/** In a log, one stage is mentioned no more often than this. */
const LOG_INTERVAL_MS = 10_000;

const stageOf = (line: string) => line.replace(/[(:].*|\d+/g, '');

/** Returns a function that shows progress on stderr: in place on a terminal, and sparingly in a log. */
export function progressLine(): (line: string, lasting?: boolean) => void {
  const { stderr } = process;
  let last = { stage: '', at: 0 };
  return (line, lasting) => {
    if (lasting) return note(line);
    const text = printable(line).replace(/\s+/g, ' ');
    if (stderr.isTTY) {
      const room = (stderr.columns || 80) - 1;
      // The end holds the count and the spend.
      const shown =
        text.length > room
          ? `${text.slice(0, Math.max(0, room - 51))}…${text.slice(-Math.min(50, room - 1))}`
          : text;
      stderr.write(`\r\u001b[K${shown}`);
      return;
    }
    const now = { stage: stageOf(text), at: performance.now() };
    if (now.stage === last.stage && now.at - last.at < LOG_INTERVAL_MS) return;
    last = now;
    stderr.write(`${text}\n`);
  };
}
