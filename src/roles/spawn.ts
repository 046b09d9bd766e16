import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { onExit } from 'signal-exit';
import { codeOf, InputError, messageOf } from '../core/errors.ts';
import { LONGEST_TIMER_MS, onAbort } from '../model/waiting.ts';
import { RoleError, requireOption } from './errors.ts';
import { endTree, signalTree } from './process-tree.ts';
import type { SpawnEnv } from './types.ts';

export interface Command {
  binary: string;
  args: string[];
  /** The remedy when the binary is missing. */
  install: string;
  stdin?: string;
  cwd?: string;
  env: SpawnEnv;
  timeoutMs: number;
  signal: AbortSignal | undefined;
  /** Sees stdout as it arrives, and says when the answer is complete: some programs outlive it. */
  isAnswered?(chunk: string): boolean;
}

export interface Output {
  stdout: string;
  /** Its end only. */
  stderr: string;
}

type Ending = 'closed' | 'answered' | 'timeout' | 'flood' | 'aborted';

const MAX_STDOUT = 32 * 2 ** 20;
const STDERR_TAIL = 2000;
/** The time for a program to exit after its answer, or for its pipes to close after its exit. */
const SETTLE_MS = 300;

export function requireTimeout(timeoutMs: number, place: string): void {
  requireOption(timeoutMs > 0, place, 'a number of milliseconds above 0');
}

/** An error that ends with the program's own last words. */
export function failure(problem: string, output: Output, content = output.stdout): RoleError {
  const said = stripVTControlCharacters(
    [output.stderr, content.slice(-500)].map((text) => text.trim()).join('\n'),
  ).trim();
  return new RoleError(said ? `${problem}: ${said}` : `${problem}.`, content);
}

function startError({ binary, cwd, install }: Command, cause: unknown): InputError {
  const code = codeOf(cause);
  if (
    cwd !== undefined &&
    (code === 'ENOTDIR' || (code === 'ENOENT' && !statSync(cwd, { throwIfNoEntry: false })))
  ) {
    return new InputError(cwd, 'there is no such folder', 'Set `cwd` to one that exists.', { cause });
  }
  if (code === 'ENOENT')
    return new InputError(binary, 'the program was not found on PATH', install, { cause });
  if (code === 'E2BIG') {
    const remedy = 'Shorten it, or put the details in a file that it names.';
    return new InputError(binary, 'the prompt is too long for a command line', remedy, { cause });
  }
  return new InputError(
    binary,
    `it could not be started (${messageOf(cause)})`,
    'Check the program and its options.',
    { cause },
  );
}

async function start(command: Command): Promise<ChildProcessWithoutNullStreams> {
  try {
    const env = { ...process.env, ...command.env };
    // Detached, it leads a process group, by which its orphans can still be found.
    const child = spawn(command.binary, command.args, { cwd: command.cwd, env, detached: true });
    await once(child, 'spawn');
    return child;
  } catch (error) {
    throw startError(command, error);
  }
}

async function watch(
  child: ChildProcessWithoutNullStreams,
  command: Command,
  output: Output,
): Promise<Ending> {
  const { signal } = command;
  const timers: NodeJS.Timeout[] = [];
  let stopListening = () => {};
  let answered = false;
  const ending = await new Promise<Ending>((resolve) => {
    // The extra turn lets output that is already in the pipe be read first.
    const after = (ms: number, reason: Ending) =>
      timers.push(setTimeout(() => setImmediate(resolve, reason), ms));
    after(Math.min(command.timeoutMs, LONGEST_TIMER_MS), 'timeout');
    stopListening = onAbort(signal, () => resolve('aborted'));
    if (signal?.aborted) resolve('aborted');
    child.once('exit', () => after(SETTLE_MS, 'closed'));
    child.once('close', () => resolve('closed'));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      output.stderr = (output.stderr + chunk).slice(-STDERR_TAIL);
    });
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      if (answered) return;
      if (output.stdout.length + chunk.length > MAX_STDOUT) return resolve('flood');
      output.stdout += chunk;
      answered = command.isAnswered?.(chunk) ?? false;
      if (answered) after(SETTLE_MS, 'answered');
    });
  });
  child.removeAllListeners('exit');
  for (const timer of timers) clearTimeout(timer);
  stopListening();
  return answered && ending !== 'aborted' ? 'answered' : ending;
}

/** Runs a program with no shell. Rejects unless it answers, or exits with 0, within its limits. */
export async function runProgram(command: Command): Promise<Output> {
  const { binary, signal } = command;
  signal?.throwIfAborted();
  const child = await start(command);
  const leader = child.pid as number;
  const stopGuarding = onExit(() => signalTree(leader));
  const output = { stdout: '', stderr: '' };
  // A program may exit without reading its input; its exit tells more than the broken pipe.
  child.stdin.on('error', () => {}).end(command.stdin);
  const ending = await watch(child, command, output);
  const succeeded = ending === 'closed' && child.exitCode === 0;
  if (!succeeded) await endTree(leader);
  stopGuarding();
  child.kill('SIGKILL');
  for (const stream of child.stdio) stream?.destroy();

  if (succeeded || ending === 'answered') return output;
  if (ending === 'aborted') throw signal?.reason;
  if (ending === 'timeout') throw failure(`${binary} timed out after ${command.timeoutMs} ms`, output);
  if (ending === 'flood') throw failure(`${binary} wrote more than 32 MiB of output and was ended`, output);
  const how = child.signalCode
    ? `was ended by ${child.signalCode}`
    : `failed with exit code ${child.exitCode}`;
  throw failure(`${binary} ${how}`, output);
}

export async function promptText(prompt: (threadId: string) => unknown, threadId: string): Promise<string> {
  const text = await prompt(threadId);
  requireOption(typeof text === 'string' && text.trim() !== '', 'the result of prompt', 'some text');
  return text as string;
}
