// npm run bench            the offline comparisons with peers
// npm run bench -- NAME …  one benchmark, with its own arguments
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const OFFLINE = ['frontier', 'search-calls', 'engine-step', 'call-overhead', 'grow-scale', 'startup'];

const known = readdirSync(import.meta.dirname).flatMap((file) => /^(?!index)(.+)\.ts$/.exec(file)?.[1] ?? []);
const [name, ...args] = process.argv.slice(2);
if (name !== undefined && !known.includes(name)) {
  console.error(`There is no benchmark \`${name}\`. Use one of: ${known.join(', ')}.`);
  process.exit(2);
}

for (const each of name === undefined ? OFFLINE : [name]) {
  console.log(`\n── ${each} ──`);
  const started = performance.now();
  const { status } = spawnSync(
    process.execPath,
    ['--import', 'tsx', join(import.meta.dirname, `${each}.ts`), ...args],
    { stdio: 'inherit' },
  );
  console.log(`(${Math.round((performance.now() - started) / 1000)} s)`);
  if (status !== 0) process.exitCode = status ?? 1;
}
