/**
 * Runs the whole Tower of Hanoi as a chain on a simulated model, straight through and again with a kill -9
 * halfway. Usage: npm run bench -- hanoi [--disks 20]
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import type { JsonObject } from '../src/core/json.ts';
import { buildForBench } from './support/build.ts';

const ERROR_RATE = 0.0022;
const MAX_SECONDS = 300;
const MAX_MEGABYTES = 400;
const PROTOCOL = `--- ACTIONS ---
move (action):
  task "{{task}}"
  flag check

--- TREE ---
root = vote(ahead: 3, max: 31) { action move }
`;

type Move = [disk: number, from: number, to: number];

interface Report {
  steps: number;
  megabytes: number;
  cpuSeconds: number;
  result?: { complete: boolean; errors: number; usage: { calls: number }; spent: { calls: number } };
}

/** The reply that follows the task's rule, or else one fixed legal move that does not: errors all agree. */
function reply(fields: JsonObject, isRight: boolean): string {
  const pegs = fields.pegs as number[][];
  const top = (peg: number) => pegs[peg]?.at(-1) ?? Infinity;
  const smallest = pegs.findIndex((peg) => peg.at(-1) === 1);
  const turn = Number(fields.disks) % 2 === 0 ? 1 : 2;
  const [ahead, behind] = [(smallest + turn) % 3, (smallest + 2 * turn) % 3];
  const [from, to] = top(ahead) < top(behind) ? [ahead, behind] : [behind, ahead];
  const movedSmallest = (fields.previousMove as Move | null)?.[0] === 1;
  const right: Move = movedSmallest ? [top(from), from, to] : [1, smallest, ahead];
  const move: Move = isRight ? right : [1, smallest, behind];
  const next = pegs.map((peg, at) =>
    at === move[1] ? peg.slice(0, -1) : at === move[2] ? [...peg, move[0]] : peg,
  );
  return JSON.stringify({ move, next_state: next });
}

async function runInThisProcess(build: string, store: string, disks: number): Promise<void> {
  const load = (file: string) => import(pathToFileURL(join(build, file)).href);
  const { parseProtocol, runChain }: typeof import('../src/entry/index.ts') = await load('entry/index.js');
  const { simulatedModel }: typeof import('../src/entry/testing.ts') = await load('entry/testing.js');
  const report = (steps: number, result?: Report['result']) => {
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
    console.log(JSON.stringify({ steps, result, cpuSeconds, megabytes: maxRSS / 1024 }));
  };
  const result = await runChain({
    protocol: parseProtocol(PROTOCOL),
    domain: 'preset:hanoi',
    start: { disks },
    store,
    model: simulatedModel({
      accuracy: 1 - ERROR_RATE,
      answer: (fields) => reply(fields, true),
      wrong: (fields) => reply(fields, false),
    }),
    onProgress: (line) => report(Number(/\d+/.exec(line)?.[0])),
  });
  report(result.steps, result);
}

async function runInChild(args: string[], killAt = Infinity): Promise<Report & { seconds: number }> {
  const started = performance.now();
  const child = spawn(process.execPath, [...process.execArgv, import.meta.filename, ...args], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  let last: Report | undefined;
  for await (const line of createInterface(child.stdout)) {
    last = JSON.parse(line) as Report;
    if (last.steps >= killAt) child.kill('SIGKILL');
  }
  const [code] = await closed;
  if (!last || code) throw new Error('The chain failed.');
  return { ...last, seconds: (performance.now() - started) / 1000 };
}

/** Prints one line for the processes that together ran a chain, and gives whether they met the goal. */
function judge(label: string, parts: (Report & { seconds: number })[], moves: number): boolean {
  const total = (key: 'seconds' | 'cpuSeconds') => parts.reduce((sum, part) => sum + part[key], 0);
  const megabytes = Math.max(...parts.map((part) => part.megabytes));
  const { steps, result } = parts.at(-1) ?? {};
  console.log(
    `${label}: ${steps} moves, ${result?.errors} errors, ${result?.usage.calls} calls, ` +
      `${total('seconds').toFixed(1)} s (${total('cpuSeconds').toFixed(1)} s of CPU), peak ${megabytes.toFixed(0)} MB`,
  );
  const isSolved = result?.complete === true && steps === moves && result.errors === 0;
  return isSolved && total('seconds') < MAX_SECONDS && megabytes < MAX_MEGABYTES;
}

async function compare(disks: number): Promise<void> {
  const build = buildForBench();
  const folder = mkdtempSync(join(tmpdir(), 'espalier-hanoi-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  const args = (store: string) => ['--disks', `${disks}`, '--build', build, '--store', join(folder, store)];
  const moves = 2 ** disks - 1;
  console.log(`${disks} disks, margin 3, a simulated model that errs on ${ERROR_RATE * 100}% of draws`);
  const straight = await runInChild(args('straight'));
  const straightMet = judge('Straight through', [straight], moves);
  const killed = await runInChild(args('killed'), moves / 2);
  const resumed = await runInChild(args('killed'));
  const resumedMet = judge(`Killed near move ${killed.steps} and resumed`, [killed, resumed], moves);
  const isSame = resumed.result?.usage.calls === straight.result?.usage.calls;
  console.log(`The resumed run paid for ${resumed.result?.spent.calls} of those calls.`);
  if (!straightMet || !resumedMet || !isSame) process.exitCode = 1;
}

const { values } = parseArgs({
  options: { disks: { type: 'string', default: '20' }, build: { type: 'string' }, store: { type: 'string' } },
});
if (values.build && values.store) await runInThisProcess(values.build, values.store, Number(values.disks));
else await compare(Number(values.disks));
