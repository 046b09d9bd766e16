import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, it, vi } from 'vitest';
import { grow, parseProtocol, resolveModel, run } from '../../src/entry/index.ts';
import { batchServer } from '../support/batch-server.ts';
import { messageDomain, messages, oracle } from '../support/messages.ts';
import { depotOf, domainOf, numberIn, parcels, protocolOf } from '../support/parcels.ts';
import { failure } from './support.ts';

const ROWS = parcels(6);
const DEPOTS = ROWS.map(({ depot }) => depot);
const OPENAI = 'openai:gpt-4.1-mini';
const textIn = (body) => JSON.stringify(body.messages);
const right = (body) => depotOf(textIn(body));
const sizes = ({ batches }) => batches.map(({ size }) => size);

/** Answers rightly, except that the first request for each of these rows gets its outcome. */
function firstly(outcomes) {
  const seen = new Set();
  return (body) => {
    const row = numberIn(textIn(body));
    const outcome = (!seen.has(row) && outcomes[row]) || right(body);
    seen.add(row);
    return outcome;
  };
}

/** The tests mostly wait, so they run side by side. */
async function world({ onTestFinished }, name, answer = right) {
  const service = await batchServer(answer);
  const store = mkdtempSync(join(tmpdir(), 'espalier-'));
  onTestFinished(() => {
    service.close();
    rmSync(store, { recursive: true, force: true });
  });
  const open = (each) => resolveModel(each, { env: service.env });
  async function runAll(more = {}) {
    const options = { domain: domainOf(ROWS), protocol: protocolOf(), input: ROWS, batch: true, store };
    const answers = run({ ...options, model: await open(name), ...more });
    const rows = [];
    for (let next = await answers.next(); ; next = await answers.next()) {
      if (next.done) return { rows, outputs: rows.map(({ output }) => output), spent: next.value };
      rows.push(next.value);
    }
  }
  return { service, runAll, open };
}

it('submits only the rows that a student hands over', async (test) => {
  const rows = messages(400, { vague: 0.3 });
  const domain = messageDomain(rows);
  const { text } = await grow({ domain, models: [oracle(rows, OPENAI)], target: 0.9, store: false });
  const { service, runAll } = await world(test, OPENAI, () => 'billing');
  const answers = await runAll({ domain, protocol: parseProtocol(text), input: rows.slice(0, 60) });
  const handedOver = answers.rows.filter(({ by }) => by === OPENAI).length;
  test.expect(handedOver).toBeGreaterThan(5);
  test.expect(handedOver).toBeLessThan(30);
  test.expect(sizes(service)).toEqual([handedOver]);
});

describe.concurrent.each([OPENAI, 'anthropic:claude-haiku-4-5'])('%s', (name) => {
  const CREATE = name === OPENAI ? 'POST /batches' : 'POST /messages/batches';

  it('takes a round for each step, at half price, and pays nothing the second time', async (test) => {
    const { service, runAll } = await world(test, name, (body) =>
      body.temperature === 1 && numberIn(textIn(body)) < 2 ? 'west' : right(body),
    );
    const options = {
      protocol: protocolOf('vote(ahead: 2, max: 3, else: leader) { action ask }', 'temperature 0 then 1'),
      prices: { [name]: { input: 1e6, output: 1e6 } },
    };
    const { outputs, rows, spent } = await runAll(options);
    test.expect([outputs, sizes(service)]).toEqual([
      ['west', 'west', ...DEPOTS.slice(2)],
      [12, 2],
    ]);
    test.expect(spent).toEqual({ calls: 14, tokens: spent.tokens, usd: spent.tokens / 2 });
    test.expect(rows[2].usage.usd).toBe(rows[2].usage.tokens / 2);
    test.expect(await runAll(options)).toMatchObject({ outputs, spent: { calls: 0 } });
    test.expect(sizes(service)).toEqual([12, 2]);
  });

  it('submits again only what expired, failed in passing, broke off or is missing', async (test) => {
    const invalid = { status: 400, type: 'invalid_request_error', message: 'Bad row' };
    const outcomes = [
      'expired',
      { status: 500, type: 'api_error', message: 'Oops' },
      { text: 'nor', finish: 'aborted' },
      'missing',
      invalid,
    ];
    const { service, runAll } = await world(test, name, firstly(outcomes));
    const { rows, outputs } = await runAll();
    test.expect([outputs, sizes(service)]).toEqual([DEPOTS.with(4, null), [6, 4]]);
    test
      .expect(rows[4])
      .toMatchObject({ outcome: 'provider_error', reason: test.expect.stringContaining('Bad row') });
    test.expect([(await runAll()).outputs, sizes(service)]).toEqual([DEPOTS, [6, 4, 1]]);
  });

  it('gives up a request that fails in three rounds, also when it is all that is left', async (test) => {
    const broken = { status: 500, type: 'api_error', message: 'Oops' };
    const { service, runAll } = await world(test, name, (body) =>
      numberIn(textIn(body)) === 0 ? broken : right(body),
    );
    for (const _ of ['first', 'resumed']) test.expect((await runAll()).outputs).toEqual(DEPOTS.with(0, null));
    test.expect(sizes(service)).toEqual([6, 1, 1, 1, 1, 1]);
  });

  it('learns of a refused setting from the results', async (test) => {
    const refusal = { status: 400, type: 'invalid_request_error', message: '`temperature` is not supported' };
    const { service, runAll } = await world(test, name, (body) =>
      'temperature' in body ? refusal : right(body),
    );
    test
      .expect([
        (await runAll({ protocol: protocolOf('action ask', 'temperature 0') })).outputs,
        sizes(service),
      ])
      .toEqual([DEPOTS, [6, 6]]);
  });

  it('stops when a batch is cancelled, and keeps what it had finished', async (test) => {
    const { service, runAll } = await world(test, name, firstly({ 1: 'cancelled', 3: 'cancelled' }));
    test.expect((await failure(runAll())).message).toMatch(/was cancelled/);
    test.expect([(await runAll()).outputs, sizes(service)]).toEqual([DEPOTS, [6, 2]]);
  });

  it('resumes a pending batch, and refuses to pay again for one that the service does not know', async (test) => {
    const { service, runAll } = await world(test, name);
    service.takesMs = Infinity;
    const stop = new AbortController();
    const stopped = failure(
      runAll({ signal: stop.signal, onProgress: (line) => /^Waiting/.test(line) && stop.abort() }),
    );
    test.expect((await stopped).name).toBe('AbortError');
    Object.assign(service, { takesMs: 0, intercept: () => 404 });
    test.expect((await failure(runAll())).message).toMatch(/does not know the batch batch_0/);
    service.intercept = undefined;
    test.expect([(await runAll()).outputs, sizes(service)]).toEqual([DEPOTS, [6]]);
  });

  it('finds a batch whose submission got no reply, among others like it', async (test) => {
    const { service, runAll } = await world(test, name);
    service.intercept = (route) => {
      if (route === CREATE) return 'lose';
      const [ours] = service.batches;
      for (let more = ours ? service.batches.length : 4; more < 4; more++) {
        const results = ours.results.map((each, at) => ({
          ...each,
          custom_id: `theirs-${at}`,
          outcome: { text: 'west' },
        }));
        service.batches.push({
          ...ours,
          id: `batch_${more}`,
          input_file_id: 'theirs',
          files: undefined,
          results,
        });
      }
    };
    test.expect([(await runAll()).outputs, service.billed.length]).toEqual([DEPOTS, 6]);
  });

  it('submits again after a failure that made no batch, and rides out failed polls', async (test) => {
    const { service, runAll } = await world(test, name);
    const [creates, polls] = [
      [429, 500],
      [503, 502],
    ];
    service.intercept = (route) =>
      route === CREATE ? creates.shift() : route.endsWith('/ID') ? polls.shift() : undefined;
    test.expect([(await runAll()).outputs, sizes(service)]).toEqual([DEPOTS, [6]]);
  });

  it('keeps to a budget, with no batch for one first call', async (test) => {
    const { service, runAll } = await world(test, name);
    const protocol = protocolOf('action ask', 'max tokens 8');
    test
      .expect(await failure(runAll({ protocol, budget: { calls: 4, usd: 1 } })))
      .toMatchObject({ reason: 'budget' });
    test
      .expect(await failure(runAll({ protocol, budget: { tokens: 50 } })))
      .toMatchObject({ reason: 'budget' });
    test.expect(sizes(service)).toEqual([4]);
  });

  it('splits a round at the limits, and further if a request is too large', async (test) => {
    const { service, runAll, open } = await world(test, name);
    const model = await open(name);
    const batchApi = (signal) => ({ ...model.batchApi(signal), limits: { items: 4, bytes: 1e6 } });
    service.intercept = (_, body) => (String(body).split('custom_id').length > 4 ? 413 : undefined);
    test
      .expect([(await runAll({ model: { ...model, batchApi } })).outputs, sizes(service)])
      .toEqual([DEPOTS, [2, 2, 2]]);
  });
});

describe.concurrent('a whole batch that OpenAI refuses', () => {
  const full = { code: 'token_limit_exceeded', message: 'Enqueued token limit reached' };

  it('is halved until the queue has room', async (test) => {
    const { service, runAll } = await world(test, OPENAI);
    service.refuse = (lines) => (lines.length > 2 ? full : undefined);
    test.expect([(await runAll()).outputs, service.billed.length]).toEqual([DEPOTS, 6]);
  });

  it.for([
    [full, { reason: 'quota' }],
    [
      { code: 'model_not_found', message: 'Not for batches' },
      { name: 'InputError', problem: 'the service refused a batch (Not for batches)' },
    ],
  ])('stops the run at %j, and is submitted again by the next', async ([refusal, error], test) => {
    const { service, runAll } = await world(test, OPENAI);
    service.refuse = () => refusal;
    test.expect(await failure(runAll())).toMatchObject(error);
    service.refuse = undefined;
    test.expect([(await runAll()).outputs, service.billed.length]).toEqual([DEPOTS, 6]);
  });
});

it.concurrent('holds a round open for rows that a slow model without batches hands over', async (test) => {
  const { service, runAll, open } = await world(test, OPENAI, (body) =>
    body.model === 'slow' ? sleep(numberIn(textIn(body)) === 5 ? 1500 : 0, 'unsure') : right(body),
  );
  const protocol = parseProtocol(
    '--- ACTIONS ---\nfirst (action):\n task "{{task}}"\n model "deepseek:slow"\n flag result == "unsure"\n' +
      'then (action):\n task "{{task}}"\n--- TREE ---\nroot = selector { action first action then }',
  );
  const onWarning = vi.fn();
  const { outputs } = await runAll({ protocol, models: [await open('deepseek:slow')], onWarning });
  test.expect([outputs, sizes(service), service.direct.length]).toEqual([DEPOTS, [6], 6]);
  test
    .expect(onWarning.mock.calls)
    .toEqual([[test.expect.stringMatching(/deepseek:slow is called directly/)]]);
});

it.concurrent('refuses batches without a store, a model that has them, or a server that has them', async (test) => {
  const { service, runAll, open } = await world(test, OPENAI);
  service.intercept = () => 404;
  test.expect((await failure(runAll({ store: false }))).message).toMatch(/needs a store/);
  test
    .expect((await failure(runAll({ model: await open('deepseek:x') }))).message)
    .toMatch(/no model in use/);
  test.expect((await failure(runAll())).message).toMatch(/404 to \/files/);
  test.expect(service.direct).toEqual([]);
});
