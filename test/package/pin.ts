import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { isRecord } from '../../src/core/json.ts';

/** Each line of a file in surface/ is a promise to users. `vitest -u` may add lines; none may change or go. */
export function pin(given, file) {
  const lines = [...given];
  const promised = readFileSync(new URL(`surface/${file}`, import.meta.url), 'utf8').split('\n');
  // A program that gives a required argument keeps working when that argument becomes optional.
  const relaxed = promised.filter((line) =>
    [line.replace(/; required$/, ''), line.replace(/(\w+)\.\.\.$/, '[$1]...')].some((each) =>
      lines.includes(each),
    ),
  );
  return expect(`${[...new Set([...lines, ...relaxed])].sort().join('\n')}\n`).toMatchFileSnapshot(
    `surface/${file}`,
  );
}

export function keysOf(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    `${path}.${key}`,
    ...keysOf(inner, `${path}.${key}`),
  ]);
}
