import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SERVICES } from '../../src/model/services.ts';
import { built, scratch } from '../support/cli.ts';

const FENCE = /^( *)```(\w*)(.*)\n([\s\S]*?)^\1```$/gm;

/** Where the manual's clients find `espalier serve`. */
export const SERVED_AT = 'http://127.0.0.1:8787/v1';

export const pages = ['.', 'docs', 'examples/tickets']
  .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
  .filter((path) => path.endsWith('.md'))
  .map((path) => {
    const text = readFileSync(path, 'utf8');
    return { path, text, prose: text.replace(FENCE, '') };
  });

/** The fenced blocks in these languages, but for those marked `fragment` after the language. */
export const blocksIn = (...languages) =>
  pages.flatMap(({ path, text }) =>
    [...text.matchAll(FENCE)]
      .filter(([, , language, mark]) => languages.includes(language) && mark.trim() !== 'fragment')
      .map(({ 2: language, 4: code, index }) => {
        const place = `${path}:${text.slice(0, index).split('\n').length}`;
        return { path, place, language, code };
      }),
  );

/** A folder in which this build is installed, beside the packages that examples import. */
export function readersFolder(files = {}) {
  const folder = scratch(files);
  const installed = join(folder, 'node_modules');
  mkdirSync(join(installed, 'espalier'), { recursive: true });
  cpSync('package.json', join(installed, 'espalier/package.json'));
  const links = {
    'espalier/dist': built('.'),
    openai: 'node_modules/openai',
    zod: 'node_modules/zod',
  };
  for (const [name, target] of Object.entries(links))
    symlinkSync(resolve(target), join(installed, name), 'junction');
  return folder;
}

/** Process options under which every hosted model is at `url`, and none of the user's keys is set. */
export function onLoopback(url) {
  const variables = [...SERVICES.values()].flatMap(({ urlVariable, keyVariable }) => [
    [urlVariable, url],
    [keyVariable, 'sk-test-loopback-key'],
  ]);
  return { extendEnv: false, env: { PATH: process.env.PATH, ...Object.fromEntries(variables) } };
}
