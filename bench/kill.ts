// Is anything lost to `kill -9`? Kills grow, with labels and without, learn and run at random moments against a loopback model, and resumes.
// Usage: npm run bench -- kill [KILLS]
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { mapConcurrently } from '../src/core/async.ts';
import { messageOf } from '../src/core/errors.ts';
import { type Random, randomInteger, seededRandom } from '../src/core/random.ts';
import { chatServer } from '../test/support/chat-server.ts';
import { buildForBench } from './support/build.ts';
import { depotOf, parcelIn, parcelProject } from './support/parcels.ts';

const KILLS = Number(process.argv[2] ?? 100);
const IN_FLIGHT = 4;
const ROWS = 60;
const COMMANDS = {
  grow: 'grow domain.json --target 0.6 --out out',
  'grow with a teacher': 'grow taught.json --target 0.6 --out out',
  learn: 'learn domain.json --library out/lessons.yaml',
  run: 'run ask.bt --domain domain.json --input rows.csv',
};
type Name = keyof typeof COMMANDS;
type Outputs = Map<string, string>;

/** So many milliseconds after so many calls have arrived. */
interface Moment {
  calls: number;
  ms: number;
}

const cli = join(buildForBench(), 'cli/espalier.js');

function outputsOf(name: Name, cwd: string): Outputs {
  const paths = readdirSync(cwd, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(cwd, join(entry.parentPath, entry.name)))
    .filter((path) => (name === 'run' ? path === 'stdout' : path.startsWith('out')));
  const undated = (path: string) => readFileSync(join(cwd, path), 'utf8').replace(/"drawnAt": "[^"]*"/, '');
  return new Map(paths.map((path) => [path, undated(path)]));
}

/** Runs a command to its end, or until `moment`. */
async function invoke(name: Name, cwd: string, moment?: Moment) {
  const arrivals: number[] = [];
  let timer: NodeJS.Timeout | undefined;
  const killIfDue = () => {
    if (arrivals.length === moment?.calls) timer = setTimeout(() => child.kill('SIGKILL'), moment.ms);
  };
  const server = await chatServer(({ messages }) => {
    arrivals.push(performance.now());
    killIfDue();
    const prompt = messages.map(({ content }) => content).join('\n');
    return depotOf(parcelIn(prompt) + Number(seededRandom(prompt)() < 0.15)) ?? 'Read the number.';
  });
  const stdout = openSync(join(cwd, 'stdout'), 'w');
  const args = `${COMMANDS[name]} --model openai:m --concurrency ${IN_FLIGHT}`.split(' ');
  const started = performance.now();
  const child = spawn(process.execPath, [cli, ...args], {
    cwd,
    env: { ...process.env, ...server.env },
    stdio: ['ignore', stdout, 'pipe'],
  });
  killIfDue();
  let stderr = '';
  child.stderr?.on('data', (chunk) => {
    stderr += chunk;
  });
  const [code, signal] = await once(child, 'close');
  const [startMs, endMs] = [
    (arrivals[0] ?? started) - started,
    performance.now() - (arrivals.at(-1) ?? started),
  ];
  clearTimeout(timer);
  closeSync(stdout);
  await server.close();
  return {
    code,
    killed: signal === 'SIGKILL',
    stderr,
    calls: arrivals.length,
    startMs,
    endMs,
    outputs: outputsOf(name, cwd),
  };
}

type Invocation = Awaited<ReturnType<typeof invoke>>;

/** While the store is created, among the calls, or while the results are written. */
function randomMoment(random: Random, { calls, startMs, endMs }: Invocation): Moment {
  const phase = random();
  if (phase < 0.15) return { calls: 0, ms: startMs * (0.7 + 0.3 * random()) };
  if (phase < 0.7) return { calls: randomInteger(random, 1, calls), ms: 5 * random() };
  return { calls, ms: endMs * random() };
}

function assertWhole(path: string, content: string, finished: string | undefined): void {
  if (path === 'stdout')
    assert(finished?.startsWith(content) && /(^|\n)$/.test(content), 'a row is half written');
  else if (path.endsWith('.html')) assert(content.trimEnd().endsWith('</html>'), `${path} is half written`);
  else if (path.endsWith('.yaml'))
    assert(content.endsWith('\n') && parseYaml(content), `${path} is half written`);
  else if (!path.endsWith('.partial')) assert(content === finished, `${path} is half written`);
}

/** The report says what its own invocation spent, so it differs after a resume. */
const lasting = (outputs: Outputs) => new Map([...outputs].filter(([path]) => !path.endsWith('.html')));

/** Returns how many calls were paid twice. */
async function killAndResume(name: Name, whole: Invocation, random: Random): Promise<number> {
  const cwd = parcelProject(ROWS);
  const first = await invoke(name, cwd, randomMoment(random, whole));
  if (first.code === 0) return killAndResume(name, whole, random);
  assert(first.killed, first.stderr);
  for (const [path, content] of first.outputs) assertWhole(path, content, whole.outputs.get(path));
  const second = await invoke(name, cwd);
  assert.equal(second.code, 0, second.stderr);
  assert.deepEqual(lasting(second.outputs), lasting(whole.outputs));
  const twice = first.calls + second.calls - whole.calls;
  assert(twice <= IN_FLIGHT, `${twice} calls were paid twice`);
  return twice;
}

const names = Object.keys(COMMANDS) as Name[];
for (const [turn, name] of names.entries()) {
  const whole = await invoke(name, parcelProject(ROWS));
  assert(whole.code === 0 && whole.outputs.size > 0, whole.stderr);
  const trials = Array.from({ length: KILLS }, (_, trial) => trial).filter(
    (trial) => trial % names.length === turn,
  );
  const results = await mapConcurrently(trials, 2, (trial) =>
    killAndResume(name, whole, seededRandom('kill', trial)).catch((error) =>
      console.error(`${name}, kill ${trial}: ${messageOf(error)}`),
    ),
  );
  const sound = results.filter((twice) => typeof twice === 'number');
  if (sound.length < trials.length) process.exitCode = 1;
  console.log(
    `${name}: ${sound.length} of ${trials.length} kills resumed to the same result. Of ${whole.calls} calls, at most ${Math.max(0, ...sound)} were paid twice, with ${IN_FLIGHT} in flight.`,
  );
}
