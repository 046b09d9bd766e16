import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** From the ground up. `core` lies under the first floor, since every folder may use it. */
const FLOORS = [
  ['core'],
  ['stats', 'expr'],
  ['data', 'protocol', 'model', 'store', 'sandbox'],
  ['domain', 'student', 'experience', 'patterns', 'roles'],
  ['engine', 'session'],
  ['measure'],
  ['certify'],
  ['operations', 'learn'],
  ['grow'],
  ['serve', 'report', 'research', 'tools', 'init'],
  ['cli', 'entry'],
];

const floorOf = (folder) => FLOORS.findIndex((folders) => folders.includes(folder));
const folderOf = (file) => file.split('/')[0];

/** What a file imports, for types or lazily too. */
const importsOf = (file, source) =>
  [...source.matchAll(/\b(?:from|import)\s*\(?\s*['"](\.[^'"]+)['"]/g)].map(([, path]) =>
    posix.join(posix.dirname(file), path),
  );

/** Each chain of imports that comes back to where it began. */
function circlesIn(graph) {
  const visited = new Set();
  const visit = (file, path) => {
    if (path.includes(file)) return [[...path.slice(path.indexOf(file)), file].join(' > ')];
    if (visited.has(file)) return [];
    visited.add(file);
    return (graph[file] ?? []).flatMap((target) => visit(target, [...path, file]));
  };
  return Object.keys(graph).flatMap((file) => visit(file, []));
}

/** What a file imports from anywhere but its own folder and the floors below. */
function violations(file, source) {
  const own = folderOf(file);
  return importsOf(file, source)
    .filter((target) => {
      const folder = folderOf(target);
      if (folder === own || target === '../package.json') return false;
      return floorOf(folder) < 0 || floorOf(folder) >= floorOf(own);
    })
    .map((target) => `${file} imports ${target}`);
}

const files = readdirSync('src', { recursive: true })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.ts'));

test('every folder has a floor', () => {
  expect(files.length).toBeGreaterThan(0);
  expect([...new Set(files.map(folderOf))].filter((folder) => floorOf(folder) < 0)).toEqual([]);
});

test('a folder imports only from the floors below it', () => {
  expect(files.flatMap((file) => violations(file, readFileSync(`src/${file}`, 'utf8')))).toEqual([]);
});

test('no file imports itself through others', () => {
  const graph = Object.fromEntries(
    files.map((file) => [file, importsOf(file, readFileSync(`src/${file}`, 'utf8'))]),
  );
  expect(circlesIn(graph)).toEqual([]);
  expect(circlesIn({ a: ['b'], b: ['c'], c: ['b'] })).toEqual(['b > c > b']);
});

test.each([
  ["import type { A } from '../../grow/a.ts';", 1],
  ["export { a } from '../../store/a.ts';", 1],
  ["await import('../../index.ts');", 1],
  ["import { a } from '../../stats/a.ts'; import '../b.ts';", 0],
])('the rule finds, in `%s`, %i', (source, count) => {
  expect(violations('model/local/x.ts', source)).toHaveLength(count);
});
