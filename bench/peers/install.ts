// Peers install on first use, here or under bench/.cache. None is a dependency of the package.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const HERE = import.meta.dirname;
export const CACHE = resolve(HERE, '../.cache');
const LLAMA_CPP = 'llama.cpp=9222=cpu*';

/** Runs the commands unless `folder` was already installed from `recipe`. Their output goes to stderr. */
function installOnce(folder: string, recipe: string, commands: [string, ...string[]][]): void {
  const stamp = join(folder, '.installed');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === recipe) return;
  console.error(`Installing into ${folder}`);
  for (const [program, ...args] of commands)
    execFileSync(program, args, { cwd: HERE, stdio: ['ignore', 2, 2] });
  writeFileSync(stamp, recipe);
}

const textOf = (file: string) => readFileSync(join(HERE, file), 'utf8');

/** Call it before importing a module of this folder that uses a peer. */
export function installNodePeers(): void {
  installOnce(join(HERE, 'node_modules'), textOf('package-lock.json'), [
    ['npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund'],
  ]);
}

export function versionOf(peer: string): string {
  return JSON.parse(textOf('package.json')).dependencies[peer];
}

/** Returns the path of a Python that has DSPy. */
export function installPython(): string {
  const folder = join(CACHE, 'python');
  const python = join(folder, 'bin/python');
  installOnce(folder, textOf('requirements.txt'), [
    ['python3', '-m', 'venv', folder],
    [python, '-m', 'pip', 'install', '--quiet', '-r', 'requirements.txt'],
  ]);
  return python;
}

/** Returns the path of llama-server: LLAMA_SERVER, or else conda-forge's build. */
export function installLlamaServer(): string {
  if (process.env.LLAMA_SERVER) return process.env.LLAMA_SERVER;
  const folder = join(CACHE, 'llama');
  installOnce(folder, LLAMA_CPP, [
    ['micromamba', 'create', '-y', '-p', folder, '-c', 'conda-forge', LLAMA_CPP],
  ]);
  return join(folder, 'bin/llama-server');
}
