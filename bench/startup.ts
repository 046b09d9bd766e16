// The time to print `espalier --help` from the compiled build, beside starting Node and doing nothing.
// Usage: npm run bench -- startup
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { timeInterleaved, verdict } from './peers/timing.ts';
import { buildForBench } from './support/build.ts';

const ROUNDS = 31;

const node =
  (...args: string[]) =>
  () => {
    execFileSync(process.execPath, args, { env: { ...process.env, NODE_OPTIONS: '' } });
    return 1;
  };

const cli = join(buildForBench(), 'cli/espalier.js');
// CPU time would leave out the children, so the clock is always the wall's.
const { idle, help } = await timeInterleaved(
  { idle: node('-e', '0'), help: node(cli, '--help') },
  ROUNDS,
  false,
);
const ms = (microseconds: number) => `${(microseconds / 1000).toFixed(0)} ms`;
console.log(
  `espalier --help ${ms(help)}, node -e 0 ${ms(idle)}: ${(help / idle).toFixed(2)}x (${verdict(help < 3 * idle, '3x')})`,
);
