import { onTestFinished, vi } from 'vitest';
import { espalier } from './cli.ts';

/** Waits until `check` stops throwing. */
export const eventually = (check, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 10 });

/** Starts the CLI, and kills it when the test ends. `said` waits for a match in stdout and stderr. */
export function inBackground(args, options) {
  const child = espalier(args, options);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (text) => {
      output += text;
    });
  }
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await child;
  });
  const said = (pattern, timeout) =>
    eventually(() => {
      const match = pattern.exec(output);
      if (!match) throw new Error(`Nothing matches ${pattern} in:\n${output}`);
      return match;
    }, timeout);
  return { pid: child.pid, kill: (signal) => child.kill(signal), ended: Promise.resolve(child), said };
}
