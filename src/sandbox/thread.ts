import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { messageOf, VerifierError } from '../core/errors.ts';
import { type Reply, type Request, timeoutMessage } from './messages.ts';

interface Thread {
  worker: Worker;
  port: MessagePort;
  /** The worker sets it to 1 after each message that it posts. */
  signal: Int32Array;
}

const START_TIMEOUT_MS = 60_000;
/** Time for the interpreter to stop by itself, which spares the thread. */
const GRACE_MS = 200;
/** QuickJS must reach its own stack limit before the thread reaches this one. */
const STACK_MB = 64;

/**
 * A blocked caller receives no `error` event, so even a failure to load must come through the port.
 * Run from source, the worker's module is TypeScript and needs `loader`.
 */
const BOOTSTRAP = `
const { port, signal, url, loader } = require('node:worker_threads').workerData;
const send = (message) => {
  port.postMessage(message);
  Atomics.store(signal, 0, 1);
  Atomics.notify(signal, 0);
};
(async () => {
  if (loader) require(loader);
  const { createRunner } = loader ? require(require('node:url').fileURLToPath(url)) : await import(url);
  const run = await createRunner();
  port.on('message', (request) => send(run(request)));
})().then(() => send({ returned: [] }), (error) => send({ returned: [], error: String(error) }));
`;

let current: Thread | undefined;

function receive({ port, signal }: Thread, timeoutMs: number): Reply | undefined {
  const deadline = performance.now() + timeoutMs;
  // The wake-up for one message can arrive late, during the wait for the next.
  while (Atomics.exchange(signal, 0, 0) === 0) {
    const left = deadline - performance.now();
    if (left <= 0) return undefined;
    Atomics.wait(signal, 0, 0, left);
  }
  return receiveMessageOnPort(port)?.message;
}

function stop(thread: Thread): void {
  thread.port.close();
  void thread.worker.terminate();
}

function spawn(): Thread {
  const extension = extname(new URL(import.meta.url).pathname);
  const url = new URL(`./runner${extension}`, import.meta.url).href;
  const loader = extension === '.ts' ? createRequire(import.meta.url).resolve('tsx/cjs') : undefined;
  const { port1, port2 } = new MessageChannel();
  const signal = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(BOOTSTRAP, {
    eval: true,
    execArgv: [],
    workerData: { port: port2, signal, url, loader },
    transferList: [port2],
    resourceLimits: { stackSizeMb: STACK_MB },
  });
  // A worker that dies is noticed by its silence; without a listener its error would end the process.
  worker.on('error', () => {}).unref();
  return { worker, port: port1, signal };
}

function start(): Thread {
  let thread: Thread | undefined;
  try {
    thread = spawn();
    const ready = receive(thread, START_TIMEOUT_MS);
    if (!ready || ready.error) throw new Error(ready?.error ?? 'its thread did not answer');
    return thread;
  } catch (cause) {
    if (thread) stop(thread);
    const remedy = 'It needs worker threads and WebAssembly; check the installation.';
    throw new VerifierError(`The code sandbox cannot start (${messageOf(cause)}). ${remedy}`, { cause });
  }
}

/** Runs a request in the worker thread and blocks until it ends. The clock starts once the thread is ready. */
export function runInThread(request: Request): Reply {
  current ??= start();
  current.port.postMessage(request);
  const reply = receive(current, request.timeoutMs + GRACE_MS);
  if (!reply || reply.spent) {
    stop(current);
    current = undefined;
  }
  return reply ?? { returned: [], error: timeoutMessage(request.timeoutMs) };
}
