import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { pick, seededRandom } from '../../src/core/random.ts';
import {
  certify,
  defineDomain,
  evaluate,
  grow,
  parseProtocol,
  printProtocol,
  run,
} from '../../src/entry/index.ts';
import { scriptedModel } from '../../src/entry/testing.ts';
import { planGrow } from '../../src/grow/grow.ts';
import { splitDomain } from '../../src/measure/split.ts';
import { writeReport } from '../../src/report/write.ts';
import { startServer } from '../../src/serve/server.ts';
import { scratch } from '../support/cli.ts';
import { embeddingServer } from '../support/embedding-server.ts';
import { MESSAGE_SPEC, messageDomain, messages, oracle, TOPICS } from '../support/messages.ts';
import { collect } from '../support/parcels.ts';

const HOSTED = 'openai:text-embedding-3-small';

async function grown(rows, options = {}) {
  const [domain, model] = [messageDomain(rows), oracle(rows)];
  const result = await grow({ domain, models: [model], target: 0.9, store: false, ...options });
  return { domain, model, result, protocol: parseProtocol(result.text) };
}

describe('a search with a student', () => {
  it('answers the clear rows with no call, and hands over the vague ones', async () => {
    const store = scratch();
    const { result, model, protocol } = await grown(messages(600, { vague: 0.3 }), { store });
    expect(result.status).toBe('certified');
    expect(result.perTask.calls).toBeGreaterThan(0.1);
    expect(result.perTask.calls).toBeLessThan(0.35);
    expect(result.answeredBy.map(({ by }) => by)).toEqual(['student', 'oracle']);
    expect(result.student.handover.at(0)).toMatchObject({ share: 0, overall: result.student.accuracy });
    expect(printProtocol(protocol)).toBe(result.text);
    // Neither an edited prompt nor a second draw could have been cheaper.
    expect(model.asked.filter(({ text, prompt }) => prompt !== `Which topic?\n${text}`)).toEqual([]);
    expect(new Set(model.asked.map(({ text }) => text)).size).toBe(model.asked.length);

    const out = join(store, 'report.html');
    writeReport({ store, out });
    expect(readFileSync(out, 'utf8')).toMatch(/Share of rows handed over[\s\S]*What more labels would buy/);
  });

  it('learns from every unsealed row, and is the same whatever the sealed rows hold', async () => {
    const rows = messages(300, { vague: 0 });
    const { domain, protocol } = await grown(rows);
    const { search, sealed } = await splitDomain(domain, {});
    expect(protocol.student.sources).toEqual(search.map(({ task }) => task.key).sort());

    const sealedIds = new Set(sealed.map(({ task }) => task.id));
    const spoiled = rows.map((row) => (sealedIds.has(row.id) ? { ...row, topic: 'account' } : row));
    const other = await grown(spoiled);
    expect(other.protocol.student).toEqual(protocol.student);
    expect(other.result.status).toBe('not_certified');
  });

  it('scores no row by a student that learned from it', async () => {
    // The student memorises the vague rows by their numbers, and can only guess them when they are left out.
    const rows = messages(400, { vague: 0.5 }).map((row) => ({
      ...row,
      text: `${row.text} ${Array.from({ length: 6 }, (_, turn) => seededRandom(row.id, turn)().toString(36).slice(2, 8)).join(' ')}`,
    }));
    const { result, protocol, domain, model } = await grown(rows, { target: 0.4 });
    expect(result.ancestry.map(({ name }) => name)).toEqual(['the student alone']);
    const { search } = await splitDomain(domain, {});
    const answers = await collect(
      run({ protocol, domain, input: search.map(({ instance }) => instance), store: false }),
    );
    const memorised =
      answers.filter(({ output }, row) => output === search[row].instance.topic).length / search.length;
    expect(memorised).toBeGreaterThan(0.95);
    for (const accuracy of [
      result.student.accuracy,
      result.front.at(-1).accuracy,
      result.answeredBy[0].accuracy,
    ])
      expect(accuracy).toBeLessThan(0.75);

    const again = await evaluate({ protocol, domain, models: [model], store: false });
    expect(again.n).toBe(search.length);
    expect(again.warnings).toContainEqual(expect.stringMatching(/a new fit that left it out/));
    const all = await evaluate({ protocol, domain, models: [model], split: 'all', store: false });
    expect(all.n).toBe(rows.length - search.length);
  });

  it('is measured by eval on its own rows only with fits that left them out', async () => {
    const { domain, model, result } = await grown(messages(600, { vague: 0.3 }));
    const alone = parseProtocol(result.text.replace(/^ *flag .*\n/gm, ''));
    const { accuracy } = await evaluate({ protocol: alone, domain, models: [model], store: false });
    expect(Math.abs(accuracy - result.student.accuracy)).toBeLessThan(0.05);
    expect(accuracy).toBeLessThan(0.85);
  });

  it('sets a useless student aside, and ends as a search without one does', async () => {
    const rows = messages(300, { vague: 1 });
    const [tried, without] = [await grown(rows), await grown(rows, { student: false })];
    expect(tried.result.explanation).toContainEqual(
      expect.stringMatching(/student was fitted and set aside/),
    );
    expect([tried.result.text, tried.result.spent]).toEqual([without.result.text, without.result.spent]);
    expect(tried.protocol).not.toHaveProperty('student');
  });

  it('abstains on unsure rows where that is allowed', async () => {
    const { result } = await grown(messages(600, { vague: 0.3 }), { minCoverage: 0.5 });
    expect(result).toMatchObject({ status: 'certified', perTask: { calls: 0 } });
    expect(result.certificate.answered / result.certificate.n).toBeLessThan(0.9);
  });

  it.each([
    [
      'several labels',
      (row, urgent) => ({ key: [row.topic, ...(urgent ? ['urgent'] : [])].join(', ') }),
      { normalize: 'set', rules: [{ type: 'equals', fieldRef: 'key' }] },
    ],
    [
      'one field',
      (row) => ({ key: row.topic }),
      { rules: [{ type: 'equals', field: 'topic', fieldRef: 'key' }] },
    ],
    [
      'two fields',
      (row, urgent) => ({ key: row.topic, urgent }),
      {
        rules: [
          { type: 'equals', field: 'topic', fieldRef: 'key' },
          { type: 'equals', field: 'urgent', fieldRef: 'urgent' },
        ],
      },
    ],
  ])('learns an answer of %s', async (_, keyOf, { rules, normalize }) => {
    const rows = messages(500, { vague: 0 }).map((row) => ({
      text: row.text,
      ...keyOf(row, row.text.includes('urgent')),
    }));
    const domain = defineDomain({ ...MESSAGE_SPEC, normalize, verifier: { rules }, dataset: { rows } });
    const result = await grow({ domain, models: [scriptedModel(() => '?')], target: 0.8, store: false });
    expect(result).toMatchObject({ status: 'certified', perTask: { calls: 0 } });
  });

  it('gates a recorded model on the confidence that its samples carry', async () => {
    const rows = messages(600, { vague: 1 });
    const random = seededRandom('recorded');
    const lines = (sampleOf) =>
      rows
        .map((row) =>
          JSON.stringify({ id: row.id, samples: [{ inputTokens: 9, outputTokens: 1, ...sampleOf(row) }] }),
        )
        .join('\n');
    const folder = scratch({
      'cheap.jsonl': lines(({ topic }) =>
        random() < 0.7
          ? { text: topic, confidence: 0.9 + random() / 10 }
          : { text: pick(random, TOPICS), confidence: random() / 2 },
      ),
      'dear.jsonl': lines(({ topic }) => ({ text: topic })),
    });
    const [cheap, dear] = ['cheap', 'dear'].map((name) => `recorded:${join(folder, `${name}.jsonl`)}`);
    const prices = { [cheap]: { input: 1, output: 1 }, [dear]: { input: 100, output: 100 } };
    const result = await grow({
      domain: messageDomain(rows),
      models: [cheap, dear],
      prices,
      target: 0.93,
      store: false,
    });
    expect(result.text).toMatch(/confidence logprob\n {2}flag confidence </);
    expect(result.perTask.usd).toBeLessThan(0.4 * result.comparison[2].perTask.usd);
  });
});

describe('a grown student', () => {
  it('gives the certified answers in run and in serve, and passes on a strange input', async () => {
    const rows = messages(600, { vague: 0.3 });
    const cwd = scratch({ 'domain.json': JSON.stringify({ ...MESSAGE_SPEC, dataset: { rows } }) });
    const [domain, model] = [join(cwd, 'domain.json'), oracle(rows)];
    const { certificate, protocol, perTask } = await grow({
      domain,
      models: [model],
      target: 0.9,
      store: false,
      out: cwd,
    });
    const sealed = (await splitDomain(messageDomain(rows), {})).sealed.map(({ instance }) => instance);
    const warnings = [];
    const options = {
      protocol,
      domain,
      models: [model],
      store: false,
      onWarning: (text) => warnings.push(text),
    };
    const answers = await collect(run({ ...options, input: sealed }));
    expect(answers.filter(({ output }, row) => output === sealed[row].topic)).toHaveLength(
      certificate.correct,
    );
    expect(answers.filter(({ by }) => by === 'oracle').length / sealed.length).toBe(perTask.calls);
    expect(answers.find(({ by }) => by === 'student')).toMatchObject({
      confidence: expect.any(Number),
      usage: { calls: 0 },
    });
    expect(
      await collect(run({ ...options, input: [{ text: 'invoice 雨が降っています ξζψ qqq zzz xxx' }] })),
    ).toMatchObject([{ by: 'oracle' }]);

    const server = await startServer({
      ...options,
      host: '127.0.0.1',
      port: 0,
      protocols: [protocol],
      domains: [domain],
    });
    onTestFinished(async () => void (await server.close()));
    for (const [row, { text }] of sealed.slice(0, 40).entries()) {
      const body = JSON.stringify({ model: 'messages', messages: [{ role: 'user', content: text }] });
      const response = await fetch(`${server.url}/chat/completions`, {
        method: 'POST',
        body,
        headers: { 'content-type': 'application/json' },
      });
      expect((await response.json()).choices[0].message.content).toBe(answers[row].output);
    }
    expect(warnings).toEqual([]);
  });

  it('is refused, by its line, when it is damaged or gone', async () => {
    const { result, domain } = await grown(messages(200, { vague: 0 }));
    const protocol = join(scratch(), 'p.bt');
    const running = (text) => {
      writeFileSync(protocol, text);
      return collect(run({ protocol, domain, input: [{ text: 'refund' }], store: false }));
    };
    expect(await running(result.text)).toMatchObject([{ output: 'billing', by: 'student' }]);
    await expect(running(result.text.replace('"billing"', '"other"'))).rejects.toThrow(
      /p\.bt, line \d+.*damaged/,
    );
    await expect(running(result.text.slice(0, -500))).rejects.toThrow(/p\.bt, line \d+.*damaged/s);
    await expect(running(result.text.split('─── STUDENT')[0])).rejects.toThrow(
      /asks the student, and there is none/,
    );
  });
});

describe('an embedder', () => {
  it('is paid once for each row, within the estimate, and counts in what a row costs', async () => {
    const { batches } = await embeddingServer();
    // With so many labels, the student that uses embeddings is the only one.
    const rows = messages(400, { vague: 0 }).map(({ text, topic }, index) => {
      const desk = ['north', 'south', 'east', 'west'][index % 4];
      return { text: `${text} ${desk}`, topic: `${topic} ${desk}` };
    });
    const verifier = { rules: [{ type: 'equals', fieldRef: 'topic' }] };
    const [domain, model] = [defineDomain({ ...MESSAGE_SPEC, verifier, dataset: { rows } }), oracle(rows)];
    const options = { embedder: HOSTED, target: 0.7, store: false };
    const result = await grow({ ...options, domain, models: [model] });
    expect(batches.flat().sort()).toEqual(rows.map(({ text }) => text).sort());
    expect(result.perTask).toMatchObject({ calls: 0, tokens: 7 });
    const [plain, embedded] = await Promise.all(
      [undefined, HOSTED].map((embedder) => planGrow({ ...options, domain, models: [model], embedder })),
    );
    expect(embedded.most.tokens - plain.most.tokens).toBeGreaterThanOrEqual(7 * rows.length);
  });

  it('is left out of a student that does as well without it', async () => {
    await embeddingServer();
    const { result } = await grown(messages(200, { vague: 0 }), { embedder: HOSTED, target: 0.8 });
    expect(result).toMatchObject({ perTask: { tokens: 0 }, student: { embedder: null } });
  });

  it('must be there, and be the one that the student learned from', async () => {
    await embeddingServer();
    const { protocol, domain } = await grown(messages(200, { vague: 0 }), { embedder: HOSTED, target: 0.8 });
    const using = (embedder) => {
      const student = { ...protocol.student, classifier: { ...protocol.student.classifier, embedder } };
      return certify({ protocol: { ...protocol, student }, domain, target: 0.5, store: false });
    };
    await expect(using({ name: HOSTED, fingerprint: 'another' })).rejects.toThrow(
      /has changed since this protocol was grown/,
    );
    await expect(using({ name: `local:${join(scratch(), 'gone')}`, fingerprint: 'x' })).rejects.toThrow(
      /gone/,
    );
  });

  it('chooses examples by meaning, and a student suggests its likeliest labels', async () => {
    await embeddingServer();
    const rows = messages(200, { vague: 0 });
    const {
      protocol: { student },
      domain,
      model,
    } = await grown(rows);
    const text = `--- ACTIONS ---
ask (action):
  task "{{task}}"
  examples 1 nearest
  embedder "${HOSTED}"
  shortlist 2
--- TREE ---
root = action ask
--- EXAMPLES ---
{"input": {"text": "refund zzzzzzzzzzzzzzzzzzzzzzzz"}, "answer": "shares a word"}
{"input": {"text": "dnufer"}, "answer": "shares its letters"}`;
    const protocol = parseProtocol(printProtocol({ ...parseProtocol(text), student }));
    await collect(run({ protocol, domain, model, input: [{ text: 'refund' }], store: false }));
    expect(model.asked.at(-1).prompt).toMatch(
      /dnufer\nshares its letters\nrefund\n\nA classifier suggests, likeliest first: billing, \w+$/,
    );
  });
});
