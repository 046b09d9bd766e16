import build from '@jitl/quickjs-wasmfile-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
  Scope,
} from 'quickjs-emscripten-core';
import { messageOf } from '../core/errors.ts';
import { GuestError, Interpreter } from './interpreter.ts';
import { MEMORY_MB, type Reply, type Request, timeoutMessage } from './messages.ts';

/** Node's types leave out this global. */
declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
const STACK_BYTES = 2 * 2 ** 20;

/** Fills in `reply` as it goes, so that a throw leaves a record of how far the job came. */
function runJob(interpreter: Interpreter, { code, entry, calls, script }: Request, reply: Reply): void {
  if (script !== undefined) interpreter.lockBuiltIns();
  const target = interpreter.load(code, entry);
  if (!target && (calls.length > 0 || entry !== undefined || script === undefined)) {
    throw new GuestError(`it defines no function${entry === undefined ? '' : ` named ${entry}`}`);
  }
  for (const [index, call] of calls.entries()) {
    reply.failedCall = index;
    if (target) reply.returned.push(interpreter.call(target, call));
    reply.failedCall = undefined;
  }
  if (script !== undefined) reply.failure = interpreter.runScript(script);
}

function run(quickJs: QuickJSWASMModule, request: Request): Reply {
  const reply: Reply = { returned: [] };
  const deadline = performance.now() + request.timeoutMs;
  let timedOut = false;
  try {
    Scope.withScope((scope) => {
      const runtime = scope.manage(quickJs.newRuntime({ maxStackSizeBytes: STACK_BYTES }));
      const interpreter = new Interpreter(scope.manage(runtime.newContext()), scope);
      runtime.setInterruptHandler(() => {
        timedOut ||= performance.now() > deadline;
        return timedOut;
      });
      try {
        runJob(interpreter, request, reply);
      } catch (error) {
        if (!(error instanceof GuestError)) throw error;
        reply.error = error.message;
      }
    });
  } catch (error) {
    reply.error ??= `it crashed the interpreter (${messageOf(error).slice(0, 200)})`;
    reply.spent = true;
  }
  if (timedOut) return { ...reply, error: timeoutMessage(request.timeoutMs) };
  // With no memory left even for an error object, QuickJS throws null.
  if (/out of memory|^it threw null/.test(reply.error ?? '')) {
    return { ...reply, error: `it ran out of memory (${MEMORY_MB} MB)`, spent: true };
  }
  return reply;
}

/** Loads the interpreter. The worker thread calls this once, and the returned function for each job. */
export async function createRunner(): Promise<(request: Request) => Reply> {
  // The package's types describe its CommonJS build, whose default export is nested one level deeper.
  const variant = build as unknown as QuickJSSyncVariant;
  // QuickJS's own memory limit misses most allocations in this build, so the WebAssembly memory is capped.
  const wasmMemory = new WebAssembly.Memory({
    initial: INITIAL_MB * PAGES_PER_MB,
    maximum: MEMORY_MB * PAGES_PER_MB,
  });
  const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmMemory }));
  return (request) => run(quickJs, request);
}
