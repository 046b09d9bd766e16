import { canonicalJson, type Json } from '../core/json.ts';
import type { Returned } from './messages.ts';
import { runInThread } from './thread.ts';

interface CodeTest {
  /** An array is the argument list; anything else is the single argument. */
  input: Json;
  expected: Json;
}

interface CodeJob {
  /** A function expression, or declarations. */
  code: string;
  /** The function to call. By default the exported one, or else the last that is declared. */
  entry?: string;
  tests?: CodeTest[];
  /** Runs after the code. A false `console.assert` or a throw fails it. */
  script?: string;
  /** For the whole job. */
  timeoutMs?: number;
}

interface CodeResult {
  passed: boolean;
  code?: 'TEST_FAILED' | 'TEST_ERROR';
  message?: string;
}

const DEFAULT_TIMEOUT_MS = 1000;
const MAX_CODE_LENGTH = 2 ** 20;
const MAX_SHOWN = 300;

const shorten = (text: string) => (text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text);
const argumentsOf = ({ input }: CodeTest) => JSON.stringify(Array.isArray(input) ? input : [input]);

function isExpected(returned: Returned, expected: Json): boolean {
  if (!('json' in returned)) return false;
  // Equal values have texts of equal length, which also keeps a deeply nested result from being walked.
  const text = canonicalJson(expected);
  return returned.json.length === text.length && canonicalJson(JSON.parse(returned.json)) === text;
}

/**
 * Runs untrusted JavaScript against tests, with no access to the host, and blocks until it ends.
 * Throws `VerifierError` only if the sandbox cannot start.
 */
export function runCodeTests(job: CodeJob): CodeResult {
  const { code, entry, tests = [], script, timeoutMs = DEFAULT_TIMEOUT_MS } = job;
  if (code.length > MAX_CODE_LENGTH) {
    return { passed: false, code: 'TEST_ERROR', message: 'The code is longer than 1 MB.' };
  }
  const calls = tests.map(argumentsOf);
  const reply = runInThread({ code, entry, calls, script, timeoutMs });
  const callText = (index: number) => `${entry ?? 'f'}(${shorten(calls[index]?.slice(1, -1) ?? '')})`;

  if (reply.error !== undefined) {
    const subject = reply.failedCall === undefined ? 'The code' : callText(reply.failedCall);
    return { passed: false, code: 'TEST_ERROR', message: `${subject} failed: ${reply.error}` };
  }
  for (const [index, { expected }] of tests.entries()) {
    const returned = reply.returned[index] ?? { other: 'nothing' };
    if (isExpected(returned, expected)) continue;
    const actual = shorten('json' in returned ? returned.json : returned.other);
    const message = `${callText(index)} returned ${actual}, but ${shorten(JSON.stringify(expected))} was expected`;
    return { passed: false, code: 'TEST_FAILED', message };
  }
  return reply.failure === undefined
    ? { passed: true }
    : { passed: false, code: 'TEST_FAILED', message: reply.failure };
}
