import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { InputError } from '../../src/core/errors.ts';
import { createCursorRole, createHermesRole, RoleError } from '../../src/entry/roles.ts';
import { scriptedModel } from '../../src/model/scripted.ts';

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'espalier-roles-')));
for (const binary of ['cursor-agent', 'hermes']) {
  const script = `#!/bin/sh\nexec "${process.execPath}" "${resolve('test/roles/fixtures/agent.cjs')}" "$@"\n`;
  writeFileSync(join(folder, binary), script, { mode: 0o755 });
}
afterAll(() => rmSync(folder, { recursive: true }));

const PROMPT = '--help "$(echo no)"; `id`\nnext line';
const factories = { cursor: createCursorRole, hermes: createHermesRole };
let count = 0;

function setUp(kind, act, options = {}) {
  const record = join(folder, `seen-${count++}.json`);
  const env = { PATH: folder + delimiter + process.env.PATH, ACT: act, RECORD: record };
  const role = factories[kind]({
    cwd: folder,
    prompt: async (threadId) => `${PROMPT} ${threadId}`,
    extract: { provider: scriptedModel(['{"done":true}']), schema: z.object({ done: z.boolean() }) },
    env,
    ...options,
  });
  const seen = () =>
    vi.waitFor(() => JSON.parse(readFileSync(record, 'utf8')), { timeout: 30_000, interval: 20 });
  return { run: (signal) => role({ threadId: 't1', signal }), seen, env };
}

function isRunning(pid) {
  if (process.platform !== 'linux') return spawnSync('ps', ['-p', String(pid)]).status === 0;
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const expectEnded = ({ pids }) =>
  vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), { timeout: 10_000 });

describe.concurrent('command-line roles', () => {
  it('runs Cursor in its folder, with the prompt on stdin', async () => {
    const { run, seen } = setUp('cursor', 'answer');
    expect(await run()).toEqual({ content: 'All done ✓', meta: { done: true } });
    expect(await seen()).toMatchObject({
      args: ['-p', '--output-format', 'stream-json', '--trust', '--model', 'auto'],
      stdin: `${PROMPT} t1`,
      cwd: folder,
    });
  });

  it('finishes at the result when Cursor outlives it', async () => {
    const { run, seen } = setUp('cursor', 'linger', { mode: 'plan', model: 'm' });
    expect((await run()).content).toBe('All done ✓');
    expect((await seen()).args.slice(-4)).toEqual(['--model', 'm', '--mode', 'plan']);
    await expectEnded(await seen());
  });

  it.each([
    [{}, '--max-turns 90 --source tool --quiet'],
    [
      { model: 'm', provider: 'p', skills: ['a', 'b'], quiet: false, maxTurns: 3 },
      '--max-turns 3 --source tool --model m --provider p --skills a --skills b',
    ],
  ])('runs Hermes with %j', async (options, flags) => {
    const { run, seen } = setUp('hermes', 'answer', options);
    expect(await run()).toEqual({ content: 'All done ✓', meta: { done: true } });
    expect((await seen()).args).toEqual(['chat', `--query=${PROMPT} t1`, '--yolo', ...flags.split(' ')]);
    expect((await seen()).cwd).toBe(folder);
  });

  it.each([
    ['cursor', 'refuse', 'exited without a result: Workspace Trust Required', ''],
    ['cursor', 'error', 'reported an error: quota reached', 'quota reached'],
    ['hermes', 'refuse', 'exited without an answer', ''],
    ['hermes', 'fail', 'exit code 1: out of turns', 'half an answer'],
    ['hermes', 'flood', 'more than 32 MiB', 'xxx'],
  ])('fails when %s acts "%s"', async (kind, act, message, content) => {
    const error = await setUp(kind, act)
      .run()
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RoleError);
    expect(error.message).toContain(message);
    expect(error.content.slice(0, 99)).toContain(content);
  });

  it('times out', () =>
    expect(setUp('cursor', 'hang', { timeoutMs: 200 }).run()).rejects.toThrow('timed out after 200 ms'));

  it.each(['hang', 'stubborn'])('ends the whole tree on abort (%s)', async (act) => {
    const { run, seen } = setUp('hermes', act);
    const controller = new AbortController();
    const outcome = run(controller.signal).catch((error) => error);
    const record = await seen();
    expect(record.pids.every(isRunning)).toBe(true);
    controller.abort('stop');
    expect(await outcome).toBe('stop');
    await expectEnded(record);
  });

  it('ends the tree when its own process is interrupted', async () => {
    const { seen, env } = setUp('hermes', 'hang');
    const program = `import { z } from 'zod';
      import { createHermesRole } from ${JSON.stringify(join(process.env.ESPALIER_TEST_BUILD, 'entry/roles.js'))};
      const extract = { provider: { name: 'unused', call() {} }, schema: z.object({}) };
      await createHermesRole({ prompt: () => 'go', extract })({ threadId: 't' });`;
    const host = spawn(process.execPath, ['--input-type=module', '-e', program], { env });
    const record = await seen();
    host.kill('SIGINT');
    expect(await once(host, 'exit')).toEqual([null, 'SIGINT']);
    await expectEnded(record);
  });

  it.each([
    ['cursor', { env: { PATH: join(folder, 'empty') } }, 'cursor-agent: the program was not found'],
    ['hermes', { env: { PATH: join(folder, 'empty') } }, 'hermes: the program was not found'],
    ['cursor', { cwd: join(folder, 'absent') }, 'absent: there is no such folder'],
    ['hermes', { prompt: () => 'x'.repeat(3_000_000) }, 'too long for a command line'],
  ])('names what keeps %s from starting (%#)', async (kind, options, message) => {
    const error = await setUp(kind, 'answer', options)
      .run()
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  });

  it.each([
    { cwd: undefined },
    { mode: 'yolo' },
    { timeoutMs: 0 },
    { prompt: 'text' },
    { extract: undefined },
  ])('refuses %o before anything runs', (options) =>
    expect(() => setUp('cursor', 'answer', options)).toThrow(Object.keys(options)[0]),
  );
});
