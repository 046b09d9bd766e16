import { createAnthropic } from '@ai-sdk/anthropic';
import { isRecord, type JsonObject, own, parseJson } from '../core/json.ts';
import { adaptiveModel } from './ai-sdk.ts';
import { claudeThinking } from './claude-thinking.ts';
import type { Connection } from './connection.ts';
import { type Dialect, markPrompt } from './dialect.ts';
import { type Fetch, withQuery } from './http.ts';
import { isAmount } from './prices.ts';
import type { NamedModel } from './types.ts';

function lacksUsage(body: Record<string, unknown>): boolean {
  return !isAmount(own(body.usage, 'input_tokens')) || !isAmount(own(body.usage, 'output_tokens'));
}

/** The AI SDK throws away a message without usage, which gateways send. Counts of zero mean "unknown" to us. */
const withUsage =
  (send: Fetch): Fetch =>
  async (url, init) => {
    const response = await send(url, init);
    if (response.status !== 200) return response;
    const text = await response.text();
    const body = parseJson(text);
    const isWhole = !isRecord(body) || body.type !== 'message' || !lacksUsage(body);
    const mended = isWhole ? text : JSON.stringify({ ...body, usage: { input_tokens: 0, output_tokens: 0 } });
    return new Response(mended, { headers: [...response.headers] });
  };

/** Set in the body, because the SDK's own options raise the output cap, and hide a model's refusal. */
const withThinking =
  (send: Fetch, form: JsonObject): Fetch =>
  (url, init) => {
    const body = JSON.parse(String(init?.body));
    const outputConfig = form.output_config && Object.assign({}, body.output_config, form.output_config);
    return send(url, {
      ...init,
      body: JSON.stringify({ ...body, ...form, output_config: outputConfig ?? body.output_config }),
    });
  };

/** A model that speaks Anthropic's Messages format. */
export function anthropicModel({ baseUrl, query, modelId, endpoint, isBearer }: Connection): NamedModel {
  // With no key at all, the SDK would look for one in `process.env`.
  const key = endpoint.apiKey ?? '';
  const access = isBearer ? { authToken: key } : { apiKey: key };
  const dialect: Dialect = {
    modelOver: (send) =>
      createAnthropic({ ...access, baseURL: baseUrl, fetch: withUsage(withQuery(send, query)) }).messages(
        modelId,
      ),
    reasoningForms: claudeThinking,
    marksCache: () => true,
    extendOptions: (options, sent) =>
      markPrompt(options, sent, { anthropic: { cacheControl: { type: 'ephemeral' } } }),
    editRequest: (send, { reasoningForm }) => (reasoningForm ? withThinking(send, reasoningForm) : send),
  };
  return adaptiveModel(dialect, endpoint);
}
