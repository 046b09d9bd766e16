// Usage: npm run bench -- learning-load [SECONDS]
// `serve --learn` under 256 clients, from nothing. The teacher is a loopback server with DeepSeek's recorded answers.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { buildForBench } from './support/build.ts';
import { temporaryFolder } from './support/recorded.ts';
import { startNode } from './support/services.ts';
import { bankingStream, streamDomain } from './support/stream.ts';

const SECONDS = Number(process.argv[2] ?? 60);
const CLIENTS = 256;
const TEACHER_MS = 300;
const LOOK_MS = 500;
const MEMORY_SAMPLES = 12;
const MOST_SLOWDOWN = 2;

const stream = bankingStream(0);
const folder = temporaryFolder();
const answers = join(folder, 'answers.json');
writeFileSync(answers, JSON.stringify(stream.map((each) => [each.text.normalize(), each.answer])));
const teacherSource = `
  const answers = new Map(require(${JSON.stringify(answers)}));
  const server = require('node:http').createServer({ keepAliveTimeout: 120000 }, async (request, response) => {
    const { messages } = await require('node:stream/consumers').json(request);
    const message = { role: 'assistant', content: answers.get(messages[0].content) };
    const reply = { choices: [{ message, finish_reason: 'stop' }], usage: { prompt_tokens: 400, completion_tokens: 4 } };
    setTimeout(() => response.setHeader('content-type', 'application/json').end(JSON.stringify(reply)), ${TEACHER_MS});
  });
  server.listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port + '/v1'));`;
const { match: teacher } = await startNode(['-e', teacherSource], /http\S+v1/);
const flags = ['--learn', '--target', '0.95', '--store', join(folder, 'store'), '--port', '0'];
const { child, match: url } = await startNode(
  [
    join(buildForBench(), 'cli/espalier.js'),
    'serve',
    '--domain',
    streamDomain(stream, 'openai:bench'),
    ...flags,
  ],
  /http\S+v1/,
  { OPENAI_BASE_URL: teacher, OPENAI_API_KEY: '' },
);
child.stderr?.pipe(process.stderr);

const agent = new Agent({ keepAlive: true });
const localTimes = { training: [] as number[], idle: [] as number[] };
const errors: unknown[] = [];
let [asked, isTraining] = [0, false];

async function askOnce(): Promise<void> {
  const messages = [{ role: 'user', content: stream[asked++ % stream.length]?.text }];
  const started = performance.now();
  const outgoing = request(`${url}/chat/completions`, { method: 'POST', agent });
  const [response] = await once(outgoing.end(JSON.stringify({ model: 'banking', messages })), 'response');
  const body = await text(response);
  const { espalier } = JSON.parse(body);
  if (espalier?.outcome !== 'answered') throw new Error(body);
  if (espalier.cost.calls === 0)
    localTimes[isTraining ? 'training' : 'idle'].push(performance.now() - started);
}

const end = performance.now() + SECONDS * 1000;
const clients = Array.from({ length: CLIENTS }, async () => {
  while (performance.now() < end) await askOnce().catch((error) => errors.push(error));
});
const megabytes: number[] = [];
while (performance.now() < end) {
  // The server's line, and its trainer's if it has one.
  const { stdout } = await promisify(execFile)('ps', [
    '-o',
    'pid=,rss=',
    '-p',
    `${child.pid}`,
    '--ppid',
    `${child.pid}`,
  ]);
  const processes = stdout
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number));
  isTraining = processes.length > 1;
  megabytes.push(Math.round((processes.find(([pid]) => pid === child.pid)?.[1] ?? 0) / 1024));
  await sleep(LOOK_MS);
}
await Promise.all(clients);

const { banking } = (await (await fetch(`${url}/status`)).json()) as { banking: { version: number | null } };
console.log(`${CLIENTS} clients for ${SECONDS} s: ${asked} requests, ${errors.length} errors.`, banking);
const stride = Math.ceil(megabytes.length / MEMORY_SAMPLES);
console.log(
  `Resident MB of the server, at even steps: ${megabytes.filter((_, at) => at % stride === 0).join(' ')}`,
);
const [training = Number.NaN, idle = Number.NaN] = Object.entries(localTimes).map(([phase, times]) => {
  const [median, slow] = [0.5, 0.99].map(
    (share) => times.sort((a, b) => a - b)[Math.floor(share * times.length)],
  );
  console.log(
    `${times.length} local answers, ${phase}: median ${median?.toFixed(1)} ms, 99th percentile ${slow?.toFixed(1)} ms.`,
  );
  return slow;
});
console.log(`Training multiplies the 99th percentile by ${(training / idle).toFixed(2)}.`);
if (errors.length > 0) console.log('The first error:', errors[0]);
process.exit(errors.length === 0 && banking.version !== null && training / idle <= MOST_SLOWDOWN ? 0 : 1);
