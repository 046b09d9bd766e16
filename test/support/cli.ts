import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

/** The compiled form of a source file, such as `cli/espalier.js`. */
export const built = (file) => join(process.env.ESPALIER_TEST_BUILD, file);

/** Runs the compiled CLI. Resolves with `exitCode`, `stdout` and `stderr`, whatever the exit code. */
export const espalier = (args, options = {}) =>
  execa(process.execPath, [built('cli/espalier.js'), ...args], { reject: false, ...options });

/** A folder holding `files` (name to content) that is removed when the test ends. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'espalier-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
