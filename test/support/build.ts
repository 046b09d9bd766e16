import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

/** Compiles the source once per test run, so that spawned commands start as fast as installed ones. */
export default function build() {
  const outDir = resolve(`.build-${process.pid}`);
  const tsc = resolve('node_modules/typescript/bin/tsc');
  const flags = ['--noCheck', '--declaration', 'false', '--outDir', outDir];
  const { stdout } = spawnSync(process.execPath, [tsc, ...flags], { encoding: 'utf8' });
  if (!existsSync(outDir)) throw new Error(`The build failed:\n${stdout}`);
  process.env.ESPALIER_TEST_BUILD = outDir;
  return () => rmSync(outDir, { recursive: true, force: true });
}
