import { expect, test } from 'vitest';
import { eventually } from '../support/background.ts';
import { cluster, MODEL, parityOf } from '../support/queue.ts';

const grow = (name) =>
  `grow domain.yaml --model ${MODEL} --target 0.8 --json --out ${name} --store ${name}-store`.split(' ');
const on = (command, protocol, ...more) => [
  command,
  protocol,
  '--domain',
  'domain.yaml',
  '--model',
  MODEL,
  ...more,
];

const untimed = (output) =>
  output.replace(/"latencyMs": [\d.]+/, '').replace(/\d{4}-\d\d-\d\d(T[\d:.]+Z| [\d:]+ UTC)/g, '');

/** Grows here, and then on two workers. `upset` runs while a call is in a worker's hands. */
async function growBothWays(upset) {
  let hook;
  const site = await cluster(async (body, exchange) => {
    await hook?.(exchange);
    return parityOf(body);
  });
  const local = JSON.parse((await site.local(grow('local'))).stdout);
  const localCalls = site.upstream.requests.length;
  const keys = ['first-key', 'second-key'];
  const workers = await Promise.all(
    keys.map((key) => site.worker(undefined, { env: { OPENAI_API_KEY: key } })),
  );
  hook = ({ index, request }) => {
    const holder = workers[keys.findIndex((key) => request.headers.authorization.endsWith(key))];
    return index === localCalls + 30 ? upset(site, holder) : undefined;
  };
  const { stdout, stderr, exitCode } = await site.queued(grow('queued')).ended;
  expect(exitCode, stderr).toBe(0);
  expect(local.status).toBe('certified');
  for (const file of ['protocol.bt', 'certificate.json']) {
    expect(untimed(site.read(`queued/${file}`))).toBe(untimed(site.read(`local/${file}`)));
  }
  const queued = JSON.parse(stdout);
  expect(queued.perTask).toEqual(local.perTask);
  expect(queued.spent.calls).toBeGreaterThanOrEqual(site.upstream.requests.length - localCalls);
  await eventually(async () => expect(await site.jobs()).toEqual([]));
  return { site, local, queued, stderr, workers };
}

test('a queued grow equals a local one, price included, and shares its stored draws', async () => {
  const { site, local, queued, workers } = await growBothWays(() => {});
  expect(queued.spent).toEqual({ ...local.spent, usd: expect.closeTo(local.spent.usd, 9) });
  expect(queued.spent.usd).toBeGreaterThan(0);
  expect(JSON.parse((await site.local(grow('queued'))).stdout).spent.calls).toBe(0);
  for (const worker of workers) {
    worker.kill('SIGTERM');
    expect((await worker.ended).exitCode).toBe(0);
  }
});

test('the result is the same when a worker is killed, and the lost calls are counted', async () => {
  const { local, queued } = await growBothWays((_site, holder) => {
    holder.kill('SIGKILL');
    return holder.ended;
  });
  expect(queued.spent.calls).toBeGreaterThan(local.spent.calls);
});

test('the result is the same when a worker freezes, and it goes on when it wakes', async () => {
  let frozen;
  const { site, local, queued, stderr, workers } = await growBothWays((_site, holder) => {
    frozen = holder;
    holder.kill('SIGSTOP');
  });
  expect(queued.spent.calls).toBeGreaterThan(local.spent.calls);
  expect(stderr).toMatch(new RegExp(`worker \\S+/${frozen.pid} is silent`));

  const other = workers.find((worker) => worker !== frozen);
  other.kill('SIGTERM');
  await other.ended;
  frozen.kill('SIGCONT');
  const { exitCode } = await site.queued(on('run', 'ask.bt', '--input', 'few.jsonl', '--no-store')).ended;
  expect(exitCode).toBe(0);
});

test('the result is the same when Redis restarts empty', async () => {
  const { stderr } = await growBothWays(async ({ redis }) => {
    await redis.stop();
    await redis.start();
  });
  expect(stderr).toMatch(/Lost Redis/);
});

test('eval, certify and run print what they print locally', async () => {
  const site = await cluster();
  await site.worker();
  for (const args of [
    on('eval', 'ask.bt', '--json'),
    on('certify', 'ask.bt', '--target', '0.8'),
    on('run', 'ask.bt', '--input', 'rows.jsonl'),
  ]) {
    const common = [...args, '--price', `${MODEL}=1000000,1000000`, '--store'];
    const local = await site.local([...common, 'local']);
    expect(local.exitCode, local.stderr).toBe(0);
    const queued = await site.queued([...common, 'queued']).ended;
    expect(queued.exitCode, queued.stderr).toBe(0);
    expect(untimed(queued.stdout)).toBe(untimed(local.stdout));
  }
});

test('a budget holds across workers, also over calls that are made again', async () => {
  let victim;
  const site = await cluster(async (body, { request }) => {
    if (!request.headers.authorization.endsWith('victim')) return victim.ended.then(() => parityOf(body));
    victim.kill('SIGKILL');
  });
  [victim] = await Promise.all([
    site.worker(undefined, { env: { OPENAI_API_KEY: 'victim' } }),
    site.worker(),
  ]);
  const { exitCode, stderr } = await site.queued(on('eval', 'ask.bt', '--budget-calls', '30')).ended;
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/--budget-calls 30 is reached/);
  expect((await victim.ended).signal).toBe('SIGKILL');
  expect(site.upstream.requests.length).toBeLessThanOrEqual(30);
});

test("a service's refusals keep their meaning on the way back", async () => {
  let failure;
  const site = await cluster((body) => {
    if (body.temperature !== undefined) return { status: 400, text: 'Unsupported parameter: temperature' };
    return failure ?? parityOf(body);
  });
  await site.worker();
  const run = (protocol) => site.queued(on('run', protocol, '--input', 'few.jsonl', '--no-store')).ended;

  const { stderr, exitCode } = await run('warm.bt');
  expect(exitCode).toBe(0);
  expect(site.upstream.requests.length).toBeGreaterThan(4);
  expect(stderr).toContain(`spent ${site.upstream.requests.length} calls`);

  failure = { status: 401, text: 'bad key' };
  expect(await run('ask.bt')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/On a worker, OPENAI_API_KEY/),
  });
  failure = { status: 429, headers: { 'retry-after': '3600' } };
  expect(await run('ask.bt')).toMatchObject({ exitCode: 3, stderr: expect.stringMatching(/wait of 3600 s/) });
});

test('verifiers and imported models run on the worker, and a broken rule is a fault', async () => {
  const files = {
    'models.mjs': `export const where = { name: 'where', call: async () => ({ text: process.env.PLACE, finish: 'stop', usage: null }) };`,
    'domain.mjs': `export default {
      dataset: { path: 'few.jsonl' },
      taskTemplate: '{{text}}',
      verifier(answer, { id }) {
        if (id === 0) throw new Error('broken rule');
        return { passed: answer === 'worker' && process.env.PLACE === 'worker' };
      },
    };`,
  };
  const site = await cluster(parityOf, { files });
  const shared = ['--domain', 'domain.mjs', '--models-from', 'models.mjs', '--model', 'where'];
  await site.worker(shared, { env: { PLACE: 'worker' } });
  const { stdout, stderr } = await site.queued(['eval', 'ask.bt', ...shared, '--split', 'all', '--json'])
    .ended;
  expect(stderr).toMatch(/broken rule/);
  expect(JSON.parse(stdout).outcomes).toMatchObject({ correct: 3, verifier_error: 1 });
});
