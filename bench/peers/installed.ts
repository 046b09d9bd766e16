// The peers that benchmarks run. `npm run bench:install` puts them under bench/; none is a dependency of the package.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const HERE = import.meta.dirname;
export const CACHE = resolve(HERE, '../.cache');

export interface Installation {
  folder: string;
  /** They run in bench/peers. */
  commands: [program: string, ...args: string[]][];
  /** The files in bench/peers that the commands read. */
  lockFiles: string[];
}

/** A Python environment of its own, so that no two peers' versions clash. Pin each package, or name a .txt of pins. */
function python(name: string, ...requirements: string[]): Installation {
  const folder = join(CACHE, 'python', name);
  const lockFiles = requirements.filter((each) => each.endsWith('.txt'));
  const args = requirements.flatMap((each) => (lockFiles.includes(each) ? ['-r', each] : each));
  const commands: Installation['commands'] = [
    ['python3', '-m', 'venv', '--clear', folder],
    [join(folder, 'bin/python'), '-m', 'pip', 'install', '--quiet', ...args],
  ];
  return { folder, commands, lockFiles };
}

function conda(name: string, build: string): Installation {
  const folder = join(CACHE, name);
  return {
    folder,
    commands: [['micromamba', 'create', '-y', '-p', folder, '-c', 'conda-forge', build]],
    lockFiles: [],
  };
}

/** To add a peer, add a line. One from npm goes in the package.json of this folder. */
export const PEERS = {
  node: {
    folder: join(HERE, 'node_modules'),
    commands: [['npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund']],
    lockFiles: ['package-lock.json'],
  },
  dspy: python('dspy', 'dspy-requirements.txt'),
  sklearn: python('sklearn', 'scikit-learn==1.9.1', 'numpy==2.4.6', 'scipy==1.17.1'),
  distillers: python('distillers', 'jevstiller==0.5.3', 'tracer-llm==0.3.3'),
  llama: conda('llama', 'llama.cpp=9222=cpu*'),
} satisfies Record<string, Installation>;

type PeerName = keyof typeof PEERS;

const textOf = (file: string) => readFileSync(join(HERE, file), 'utf8');

/** What a finished installation leaves in its folder. The text changes when any pin does. */
export function stampOf({ folder, commands, lockFiles }: Installation): { path: string; text: string } {
  return { path: join(folder, '.installed'), text: JSON.stringify([commands, lockFiles.map(textOf)]) };
}

export function isInstalled(peer: Installation): boolean {
  const { path, text } = stampOf(peer);
  return existsSync(path) && readFileSync(path, 'utf8') === text;
}

/** The folder of a peer. Ends the process with directions if it is missing or out of date. */
export function requirePeer(name: PeerName): string {
  if (isInstalled(PEERS[name])) return PEERS[name].folder;
  console.error(`A peer is missing or out of date. Run: npm run bench:install -- ${name}`);
  return process.exit(2);
}

/** The path of the Python that has this peer. */
export const pythonOf = (name: PeerName): string => join(requirePeer(name), 'bin/python');

/** The path of llama-server: LLAMA_SERVER, or else conda-forge's build. */
export const llamaServer = (): string =>
  process.env.LLAMA_SERVER || join(requirePeer('llama'), 'bin/llama-server');

export function versionOf(nodePeer: string): string {
  return JSON.parse(textOf('package.json')).dependencies[nodePeer];
}
