import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** From the ground up. `core` lies under floor 0, since every folder may use it. */
const FLOORS = [
  ['core'],
  ['stats', 'expr'],
  ['protocol', 'model', 'store'],
  ['domain', 'patterns', 'roles', 'experience'],
  ['engine'],
  ['measure'],
  ['grow'],
  ['tools', 'serve', 'report', 'research'],
  ['cli'],
];

const floorOf = (folder) => FLOORS.findIndex((folders) => folders.includes(folder));
const folderOf = (file) => file.split('/')[0];

/** What a file imports, for types or lazily too, from anywhere but its own folder and the floors below. */
function violations(file, source) {
  const own = folderOf(file);
  return [...source.matchAll(/\b(?:from|import)\s*\(?\s*['"](\.[^'"]+)['"]/g)]
    .map(([, path]) => posix.join(posix.dirname(file), path))
    .filter((target) => {
      const folder = folderOf(target);
      if (folder === own || target === '../package.json') return false;
      return floorOf(folder) < 0 || floorOf(folder) >= floorOf(own);
    })
    .map((target) => `${file} imports ${target}`);
}

/** Entry points, which lie directly in src/, may import anything. */
const files = readdirSync('src', { recursive: true })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.ts') && file.includes('/'));

test('every folder has a floor', () => {
  expect(files.length).toBeGreaterThan(0);
  expect([...new Set(files.map(folderOf))].filter((folder) => floorOf(folder) < 0)).toEqual([]);
});

test('a folder imports only from the floors below it', () => {
  expect(files.flatMap((file) => violations(file, readFileSync(`src/${file}`, 'utf8')))).toEqual([]);
});

test.each([
  ["import type { A } from '../../grow/a.ts';", 1],
  ["export { a } from '../../store/a.ts';", 1],
  ["await import('../../index.ts');", 1],
  ["import { a } from '../../stats/a.ts'; import '../b.ts';", 0],
])('the rule finds, in `%s`, %i', (source, count) => {
  expect(violations('model/local/x.ts', source)).toHaveLength(count);
});
