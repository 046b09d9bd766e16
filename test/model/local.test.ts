import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { InputError, StoppedError } from '../../src/core/errors.ts';
import { constrain } from '../../src/model/local/constraint.ts';
import { openLocalModel } from '../../src/model/local/index.ts';
import { chooseSlot, commonPrefixLength } from '../../src/model/local/prefix-slots.ts';
import { locateWeights } from '../../src/model/local/weights.ts';

let folder;
let hub;

/** A loopback hub with one repository, `acme/tiny`. */
async function startHub() {
  const state = { files: {}, requests: [], ranges: [], alter: (bytes) => bytes };
  const sendFile = (bytes, { headers }, response) => {
    state.ranges.push(headers.range);
    const start = state.ignoresRanges ? 0 : Number(headers.range?.match(/\d+/)[0] ?? 0);
    const sent = state.alter(bytes.subarray(start));
    response.writeHead(start > 0 ? 206 : 200, {
      'content-length': bytes.length - start,
      connection: 'close',
    });
    response.end(sent);
  };
  const server = createServer((request, response) => {
    state.requests.push({ url: request.url, authorization: request.headers.authorization });
    const file = state.files[request.url.replace('/acme/tiny/resolve/main/', '')];
    if (file) return sendFile(Buffer.from(file), request, response);
    if (request.url !== '/api/models/acme/tiny/tree/main') return response.writeHead(401).end();
    const listing = Object.entries(state.files).map(([path, content]) => ({
      path,
      size: Buffer.byteLength(content),
      lfs: { oid: state.isGated ? '*'.repeat(64) : createHash('sha256').update(content).digest('hex') },
    }));
    response.end(JSON.stringify(listing));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('HF_ENDPOINT', `http://127.0.0.1:${server.address().port}`);
  return Object.assign(state, { stop: () => server.close().closeAllConnections() });
}

/** A one-layer checkpoint whose query matrix has row r filled with r + 1, in BF16. */
function checkpoint({ config = {}, preTokenizer = 'Digits' } = {}) {
  const query = Float32Array.from({ length: 8 * 32 }, (_, index) => Math.floor(index / 32) + 1);
  const data = Buffer.from(Uint16Array.from(new Uint32Array(query.buffer), (bits) => bits >>> 16).buffer);
  const tensor = { dtype: 'BF16', shape: [8, 32], data_offsets: [0, data.length] };
  const header = Buffer.from(JSON.stringify({ 'model.layers.0.self_attn.q_proj.weight': tensor }));
  const sizes = { hidden_size: 32, intermediate_size: 32, num_hidden_layers: 1, vocab_size: 4 };
  const attention = { num_attention_heads: 2, head_dim: 4, max_position_embeddings: 64, rms_norm_eps: 1e-5 };
  return {
    'config.json': JSON.stringify({ model_type: 'llama', ...sizes, ...attention, ...config }),
    'tokenizer_config.json': JSON.stringify({ eos_token: '<end>', chat_template: '{{ messages }}' }),
    'tokenizer.json': JSON.stringify({
      added_tokens: [{ id: 3, content: '<end>', special: true }],
      model: { type: 'BPE', vocab: { a: 0, b: 1, ab: 2 }, merges: [['a', 'b']] },
      pre_tokenizer: {
        pretokenizers: [
          { type: preTokenizer, individual_digits: true },
          { type: 'ByteLevel', add_prefix_space: false, use_regex: true },
        ],
      },
    }),
    'model.safetensors': Buffer.concat([
      Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer),
      header,
      data,
    ]),
  };
}

const obtain = (name, report = () => {}) =>
  locateWeights(name).obtain({ name, report, signal: new AbortController().signal });
const cacheEntries = () => readdirSync(join(folder, 'cache'));

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'espalier-local-'));
  vi.stubEnv('ESPALIER_MODEL_DIR', join(folder, 'cache'));
  vi.stubEnv('HF_TOKEN', 'test-token');
  hub = await startHub();
});

afterEach(() => {
  hub.stop();
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

describe('downloading', () => {
  beforeEach(() => {
    hub.files = { 'tiny-f16.gguf': 'GGUF 16', 'tiny-q8_0.gguf': 'GGUF 8', 'tiny.Q4_K_M.gguf': 'GGUF 4' };
  });

  it('happens once, with the token, and never on opening', async () => {
    await (await openLocalModel('local:acme/tiny')).close();
    expect(hub.requests).toEqual([]);
    const path = await obtain('local:acme/tiny');
    expect(readFileSync(path, 'utf8')).toBe('GGUF 8');
    expect(await obtain('local:acme/tiny')).toBe(path);
    expect(hub.requests.map((request) => request.authorization)).toEqual(Array(2).fill('Bearer test-token'));
  });

  it('takes the named quantisation, or lists those there are', async () => {
    expect(readFileSync(await obtain('local:acme/tiny:q4_k_m'), 'utf8')).toBe('GGUF 4');
    await expect(obtain('local:acme/tiny:Q2_K')).rejects.toThrow(/no Q2_K file.*tiny-q8_0\.gguf/);
  });

  it('shows a bar for a large file', async () => {
    hub.files = { 'tiny.gguf': Buffer.alloc(10e6) };
    const lines = [];
    await obtain('local:acme/tiny', (line) => lines.push(line));
    expect(lines).toHaveLength(11);
    expect(lines.at(-1)).toBe('Downloading local:acme/tiny [##########] 10/10 MB');
  });

  it('keeps nothing of a damaged file', async () => {
    hub.alter = (bytes) => bytes.reverse();
    await expect(obtain('local:acme/tiny')).rejects.toThrow(/damaged/);
    expect(cacheEntries()).toEqual([]);
  });

  it('goes on from each cut', async () => {
    hub.alter = (bytes) => bytes.subarray(0, 2);
    expect(readFileSync(await obtain('local:acme/tiny'), 'utf8')).toBe('GGUF 8');
    expect(hub.ranges).toEqual([undefined, 'bytes=2-', 'bytes=4-']);
  });

  it.each([false, true])('resumes a failed run (the server ignores ranges: %s)', async (ignoresRanges) => {
    hub.alter = (bytes) => bytes.subarray(0, hub.ranges.length === 1 ? 4 : 0);
    await expect(obtain('local:acme/tiny')).rejects.toThrow(/broke off after 4 of 6 bytes/);
    Object.assign(hub, { ignoresRanges, ranges: [], alter: (bytes) => bytes });
    expect(readFileSync(await obtain('local:acme/tiny'), 'utf8')).toBe('GGUF 8');
    expect([hub.ranges, cacheEntries()]).toEqual([['bytes=4-'], ['acme']]);
  });

  it("never quotes a mirror's password", async () => {
    vi.stubEnv('HF_ENDPOINT', process.env.HF_ENDPOINT.replace('//', '//me:hunter2@'));
    await expect(obtain('local:acme/tiny')).rejects.toThrow(/^HF_ENDPOINT(?!.*hunter2)/);
  });

  it('is safe twice at once, and clears what a killed process left', async () => {
    const { pid } = spawnSync(process.execPath, ['--version']);
    mkdirSync(join(folder, 'cache', `.partial-${hostname()}-${pid}-abc`), { recursive: true });
    const paths = await Promise.all([obtain('local:acme/tiny'), obtain('local:acme/tiny')]);
    expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual(['GGUF 8', 'GGUF 8']);
    expect(cacheEntries()).toEqual(['acme']);
  });

  it('tells an unknown repository from an outage', async () => {
    const model = await openLocalModel('local:acme/other');
    const request = { messages: [], maxTokens: 1 };
    await expect(model.call(request)).rejects.toThrow(InputError);
    hub.stop();
    await expect(model.call(request)).rejects.toThrow(StoppedError);
  });
});

describe('converting safetensors', () => {
  it('writes Q8_0 with the rotary rows of each head paired', async () => {
    hub.files = checkpoint();
    const bytes = readFileSync(await obtain('local:acme/tiny'));
    expect(bytes.includes('blk.0.attn_q.weight')).toBe(true);
    const data = bytes.subarray(-288);
    const rows = Array.from({ length: 8 }, (_, row) => {
      const half = data.readUInt16LE(row * 34);
      return (1 + (half % 1024) / 1024) * 2 ** ((half >> 10) - 15) * data.readInt8(row * 34 + 2);
    });
    expect(rows).toEqual([1, 3, 2, 4, 5, 7, 6, 8].map((value) => expect.closeTo(value, 2)));
  });

  it.each([
    [{ config: { model_type: 'qwen2' } }, 'model_type'],
    [{ config: { rope_scaling: { factor: 8 } } }, 'rope_scaling'],
    [{ preTokenizer: 'Split' }, 'pre_tokenizer'],
  ])('refuses %j before downloading the weights', async (change, key) => {
    hub.files = checkpoint(change);
    await expect(obtain('local:acme/tiny')).rejects.toThrow(new RegExp(`${key}.*Use a GGUF repository`));
    expect(hub.requests.filter(({ url }) => url.endsWith('.safetensors'))).toEqual([]);
  });

  it('converts a folder, and notices when its files change', async () => {
    const files = checkpoint();
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    expect(readFileSync(await obtain(`local:${folder}`), 'latin1')).toMatch(/^GGUF/);
    writeFileSync(join(folder, 'model.safetensors'), files['model.safetensors'].subarray(0, -2));
    await expect(obtain(`local:${folder}`)).rejects.toThrow(/cut short/);
  });
});

describe('opening', () => {
  it.each(['local:', 'local:llama', 'local:models/missing.gguf', 'local:../nowhere'])(
    'refuses %s',
    async (name) => {
      await expect(openLocalModel(name)).rejects.toThrow(/neither a file.*local:owner\/repository/);
    },
  );

  it('refuses a file that is not GGUF, and a bad thread count', async () => {
    writeFileSync(join(folder, 'page.gguf'), '<html>');
    await expect(openLocalModel(`local:${folder}/page.gguf`)).rejects.toThrow(/not a GGUF file/);
    vi.stubEnv('ESPALIER_THREADS', 'many');
    await expect(openLocalModel('local:acme/tiny')).rejects.toThrow(/^ESPALIER_THREADS/);
  });
});

it('keeps the prefixes of alternating prompts, among prompts that share nothing but the opening', () => {
  let slots = Array.from({ length: 4 }, () => ({ prompt: [], reused: 0 }));
  const evaluate = (examples, question) => {
    const prompt = [...Array(30).fill(0), ...Array(100).fill(examples), ...Array(10).fill(question)];
    const chosen = chooseSlot(slots, prompt);
    const reused = commonPrefixLength(chosen.prompt, prompt);
    slots = [...slots.filter((slot) => slot !== chosen), { prompt, reused }];
    return reused;
  };
  const rounds = [10, 11, 12, 13].map((row) => [evaluate(1, row), evaluate(2, row), evaluate(row, row)]);
  expect(rounds.slice(1).map(([first, second]) => [first, second])).toEqual(Array(3).fill([130, 130]));
});

it('gives a field of no known type a grammar that takes any value', async () => {
  const llama = { createGrammarForJsonSchema: async (schema) => schema };
  const { grammar } = await constrain(llama, { type: 'object', properties: { total: {} } });
  expect(
    grammar.properties.total.oneOf
      .flatMap(({ type }) => type)
      .sort()
      .join(),
  ).toBe('array,boolean,null,number,object,string');
});

it('says that a repository is gated when it lists its files with their checksums hidden', async () => {
  Object.assign(hub, { isGated: true, files: { 'tiny.gguf': 'GGUF' } });
  await expect(obtain('local:acme/tiny')).rejects.toThrow(/is gated.*HF_TOKEN/);
});
