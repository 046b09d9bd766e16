import { InputError, messageOf } from '../core/errors.ts';
import { SyntaxProblem } from '../expr/expression.ts';

export type KeyPath = readonly (string | number)[];

/** A place in a domain's specification, for errors. */
export interface Source {
  at(...keys: KeyPath): Source;
  error(problem: string, remedy: string): InputError;
}

/** `lineOf` gives the line of a key, where the specification came from a text file. */
export function sourceOf(
  name: string,
  lineOf?: (path: KeyPath) => number | undefined,
  path: KeyPath = [],
): Source {
  return {
    at: (...keys) => sourceOf(name, lineOf, [...path, ...keys]),
    error(problem, remedy) {
      const line = lineOf?.(path);
      const key = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${part}`)).join('');
      const place = `${name}${line ? `, line ${line}` : ''}${key ? `, at ${key.replace(/^\./, '')}` : ''}`;
      return new InputError(place, problem, remedy);
    },
  };
}

/** Compiles an expression or a template, and gives a syntax problem its place. */
export function compileAt<T>(compile: (text: string) => T, text: string, source: Source): T {
  try {
    return compile(text);
  } catch (error) {
    throw error instanceof SyntaxProblem ? source.error(error.message, error.remedy) : error;
  }
}

export function compilePattern(pattern: string, flags: string, source: Source): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch (error) {
    throw source.error(messageOf(error), 'Write it as a JavaScript regular expression, without the slashes.');
  }
}
