import { expect, it } from 'vitest';
import lock from '../../package-lock.json' with { type: 'json' };

const packages = Object.entries(lock.packages);

it('names no registry, so that `npm ci` uses the one that is configured', () => {
  expect(packages.filter(([, { resolved }]) => resolved).map(([path]) => path)).toEqual([]);
});

it("holds every platform's optional packages, so that `npm ci` works on macOS and Windows", () => {
  const locked = new Set(packages.map(([path]) => path.split('node_modules/').at(-1)));
  const optional = packages.flatMap(([, { optionalDependencies = {} }]) => Object.keys(optionalDependencies));
  expect(optional).toEqual(expect.arrayContaining(['@libsql/darwin-arm64', '@libsql/win32-x64-msvc']));
  expect(optional.filter((name) => !locked.has(name))).toEqual([]);
});
