/** JavaScript that runs inside the interpreter, before the tested code. */

/**
 * Evaluates to a function that takes the host's callback for a false assertion, sets up the globals, and returns
 * the host's helpers. They hold their own references to built-ins, which the tested code may replace.
 */
export const PRELUDE = `(onFalseAssertion) => {
  'use strict';
  const { parse, stringify } = JSON;
  const { apply } = Reflect;
  const { defineProperty, freeze } = Object;
  const { isFinite } = Number;
  const [GuestError, text, sourceOf] = [Error, String, Function.prototype.toString];
  const tagOf = Object.prototype.toString;

  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

  let assertions = 0;
  const assert = (condition, note) => {
    assertions++;
    if (condition) return;
    onFalseAssertion(new GuestError().stack, typeof note === 'string' ? note : '');
  };
  const quiet = 'log info warn error debug table dir trace time timeEnd group groupEnd'.split(' ');
  const console = freeze({ assert, ...Object.fromEntries(quiet.map((name) => [name, () => {}])) });
  defineProperty(globalThis, 'console', { value: console });
  const module = { exports: {} };
  Object.assign(globalThis, { module, exports: module.exports });

  const nonJson = (value, holder) => {
    const type = typeof value;
    if (type === 'number') return isFinite(value) ? '' : text(value);
    if (type === 'undefined') return holder === undefined || Array.isArray(holder) ? type : '';
    if (type === 'function' || type === 'symbol' || type === 'bigint') return 'a ' + type;
    const tag = type === 'object' && value ? apply(tagOf, value, []).slice(8, -1) : 'Object';
    return tag === 'Object' || tag === 'Array' || tag === 'Date' ? '' : 'a ' + tag;
  };

  return {
    assertions: () => assertions,
    call: (target, argumentsJson) => apply(target, undefined, parse(argumentsJson)),
    /** JSON text, or "!" and a description. */
    serialize(result) {
      let other = nonJson(result);
      if (other) return '!' + other;
      const json = stringify(result, function (_, value) {
        const kind = nonJson(value, this);
        if (!kind) return value;
        other = 'a value that holds ' + kind;
      });
      return other ? '!' + other : json ?? '!undefined';
    },
    describe: (error) =>
      error instanceof GuestError ? error.name + ': ' + error.message : 'it threw ' + text(stringify(error)),
    stackOf: (error) => text(error?.stack ?? ''),
    /** The first of the values that is a function written by the tested code. */
    firstFunction: (...values) =>
      values.find((value) => typeof value === 'function' && !apply(sourceOf, value, []).includes('[native code]')),
    exported(name) {
      const { exports } = module;
      if (typeof exports === 'function') return exports;
      const functions = Object.values(exports ?? {}).filter((value) => typeof value === 'function');
      return name ? exports?.[name] : functions.length === 1 ? functions[0] : undefined;
    },
  };
}`;

/**
 * A script compares inside the interpreter, so the built-ins that comparisons rest on are made read-only.
 * They stay extensible, since honest code sometimes adds a method to a prototype.
 */
export const LOCK_BUILT_INS = `{
  const locked = { writable: false, configurable: false };
  for (const name of ['JSON', 'Math', 'Object', 'Array', 'String', 'Number', 'Boolean', 'Set', 'Map']) {
    Object.defineProperty(globalThis, name, locked);
    const builtIn = globalThis[name];
    const holders = builtIn.prototype && name !== 'Object' ? [builtIn, builtIn.prototype] : [builtIn];
    for (const holder of holders) {
      for (const [key, { value }] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
        if (typeof value === 'function') Object.defineProperty(holder, key, locked);
      }
    }
  }
  for (const { prototype } of [Object, Array]) Object.defineProperty(prototype, 'toJSON', locked);
}`;
