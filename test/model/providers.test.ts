import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { resolveModel } from '../../src/model/resolve.ts';
import { ask, failure, KEY, served } from './support.ts';

const RULES = 'Follow the rules.\n'.repeat(100);
const sharing = [ask({ messages: [{ role: 'user', content: `${RULES}a row` }] }), { shared: RULES.length }];

describe('gemini:', () => {
  const name = 'gemini:gemini-2.5-flash';
  const generated = (more = {}) => ({
    json: {
      candidates: [{ content: { role: 'model', parts: [{ text: 'a' }] }, finishReason: 'STOP', ...more }],
      usageMetadata: {
        promptTokenCount: 1000,
        cachedContentTokenCount: 900,
        candidatesTokenCount: 1,
        thoughtsTokenCount: 9,
      },
      modelVersion: 'gemini-2.5-flash-001',
    },
  });

  it('gives logprobs, and prices thoughts and cached tokens', async () => {
    const seen = vi.fn();
    const logprobsResult = {
      chosenCandidates: [{ token: 'a', logProbability: -0.1 }],
      topCandidates: [{ candidates: [{ token: 'b', logProbability: -3 }] }],
    };
    const { model, requests } = await served((_, { request }) => {
      seen(request.url, request.headers['x-goog-api-key']);
      return generated({ logprobsResult });
    }, name);
    const reply = await model.call(ask({ logprobs: true }));
    expect(seen).toHaveBeenCalledWith('/v1/models/gemini-2.5-flash:generateContent', KEY);
    expect(requests[0].generationConfig).toMatchObject({ maxOutputTokens: 100, responseLogprobs: true });
    expect(reply).toMatchObject({
      servedBy: 'gemini-2.5-flash-001',
      logprobs: [{ token: 'a', logprob: -0.1, top: [{ token: 'b', logprob: -3 }] }],
    });
    expect(model.priceOf(reply)).toBeCloseTo((100 * 0.3 + 900 * 0.03 + 10 * 2.5) / 1e6, 12);
  });

  it('asks for the least thinking that a model takes', async () => {
    const { model, requests } = await served(
      ({ generationConfig }) =>
        generationConfig.thinkingConfig.thinkingBudget === 0
          ? { status: 400, text: 'Budget 0 is invalid. This model only works in thinking mode.' }
          : generated(),
      name,
    );
    const { warnings } = await model.call(ask({ reasoning: 'none' }));
    expect(requests[1].generationConfig.thinkingConfig).toEqual({ thinkingLevel: 'minimal' });
    expect(warnings).toEqual([expect.stringContaining('reasoned, though')]);
  });

  it.each([
    [
      400,
      { message: 'API key not valid.', details: [{ reason: 'API_KEY_INVALID' }] },
      { place: 'GEMINI_API_KEY' },
    ],
    [429, { message: 'Quota', details: [{ retryDelay: '7s' }] }, { retryable: true, retryAfterMs: 7000 }],
    [
      429,
      { message: 'Quota', details: [{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }] },
      { reason: 'quota' },
    ],
  ])('reads %i %j', async (status, error, expected) => {
    const { model } = await served(
      () => ({ status, json: { error: { code: status, status: 'X', ...error } } }),
      name,
    );
    expect(await failure(model.call(ask()))).toMatchObject(expected);
  });

  it.each([
    { promptFeedback: { blockReason: 'SAFETY' } },
    { promptFeedback: { blockReason: 'OTHER' } },
    { candidates: [{ finishReason: 'LANGUAGE' }] },
  ])('takes %j for a withheld reply', async (json) => {
    const { model } = await served(() => ({ json }), name);
    expect((await model.call(ask())).finish).toBe('filtered');
  });
});

describe('azure:', () => {
  it.each([
    ['', '/openai/v1/chat/completions'],
    ['/openai/', '/openai/v1/chat/completions'],
    [
      '/openai/deployments/mine?api-version=2024-10-21',
      '/openai/deployments/mine/chat/completions?api-version=2024-10-21',
    ],
  ])('at "%s" sends its key in its own header, and gives logprobs', async (path, expected) => {
    const choice = { logprobs: { content: [{ token: 'a', logprob: -1 }] } };
    const { server } = await served((_, { request: { url, headers } }) => ({
      text: `${url} ${headers['api-key']} ${headers.authorization}`,
      choice,
    }));
    const env = { AZURE_BASE_URL: new URL(server.url).origin + path, AZURE_API_KEY: KEY };
    const reply = await (await resolveModel('azure:mine', { env })).call(ask({ logprobs: true }));
    expect(reply).toMatchObject({ text: `${expected} ${KEY} undefined`, logprobs: [{ logprob: -1 }] });
    expect(server.requests[0]).toMatchObject({ model: 'mine', max_completion_tokens: 100 });
  });

  it('files the draws of two resources apart', async () => {
    const at = (resource) =>
      resolveModel('azure:x', { env: { AZURE_RESOURCE_NAME: resource, AZURE_API_KEY: KEY } });
    expect((await at('one')).server).not.toBe((await at('two')).server);
  });
});

describe('bedrock:', () => {
  const name = 'bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0';
  const conversed = (text) => ({
    json: {
      output: { message: { role: 'assistant', content: [{ text }] } },
      stopReason: 'end_turn',
      usage: { inputTokens: 10, outputTokens: 2, totalTokens: 512, cacheReadInputTokens: 500 },
    },
  });

  it('marks what rows share, sets thinking, and prices the cache', async () => {
    const { model, requests } = await served(
      (_, { request }) => conversed(request.headers.authorization),
      name,
    );
    const reply = await model.call({ ...sharing[0], reasoning: 'none' }, sharing[1]);
    expect(requests[0]).toMatchObject({
      messages: [{ content: [{ text: RULES }, { cachePoint: { type: 'default' } }, { text: 'a row' }] }],
      additionalModelRequestFields: { thinking: { type: 'disabled' } },
    });
    expect(reply.text).toBe(`Bearer ${KEY}`);
    expect(model.priceOf(reply)).toBeCloseTo((10 * 1.1 + 500 * 0.11 + 2 * 5.5) / 1e6, 12);
  });

  it('signs with access keys, and names a model that it does not know', async () => {
    const { server } = await served((_, { index, request }) =>
      index === 0
        ? conversed(request.headers.authorization)
        : { status: 400, json: { message: 'The provided model identifier is invalid.' } },
    );
    const keys = { AWS_ACCESS_KEY_ID: 'AKIDTEST', AWS_SECRET_ACCESS_KEY: KEY, AWS_REGION: 'eu-west-1' };
    const model = await resolveModel(name, {
      env: { ...keys, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.url },
    });
    expect((await model.call(ask())).text).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKIDTEST\/\d+\/eu-west-1\/bedrock/,
    );
    expect((await failure(model.call(ask()))).message).toContain('does not offer this model');
  });
});

it.each([
  ['openai:x', 'OPENAI_BASE_URL', 'chat/completions'],
  ['anthropic:x', 'ANTHROPIC_BASE_URL', 'messages'],
  ['gemini:x', 'GEMINI_BASE_URL', 'models/x:generateContent'],
])("%s keeps an address's query after the path, and out of messages", async (name, variable, path) => {
  const { server } = await served((_, { request }) => ({ status: 400, text: request.url }));
  const model = await resolveModel(name, { env: { [variable]: `${server.url}/?v=1&code=hunter2hunter2` } });
  expect((await failure(model.call(ask()))).message).toContain(`/v1/${path}?v=1&code=[key]`);
});

describe('a proxy', () => {
  /** The names under `.invalid` reach only the proxy, which looks none of them up. */
  function useProxy(url, more = {}) {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, url.replace('//', '//me:hunter2@'));
    for (const [name, value] of Object.entries({ no_proxy: '', NO_PROXY: '', ...more }))
      vi.stubEnv(name, value);
  }
  const at = (url) => resolveModel('openai:x', { env: { OPENAI_BASE_URL: url } });

  it('carries calls, with its password, except to this machine', async () => {
    const { server } = await served(
      (_, { request }) => `${request.url} ${request.headers['proxy-authorization']}`,
    );
    useProxy(new URL(server.url).origin);
    expect((await (await at('http://model.invalid/v1')).call(ask())).text).toBe(
      `http://model.invalid/v1/chat/completions Basic ${btoa('me:hunter2')}`,
    );
    expect((await (await at(server.url)).call(ask())).text).toBe('/v1/chat/completions undefined');
  });

  it('is asked for a tunnel to an https address, and is named when it refuses', async () => {
    const tunnels = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    useProxy(`http://127.0.0.1:${proxy.address().port}`);
    const { message } = await failure((await at('https://model.invalid/v1')).call(ask()));
    expect(tunnels).toEqual(['model.invalid:443']);
    expect(message).toMatch(/no connection.*HTTPS_PROXY/);
    expect(message).not.toContain('hunter2');
  });

  it('is not used for the hosts in NO_PROXY, and must be http or https', async () => {
    useProxy('socks5://127.0.0.1:1', { no_proxy: '.inside.invalid' });
    const { proxyFor } = await import('../../src/model/http.ts');
    expect(proxyFor('https://a.inside.invalid/v1')).toBe('');
    expect(await failure((await at('https://model.invalid/v1')).call(ask()))).toMatchObject({
      name: 'InputError',
    });
  });
});
