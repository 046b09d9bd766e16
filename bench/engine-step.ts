// The engine's own time for one step of a loop, beside other engines. None checkpoints or calls a model.
// Usage: npm run bench -- engine-step [--cpu]
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatTable } from '../src/cli/table.ts';
import { requirePeer, versionOf } from './peers/installed.ts';
import { timeInterleaved, verdict } from './peers/timing.ts';
import { buildForBench } from './support/build.ts';

const ROUNDS = 9;
const STEPS = 1000;

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];
requirePeer('node');
const peers = await import('./peers/engines.ts');
const build = buildForBench();
const built = (path: string) => import(pathToFileURL(join(build, path)).href);
const { defineDomain, parseProtocol }: typeof import('../src/entry/index.ts') = await built('entry/index.js');
const { compileProtocol }: typeof import('../src/engine/program.ts') = await built('engine/program.js');

const next = async (count: number) => count + 1;

function espalierLoop(trace: boolean): () => Promise<number> {
  const protocol = parseProtocol(`
    --- SYMBOLS ---
    @count : number = 0
    --- ACTIONS ---
    step (action):
      tool next
      on success: @count = result
    --- TREE ---
    root = loop(max: ${STEPS}, until: @count >= ${STEPS}) { action step }
  `);
  const program = compileProtocol(protocol, {
    domain: defineDomain({ taskTemplate: '{{text}}', verifier: () => true }),
    model: () => {
      throw new Error('This protocol calls no model.');
    },
    tools: new Map([['next', ({ symbols }) => next(Number(symbols.count))]]),
    trace,
  });
  return async () => Number((await program({ key: 'loop', fields: { text: '' } })).answer?.value);
}

/** Slower engines run fewer loops a round. Each must have counted to the end. */
const batchOf = (loops: number, count: () => Promise<number>) => async () => {
  for (let loop = 0; loop < loops; loop++) {
    const reached = await count();
    if (reached !== STEPS) throw new Error(`An engine counted to ${reached}, and not to ${STEPS}.`);
  }
  return loops * STEPS;
};

const times = await timeInterleaved(
  {
    ours: batchOf(100, espalierLoop(false)),
    traced: batchOf(50, espalierLoop(true)),
    mistreevous: batchOf(50, peers.mistreevousLoop(next, STEPS)),
    xstate: batchOf(10, peers.xstateLoop(next, STEPS)),
    langGraph: batchOf(1, peers.langGraphLoop(next, STEPS)),
  },
  ROUNDS,
);

const beside = (name: string, time: number, goal?: number) => [
  name,
  time.toFixed(2),
  time > 2 * times.ours ? `1/${(time / times.ours).toFixed(1)}` : (times.ours / time).toFixed(2),
  goal ? verdict(times.ours < time / goal, `1/${goal}`) : '',
];
console.log(
  formatTable([
    ['Engine', 'µs a step', 'Ours over it'],
    ['Espalier', times.ours.toFixed(2)],
    ['Espalier, tracing', times.traced.toFixed(2)],
    beside(`mistreevous ${versionOf('mistreevous')}`, times.mistreevous),
    beside(`xstate ${versionOf('xstate')}`, times.xstate, 5),
    beside(`LangGraph.js ${versionOf('@langchain/langgraph')}`, times.langGraph, 100),
  ]),
);
