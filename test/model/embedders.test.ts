import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { addCost } from '../../src/core/cost.ts';
import { Graph } from '../../src/model/embed/onnx.ts';
import { unitVector } from '../../src/model/embed/vector.ts';
import { inSession } from '../../src/session/session.ts';
import { drawLog } from '../../src/store/draws.ts';
import { prune } from '../../src/store/prune.ts';
import { openStore } from '../../src/store/store.ts';
import { scratch } from '../support/cli.ts';
import { embeddingServer, lettersOf } from '../support/embedding-server.ts';
import { failure } from './support.ts';

const SMALL = 'openai:text-embedding-3-small';
const TEXTS = ['lost my card', 'where is the refund that I asked for', 'hello'];

function embedAll(name, texts, options = {}) {
  return inSession({ store: false, ...options }, async (session) => {
    const { embed, fingerprint } = await session.embedder(name);
    const embeddings = await Promise.all(texts.map((text) => embed(text)));
    const vectors = embeddings.map(({ vector }) => vector);
    return { embeddings, vectors, fingerprint, spent: session.spent, warnings: [...session.warnings] };
  });
}

describe('a hosted embedder', () => {
  it('sends concurrent texts together, once each, and gives each its own unit vector', async () => {
    const { batches } = await embeddingServer();
    const { vectors } = await embedAll(SMALL, [...TEXTS, 'hello']);
    expect(batches).toEqual([TEXTS]);
    expect(vectors).toEqual([...TEXTS, 'hello'].map((text) => unitVector(lettersOf(text))));
    expect(Math.hypot(...vectors[0])).toBeCloseTo(1, 6);
  });

  it('counts tokens and dollars but no calls, and costs the same when replayed for nothing', async () => {
    const { batches } = await embeddingServer();
    const options = { store: scratch(), budget: { calls: 0, usd: 1 } };
    const first = await embedAll(SMALL, TEXTS, options);
    const bill = { calls: 0, tokens: 12, usd: expect.closeTo(12 * 0.02e-6, 12) };
    expect([first.spent, first.embeddings.map(({ cost }) => cost).reduce(addCost)]).toEqual([bill, bill]);
    const again = await embedAll(SMALL, TEXTS, options);
    expect([again.embeddings, again.spent.tokens, batches.length]).toEqual([first.embeddings, 0, 1]);
  });

  it('takes a declared price, and never takes an unknown one for zero', async () => {
    const { batches } = await embeddingServer();
    expect((await failure(embedAll('openai:x', TEXTS, { budget: { usd: 1 } }))).message).toMatch(
      /price of openai:x is unknown/,
    );
    expect(batches).toEqual([]);
    expect((await embedAll('openai:x', ['a b'])).embeddings[0].cost.usd).toBeNull();
    const priced = await embedAll('openai:x', ['a b'], { prices: { 'openai:x': { input: 1e6, output: 0 } } });
    expect([priced.embeddings[0].cost.usd, priced.warnings]).toEqual([2, []]);
  });

  it('sends nothing that could pass the budget, and waits for requests in flight to make room', async () => {
    const { batches } = await embeddingServer();
    const texts = Array.from({ length: 600 }, (_, number) => `text${number}`);
    expect(await failure(embedAll(SMALL, texts, { budget: { tokens: 50 } }))).toMatchObject({
      reason: 'budget',
    });
    expect(batches).toEqual([]);
    expect((await embedAll(SMALL, texts, { budget: { tokens: 3000 } })).spent.tokens).toBe(600);
  });

  it('tries again after a passing failure, or a reply that lacks a vector', async () => {
    const answers = [{ status: 503 }, { json: { data: [{ index: 0, embedding: [1] }] } }];
    const { batches } = await embeddingServer((_texts, index) => answers[index]);
    expect((await embedAll(SMALL, TEXTS)).vectors[0]).toEqual(unitVector(lettersOf(TEXTS[0])));
    expect(batches).toHaveLength(3);
  });

  it('lets a refused or abandoned text fail alone', async () => {
    await embeddingServer((texts) => (texts.includes('bad') ? { status: 400 } : undefined));
    const outcomes = await inSession({ store: false }, async (session) => {
      const { embed } = await session.liveEmbedder(SMALL);
      const leaving = new AbortController();
      const asked = [embed('gone', leaving), embed('bad'), ...TEXTS.map((text) => embed(text))];
      setImmediate(() => leaving.abort());
      return Promise.allSettled(asked);
    });
    expect(outcomes.map(({ status }) => status)).toEqual([
      'rejected',
      'rejected',
      ...TEXTS.map(() => 'fulfilled'),
    ]);
  });

  it('cuts long texts between characters with one warning, also on replay, and sends no empty text', async () => {
    const { batches } = await embeddingServer();
    const [store, texts] = [scratch(), ['字'.repeat(5000), 'a'.repeat(9000), '']];
    for (const _run of [1, 2])
      expect((await embedAll(SMALL, texts, { store })).warnings).toEqual([
        expect.stringMatching(/first 8000 bytes/),
      ]);
    expect(batches).toEqual([['字'.repeat(2666), 'a'.repeat(8000), ' ']]);
  });

  it("has another fingerprint, and replays nothing, once Ollama's weights have changed", async () => {
    const { batches, tags } = await embeddingServer();
    const store = scratch();
    const before = await embedAll('ollama:tiny', TEXTS, { store });
    tags.models[0].digest = 'bbb';
    expect((await embedAll('ollama:tiny', TEXTS, { store })).fingerprint).not.toBe(before.fingerprint);
    expect(batches).toHaveLength(2);
  });

  it("is stored in a release's store, where a prune erases only production's embeddings", async () => {
    const { batches } = await embeddingServer();
    const store = scratch();
    cpSync('test/fixtures/release-1/store', store, { recursive: true });
    await embedAll(SMALL, ['measured'], { store });
    await inSession({ store }, async (session) => {
      session.keepDrawsIn(drawLog(session.store, true));
      await (await session.embedder(SMALL)).embed('production');
      await (await session.liveEmbedder(SMALL)).embed('served');
    });
    const database = openStore(store);
    expect(prune(database, Date.now() + 1000).embeddings).toBe(1);
    database.close();
    await embedAll(SMALL, ['measured', 'production', 'served'], { store });
    expect(batches.at(-1)).toEqual(['production', 'served']);
  });
});

describe('a local embedder', () => {
  const TABLE = [1, 0, 0, 1, 3, 0, 0, 7, -1, -1];

  /** A model whose tokens' vectors are the rows of a table: [CLS], [SEP], a, b, [UNK]. */
  function tinyModel(files = {}, table = TABLE) {
    const graph = new Graph();
    const rows = graph.apply('Gather', [
      graph.constant([5, 2], Float32Array.from(table)),
      graph.input('input_ids'),
    ]);
    const tokenizer = {
      added_tokens: [],
      normalizer: null,
      decoder: null,
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: { type: 'BertProcessing', cls: ['[CLS]', 0], sep: ['[SEP]', 1] },
      model: {
        type: 'WordPiece',
        unk_token: '[UNK]',
        vocab: { '[CLS]': 0, '[SEP]': 1, a: 2, b: 3, '[UNK]': 4 },
      },
    };
    const folder = scratch();
    mkdirSync(join(folder, '1_Pooling'));
    writeFileSync(join(folder, 'model.onnx'), Buffer.concat(graph.file(rows)));
    for (const [file, json] of Object.entries({ 'tokenizer.json': tokenizer, ...files }))
      writeFileSync(join(folder, file), JSON.stringify(json));
    return `local:${folder}`;
  }

  it.each([
    [{}, [4, 8]],
    [{ pooling_mode_cls_token: true, pooling_mode_mean_tokens: false }, [1, 0]],
    [{ pooling_mode_max_tokens: true }, [3, 7]],
    [{ pooling_mode: 'lasttoken' }, [0, 1]],
  ])('pools as %j says, for nothing', async (pooling, direction) => {
    const { embeddings } = await embedAll(tinyModel({ '1_Pooling/config.json': pooling }), ['a b'], {
      budget: { usd: 0 },
    });
    expect(embeddings[0]).toMatchObject({
      vector: unitVector(direction),
      cost: { calls: 0, tokens: 0, usd: 0 },
    });
  });

  it('cuts a text at its limit, keeps the closing marker, and says so once', async () => {
    const name = tinyModel({ 'sentence_bert_config.json': { max_seq_length: 3 } });
    const { vectors, warnings } = await embedAll(name, ['a b b', 'a a']);
    expect(vectors).toEqual([unitVector([4, 1]), unitVector([4, 1])]);
    expect(warnings).toEqual([expect.stringMatching(/first 3 tokens/)]);
  });

  it('has a fingerprint that follows its weights and settings, and not its folder', async () => {
    const names = [
      tinyModel(),
      tinyModel(),
      tinyModel({}, TABLE.toReversed()),
      tinyModel({ '1_Pooling/config.json': { pooling_mode: 'cls' } }),
    ];
    const prints = await Promise.all(names.map(async (name) => (await embedAll(name, [])).fingerprint));
    expect(prints.map((print) => prints.indexOf(print))).toEqual([0, 0, 2, 3]);
  });

  it.each([
    [() => 'all-MiniLM-L6-v2', /is named local:REPO/],
    [() => 'anthropic:claude', /is named local:REPO/],
    [() => 'local:./no/such/folder', /neither a folder nor/],
    [() => `local:${scratch()}`, /has no model\.onnx.*optimum-cli/],
    [() => tinyModel({ 'tokenizer.json': {} }), /cannot be loaded/],
    [() => tinyModel({ '1_Pooling/config.json': { pooling_mode: 'weightedmean' } }), /pools by weightedmean/],
    [() => tinyModel({ 'modules.json': [{ type: 'models.Dense' }] }), /needs a layer/],
  ])('refuses what it cannot run (%#)', async (name, message) => {
    expect(await failure(embedAll(name(), []))).toMatchObject({
      name: 'InputError',
      message: expect.stringMatching(message),
    });
  });
});
