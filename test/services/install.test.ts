// Needs an npm registry, for the dependencies.
import {
  cpSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, it } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { chatServer } from '../support/chat-server.ts';
import { csvOf, depotOf, parcels, promptOf, protocolText, SPEC } from '../support/parcels.ts';

const ENTRIES = Object.keys(manifest.exports).map((entry) => `espalier${entry.slice(1)}`);
const ASK = 'ask.bt --domain domain.json';

const root = mkdtempSync(join(tmpdir(), 'espalier-install-'));
const app = join(root, 'app');
const write = (name, content) => writeFileSync(join(app, name), content);
let server;
let packed;

/** Runs an installed binary. `NODE_PATH` could lead it to this repository's packages. */
function installed(line) {
  const [binary, ...args] = line.split(' ');
  const env = { ...server.env, NODE_PATH: '' };
  return execa(join(app, 'node_modules/.bin', binary), args, { cwd: app, env, reject: false });
}

/** Packs a copy, so that the build leaves this repository's dist alone. */
async function pack() {
  const cwd = join(root, 'clone');
  for (const path of ['package.json', 'tsconfig.json', 'LICENSE', 'src', 'docs', 'examples'])
    cpSync(path, join(cwd, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'), 'junction');
  mkdirSync(join(cwd, 'dist'));
  writeFileSync(join(cwd, 'dist/stale.js'), '');
  const { stdout } = await execa('npm', ['pack', '--json', '--foreground-scripts=false'], { cwd });
  const [{ filename, files }] = JSON.parse(stdout);
  return { tarball: join(cwd, filename), files: files.map(({ path }) => path) };
}

beforeAll(async () => {
  server = await chatServer((body) =>
    body.model === 'coder' ? 'function add(a, b) { return a + b; }' : depotOf(promptOf(body)),
  );
  packed = await pack();
  mkdirSync(app);
  write('package.json', '{"type": "module"}');
  await execa('npm', ['install', '--no-audit', '--no-fund', '--ignore-scripts', packed.tarball], {
    cwd: app,
  });
  write('domain.json', JSON.stringify({ ...SPEC, dataset: { path: 'rows.csv' } }));
  write('rows.csv', csvOf(parcels(60)));
  write('ask.bt', protocolText());
  write('model.gguf', 'GGUF');
});

afterAll(async () => {
  await server?.close();
  rmSync(root, { recursive: true, force: true });
});

it('packs a fresh build, the manual and the example', () => {
  expect(packed.files).toEqual(
    expect.arrayContaining(['dist/entry/index.d.ts', 'docs/tutorial.md', 'examples/tickets/tickets.csv']),
  );
  expect(packed.files).not.toContain('dist/stale.js');
});

it('takes under 100 MB of disk', () => {
  const folder = join(app, 'node_modules');
  const sizes = readdirSync(folder, { recursive: true }).map((path) => lstatSync(join(folder, path)));
  const bytes = sizes.reduce((total, { size, blocks }) => total + Math.max(size, blocks * 512), 0);
  expect(bytes / 1e6).toBeLessThan(100);
});

it('grows a protocol, and runs it', async () => {
  const grown = await installed('espalier grow domain.json --model openai:m --target 0.8');
  expect(grown.stdout, grown.stderr).toMatch(/^Certified/m);
  write('new.csv', 'text\nparcel-100.\n');
  const ran = await installed('espalier run espalier-out/protocol.bt --domain domain.json --input new.csv');
  expect(JSON.parse(ran.stdout), ran.stderr).toMatchObject({ outcome: 'answered', output: 'south' });
});

it.each(Object.keys(manifest.bin))('has the binary %s', async (binary) => {
  expect((await installed(`${binary} --help`)).stdout).toContain(`Usage: ${binary}`);
});

it('loads every module, so that no dependency is missing', async () => {
  const scripts = [...Object.values(manifest.bin), 'dist/sandbox/runner.js'];
  const modules = packed.files.filter((path) => /^dist.*\.js$/.test(path) && !scripts.includes(path));
  const input = `for (const path of ${JSON.stringify(modules)})
    await import('./node_modules/espalier/' + path).catch(({ message }) => console.log(message));`;
  const { stdout } = await execa(process.execPath, ['--input-type=module'], { cwd: app, input });
  const isAboutPeer = (line) =>
    Object.keys(manifest.peerDependencies).some((peer) => line.includes(`'${peer}'`));
  expect(stdout.split('\n').filter((line) => line && !isAboutPeer(line))).toEqual([]);
});

it.each(ENTRIES)('imports %s', async (entry) => {
  const input = `console.log(Object.keys(await import('${entry}')).length)`;
  const { stdout } = await execa(process.execPath, ['--input-type=module'], { cwd: app, input });
  expect(Number(stdout)).toBeGreaterThan(0);
});

it.each([true, false])('has types for every entry point, with skipLibCheck %s', async (skipLibCheck) => {
  write(
    'consumer.ts',
    `${ENTRIES.map((entry, index) => `export * as entry${index} from '${entry}';`).join('\n')}
    import { grow } from 'espalier';
    import { scriptedModel } from 'espalier/testing';
    const { status } = await grow({ domain: 'domain.json', models: [scriptedModel(['a'])], target: 0.9 });
    export const wrong: number = status;`,
  );
  const typeRoots = [resolve('node_modules/@types')];
  const compilerOptions = {
    module: 'nodenext',
    strict: true,
    noEmit: true,
    types: ['node'],
    typeRoots,
    skipLibCheck,
  };
  write('tsconfig.json', JSON.stringify({ compilerOptions, files: ['consumer.ts'] }));
  const tsc = resolve('node_modules/typescript/bin/tsc');
  const { stdout } = await execa(process.execPath, [tsc], { cwd: app, reject: false });
  // The one deliberate error shows that the types are not `any`.
  expect(stdout.match(/^.*error TS.*/gm)).toEqual([expect.stringMatching(/^consumer.*TS2322.*'number'/)]);
});

it("starts the sandbox's worker", async () => {
  const rows = [{ problem: 'Add.', tests: [{ input: [1, 2], expected: 3 }] }];
  const verifier = { rules: [{ type: 'code_exec', testsRef: 'tests' }] };
  write('code.json', JSON.stringify({ taskTemplate: '{{problem}}', dataset: { rows }, verifier }));
  const { stdout, stderr } = await installed(
    'espalier eval ask.bt --domain code.json --model openai:coder --split all --json',
  );
  expect(JSON.parse(stdout), stderr).toMatchObject({ n: 1, correct: 1 });
});

it.each([
  ['--model local:model.gguf', `npm install node-llama-cpp@${manifest.peerDependencies['node-llama-cpp']}`],
  ['--model openai:m --queue redis://LOOPBACK', 'npm install bullmq@6 ioredis'],
])('gives the install command for %s', async (flags, command) => {
  const line = `espalier eval ${ASK} ${flags.replace('LOOPBACK', new URL(server.url).host)}`;
  expect(await installed(line)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(command) });
});
