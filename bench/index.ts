// npm run bench            the offline comparisons with peers
// npm run bench -- NAME …  one benchmark, with its own arguments
// Each runs under caps on time and memory, which BENCH_MINUTES and BENCH_GIGABYTES override.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Caps, runCapped } from './support/caps.ts';

const OFFLINE = ['frontier', 'search-calls', 'engine-step', 'call-overhead', 'grow-scale', 'startup'];

const USUAL_CAPS: Caps = { minutes: 20, gigabytes: 4 };
const LARGER_CAPS: Record<string, Partial<Caps>> = {
  hanoi: { minutes: 60 },
  students: { minutes: 60 },
  teachers: { minutes: 60 },
  learning: { minutes: 60 },
  lessons: { minutes: 60 },
  live: { minutes: 180, gigabytes: 8 },
};

function refuse(problem: string): never {
  console.error(problem);
  process.exit(2);
}

const variableOf = (cap: keyof Caps) => `BENCH_${cap.toUpperCase()}`;

function capOf(benchmark: string, cap: keyof Caps): number {
  const value = Number(process.env[variableOf(cap)] || (LARGER_CAPS[benchmark]?.[cap] ?? USUAL_CAPS[cap]));
  return value > 0 ? value : refuse(`${variableOf(cap)} must be a number above 0.`);
}

const known = readdirSync(import.meta.dirname).flatMap((file) => /^(?!index)(.+)\.ts$/.exec(file)?.[1] ?? []);
const [name, ...args] = process.argv.slice(2);
if (name !== undefined && !known.includes(name))
  refuse(`There is no benchmark \`${name}\`. Use one of: ${known.join(', ')}.`);

for (const each of name === undefined ? OFFLINE : [name]) {
  const caps = { minutes: capOf(each, 'minutes'), gigabytes: capOf(each, 'gigabytes') };
  console.log(`\n── ${each} ──`);
  const started = performance.now();
  const ending = await runCapped(['--import', 'tsx', join(import.meta.dirname, `${each}.ts`), ...args], caps);
  console.log(`(${Math.round((performance.now() - started) / 1000)} s)`);
  if (typeof ending === 'string')
    console.error(
      `${each} was stopped at its cap of ${caps[ending]} ${ending}. ${variableOf(ending)} raises it.`,
    );
  if (ending !== 0) process.exitCode = typeof ending === 'number' ? ending : 1;
}
