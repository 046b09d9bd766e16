import type { QuickJSContext, QuickJSHandle, Scope, VmCallResult } from 'quickjs-emscripten-core';
import { LOCK_BUILT_INS, PRELUDE } from './guest.ts';
import type { Returned } from './messages.ts';
import { assertsAlways, declaredNames, isName, readingsOf, statementAt, withCallsAwaited } from './source.ts';

const MAX_RESULT_LENGTH = 2 ** 20;
const MAX_MESSAGE_LENGTH = 500;
const CODE_FILE = 'code.js';
const SCRIPT_FILE = 'tests.js';

/** The tested code, or the script, could not go on. */
export class GuestError extends Error {
  /** The guest's stack trace, if it has one. */
  readonly trace: string;

  constructor(message: string, trace = '') {
    super(message);
    this.trace = trace;
  }
}

function lineIn(trace: string, file: string): number | undefined {
  const line = trace.split(`${file}:`)[1];
  return line === undefined ? undefined : Number.parseInt(line, 10);
}

/** One job in one fresh interpreter. Every handle belongs to `scope`. */
export class Interpreter {
  readonly #vm: QuickJSContext;
  readonly #scope: Scope;
  readonly #helpers: QuickJSHandle;
  #falseAssertion: { line: number | undefined; note: string } | undefined;

  constructor(vm: QuickJSContext, scope: Scope) {
    this.#vm = vm;
    this.#scope = scope;
    const onFalseAssertion = vm.newFunction('report', (stack, note) => {
      if (this.#falseAssertion) return;
      const trace = this.#text(stack, 20 * MAX_MESSAGE_LENGTH) ?? '';
      // An assertion that the tested code makes about itself is no test.
      if (/(code|tests)\.js/.exec(trace)?.[0] === CODE_FILE) return;
      this.#falseAssertion = { line: lineIn(trace, SCRIPT_FILE), note: this.#text(note) ?? '' };
    });
    const prelude = this.#evaluate(PRELUDE, 'prelude.js');
    this.#helpers = this.#unwrap(vm.callFunction(prelude, vm.undefined, scope.manage(onFalseAssertion)));
  }

  lockBuiltIns(): void {
    this.#evaluate(LOCK_BUILT_INS, 'prelude.js');
  }

  /** Runs the code's top level, and returns the function to test if there is one. */
  load(code: string, entry: string | undefined): QuickJSHandle | undefined {
    const readings = readingsOf(code);
    const source = readings.find((reading) => this.#compiles(reading)) ?? readings.at(-1) ?? code;
    const value = this.#evaluate(source, CODE_FILE);
    const named = (name: string) => (isName(name) ? this.#lookUp(name) : this.#vm.undefined);
    const exported = this.#help('exported', this.#string(entry ?? ''));
    const candidates =
      entry === undefined
        ? [exported, value, ...declaredNames(code).map(named)]
        : [named(entry), exported, value];
    const target = this.#help('firstFunction', ...candidates);
    if (this.#vm.typeof(target) !== 'function') return undefined;
    if (entry !== undefined) this.#vm.setProp(this.#vm.global, entry, target);
    return target;
  }

  call(target: QuickJSHandle, argumentsJson: string): Returned {
    const result = this.#settle(this.#help('call', target, this.#string(argumentsJson)));
    const text = this.#text(this.#help('serialize', result), MAX_RESULT_LENGTH);
    if (text === undefined) throw new GuestError('its result is larger than 1 MB');
    return text.startsWith('!') ? { other: text.slice(1) } : { json: text };
  }

  /** Says how the script failed, if it did. The script's names are local, so the code cannot read them. */
  runScript(script: string): string | undefined {
    const wrapped = (body: string) => `(async () => {${body}\n})()`;
    const assertions = () => this.#vm.getNumber(this.#help('assertions'));
    const source = wrapped(withCallsAwaited(script, (body) => this.#compiles(wrapped(body))));
    const earlier = assertions();
    this.#falseAssertion = undefined;
    try {
      this.#settle(this.#evaluate(source, SCRIPT_FILE));
    } catch (error) {
      // A plain error that the script itself throws is its way to assert.
      const isVerdict =
        error instanceof GuestError &&
        !error.trace.includes(CODE_FILE) &&
        /^(Error|AssertionError):/.test(error.message);
      if (!isVerdict) throw error;
      return `A test threw ${error.message}`;
    }
    if (assertions() === earlier && assertsAlways(script))
      return "None of the script's assertions was reached.";
    return this.#assertionFailure(script);
  }

  #assertionFailure(script: string): string | undefined {
    if (!this.#falseAssertion) return undefined;
    const { line, note } = this.#falseAssertion;
    const statement = line ? statementAt(script, line).slice(0, MAX_MESSAGE_LENGTH) : '';
    return `An assertion is false${note && ` (${note})`}${statement && `: ${statement}`}`;
  }

  #compiles(source: string): boolean {
    return !this.#scope.manage(this.#vm.evalCode(source, CODE_FILE, { type: 'global', compileOnly: true }))
      .error;
  }

  #evaluate(source: string, file: string): QuickJSHandle {
    return this.#unwrap(this.#vm.evalCode(source, file, { type: 'global' }));
  }

  #lookUp(name: string): QuickJSHandle {
    const result = this.#scope.manage(this.#vm.evalCode(name, 'prelude.js', { type: 'global' }));
    return result.error ? this.#vm.undefined : result.value;
  }

  #help(helper: string, ...values: QuickJSHandle[]): QuickJSHandle {
    return this.#unwrap(this.#vm.callMethod(this.#helpers, helper, values));
  }

  /** Runs pending jobs, and returns what a promise gives; any other value is returned as it is. */
  #settle(value: QuickJSHandle): QuickJSHandle {
    const jobs = this.#vm.runtime.executePendingJobs();
    if (jobs.error) throw this.#errorOf(this.#scope.manage(jobs.error));
    const state = this.#vm.getPromiseState(value);
    if (state.type === 'pending') throw new GuestError('it waits for a promise that never settles');
    if (state.type === 'rejected') throw this.#errorOf(this.#scope.manage(state.error));
    return state.notAPromise ? value : this.#scope.manage(state.value);
  }

  #unwrap(result: VmCallResult<QuickJSHandle>): QuickJSHandle {
    if (result.error) throw this.#errorOf(this.#scope.manage(result.error));
    return this.#scope.manage(result.value);
  }

  #errorOf(thrown: QuickJSHandle): GuestError {
    const ask = (helper: string, maxLength: number) => {
      const result = this.#scope.manage(this.#vm.callMethod(this.#helpers, helper, [thrown]));
      return result.error ? undefined : this.#text(result.value, maxLength);
    };
    const message = ask('describe', MAX_MESSAGE_LENGTH) ?? 'it threw an error that is too large to show';
    const trace = ask('stackOf', MAX_RESULT_LENGTH) ?? '';
    const line = lineIn(trace, CODE_FILE);
    return new GuestError(line ? `${message} (line ${line})` : message, trace);
  }

  #string(text: string): QuickJSHandle {
    return this.#scope.manage(this.#vm.newString(text));
  }

  /** Copies a string out of the interpreter, unless it is no string or is longer than `maxLength`. */
  #text(handle: QuickJSHandle | undefined, maxLength = MAX_MESSAGE_LENGTH): string | undefined {
    if (!handle || this.#vm.typeof(handle) !== 'string') return undefined;
    const length = this.#vm.getProp(handle, 'length').consume((value) => this.#vm.getNumber(value));
    return length > maxLength ? undefined : this.#vm.getString(handle);
  }
}
