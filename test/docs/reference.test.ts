import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { parse as parseYaml } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { loadDomain } from '../../src/domain/load.ts';
import { readLibrary } from '../../src/experience/library-file.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import { programs } from '../package/programs.ts';
import { scratch } from '../support/cli.ts';
import { blocksIn, pages } from './pages.ts';

const INVOCATION = /(?:^|[\s/])(espalier|polyresearch)(?:\.[jt]s)? +([a-z][^#|&>;\n]*)/gm;

const anchorsOf = ({ prose }) =>
  [...prose.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

/** What is wrong with each command line in `text`. One that is only mentioned may leave out required flags. */
function faultsIn(text, { isWhole }) {
  const lines = text.replaceAll('\\\n', ' ').replace(/"[^"\n]*"|'[^'\n]*'/g, 'TEXT');
  return [...lines.replace(/(^|\s)#.*/g, '').matchAll(INVOCATION)].flatMap(([, binary, rest]) => {
    const words = rest.trim().split(/\s+/);
    let command = programs.find((program) => program.name() === binary);
    const options = [...command.options];
    while (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? '')) {
      const name = words.shift();
      command = command.commands.find((each) => each.name() === name);
      if (!command) return [`${binary} has no command ${name}`];
      options.push(...command.options);
    }
    const known = ['--help', ...options.flatMap(({ long, short }) => [long, short])];
    const unknown = words.filter((word) => word.startsWith('--') && !known.includes(word.split('=')[0]));
    const missing = options.filter(({ mandatory, long }) => isWhole && mandatory && !words.includes(long));
    return [
      ...unknown.map((flag) => `${command.name()} has no ${flag}`),
      ...missing.map(({ long }) => `${command.name()} needs ${long}`),
    ];
  });
}

it('finds a wrong command, a wrong flag and a missing one', () => {
  const text =
    'espalier grwo d.yaml\nX=1 espalier research lead --twice\nespalier grow d.yaml \\\n --target 0.9';
  expect(faultsIn(text, { isWhole: true })).toEqual([
    'espalier has no command grwo',
    'lead has no --twice',
    'grow needs --model',
  ]);
});

it.each(pages)('$path names only commands, flags, scripts and benchmarks that exist', (page) => {
  const shell = blocksIn('sh').filter(({ path }) => path === page.path);
  const named = (pattern) => [...page.text.matchAll(pattern)].map(([, name]) => name);
  const mentions = [...page.prose.matchAll(/`([^`\n]+)`/g)].map(([, code]) => code);
  expect([
    ...shell.flatMap(({ code }) => faultsIn(code, { isWhole: true })),
    ...mentions.flatMap((code) => faultsIn(code, { isWhole: false })),
    ...named(/npm run ([\w:]+)/g).filter((script) => !Object.hasOwn(manifest.scripts, script)),
    ...named(/\b(bench\/[a-z/-]+\.ts)/g).filter((file) => !existsSync(file)),
  ]).toEqual([]);
});

it.each(pages)('$path links only to files and headings that exist', (page) => {
  const links = [...page.prose.replace(/`[^`\n]+`/g, 'code').matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)];
  const broken = links.filter(([, link]) => {
    const [file, anchor] = link.split('#');
    const path = file ? join(dirname(page.path), file) : page.path;
    const target = pages.find((each) => each.path === path);
    return anchor && target ? !anchorsOf(target).includes(anchor) : !existsSync(path);
  });
  expect(broken.map(([, link]) => link)).toEqual([]);
});

it.each(pages)('$path has as many cells in each row of a table as in its header', ({ prose }) => {
  const cellsIn = (row) => row.split(/(?<!\\)\|/).length;
  const tables = (prose.match(/(?:^\|.*\n)+/gm) ?? []).map((table) => table.trimEnd().split('\n'));
  const ragged = tables.flatMap((rows) => rows.filter((row) => cellsIn(row) !== cellsIn(rows[0])));
  expect(ragged).toEqual([]);
});

it.each(blocksIn('bt'))('the protocol at $place parses', ({ code, place }) => {
  expect(() => parseProtocol(code, place)).not.toThrow();
});

it.each(blocksIn('json'))('the JSON at $place parses', ({ code }) => {
  expect(() => JSON.parse(code)).not.toThrow();
});

const yaml = blocksIn('yaml').map((block) => ({ ...block, value: parseYaml(block.code) }));
const saved = (code) => join(scratch({ 'block.yaml': code }), 'block.yaml');

it.each(yaml.filter(({ value }) => value.dataset))('the domain at $place loads', async ({ code }) => {
  expect((await loadDomain(saved(code))).visible).not.toEqual([]);
});

it.each(yaml.filter(({ value }) => value.lessons))('the library at $place loads whole', ({ code, value }) => {
  expect(readLibrary(saved(code), (fields) => fields).lessons).toHaveLength(value.lessons.length);
});
