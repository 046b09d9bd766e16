import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';

const ROOT = resolve(import.meta.dirname, '../..');

/** Compiles the source as it stands into a folder that is removed at exit, and returns that folder. */
export function buildForBench(): string {
  const outDir = join(ROOT, `.build-bench-${process.pid}`);
  const flags = ['--noCheck', '--declaration', 'false', '--outDir', outDir];
  execFileSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc'), ...flags], { cwd: ROOT });
  process.on('exit', () => rmSync(outDir, { recursive: true, force: true }));
  return outDir;
}
