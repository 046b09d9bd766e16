import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { type JsonObject, own, ownPath } from '../core/json.ts';
import { adaptiveModel } from './ai-sdk.ts';
import type { Connection } from './connection.ts';
import { addLogprobs, type Dialect, THINKING_TOKENS, TOP_LOGPROBS } from './dialect.ts';
import { type Fetch, withQuery } from './http.ts';
import type { NamedModel } from './types.ts';

const askingForLogprobs =
  (send: Fetch): Fetch =>
  (url, init) => {
    const body = JSON.parse(String(init?.body));
    body.generationConfig = { ...body.generationConfig, responseLogprobs: true, logprobs: TOP_LOGPROBS };
    return send(url, { ...init, body: JSON.stringify(body) });
  };

/** The service leaves out a number that is zero. */
const readScore = (entry: unknown) => ({
  token: own(entry, 'token'),
  logprob: own(entry, 'logProbability') ?? 0,
});

export function geminiModel({ baseUrl, query, modelId, endpoint }: Connection): NamedModel {
  // With no key at all, the SDK would look for one in `process.env`.
  const apiKey = endpoint.apiKey ?? '';
  const dialect: Dialect = {
    modelOver: (send) =>
      createGoogleGenerativeAI({ baseURL: baseUrl, apiKey, fetch: withQuery(send, query) }).languageModel(
        modelId,
      ),
    // Gemini 2.5 takes a number of tokens, later models take a level, and some cannot stop thinking.
    reasoningForms: ({ reasoning = 'none' }): JsonObject[] =>
      reasoning === 'none'
        ? [
            { thinkingBudget: 0 },
            { thinkingLevel: 'minimal' },
            { thinkingLevel: 'low' },
            { thinkingBudget: 128 },
          ]
        : [{ thinkingLevel: reasoning }, { thinkingBudget: THINKING_TOKENS[reasoning] }],
    extendOptions(options, { reasoningForm }) {
      if (reasoningForm) options.providerOptions = { google: { thinkingConfig: reasoningForm } };
    },
    editRequest: (send, { logprobs }) => (logprobs ? askingForLogprobs(send) : send),
    extendReply(reply, body) {
      const result = ownPath(body, 'candidates.0.logprobsResult');
      addLogprobs(reply, own(result, 'chosenCandidates'), readScore, (position) =>
        ownPath(result, `topCandidates.${position}.candidates`),
      );
    },
  };
  return adaptiveModel(dialect, endpoint);
}
