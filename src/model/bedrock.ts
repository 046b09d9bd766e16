import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import { checkedKey } from './address.ts';
import { adaptiveModel } from './ai-sdk.ts';
import { claudeThinking } from './claude-thinking.ts';
import type { Connection } from './connection.ts';
import { type Dialect, markPrompt } from './dialect.ts';
import { withQuery } from './http.ts';
import { requirePeers } from './peers.ts';
import type { ModelRequest, NamedModel } from './types.ts';

const PEER = '@ai-sdk/amazon-bedrock';

/** Bedrock passes these fields to the model as they are, so each maker has its own. */
function reasoningForms(modelId: string, request: ModelRequest): JsonObject[] {
  const { reasoning = 'none' } = request;
  if (modelId.includes('anthropic.')) return claudeThinking(request);
  if (!modelId.includes('amazon.')) return [{ reasoning_effort: reasoning }, { reasoning_effort: 'low' }];
  return [
    {
      reasoningConfig:
        reasoning === 'none' ? { type: 'disabled' } : { type: 'enabled', maxReasoningEffort: reasoning },
    },
  ];
}

/** A model behind Bedrock's Converse API. Without an API key, requests are signed with the access keys in `env`. */
export async function bedrockModel(connection: Connection, env: NodeJS.ProcessEnv): Promise<NamedModel> {
  const { baseUrl, query, modelId, endpoint } = connection;
  requirePeers(endpoint.name, "Bedrock's provider", [PEER], `npm install ${PEER}@4`);
  const { createAmazonBedrock } = await import('@ai-sdk/amazon-bedrock');
  const variable = (name: string) => checkedKey(env[name], name);
  const [accessKeyId, secretAccessKey] = [variable('AWS_ACCESS_KEY_ID'), variable('AWS_SECRET_ACCESS_KEY')];
  const sessionToken = variable('AWS_SESSION_TOKEN');
  const region = variable('AWS_REGION') ?? variable('AWS_DEFAULT_REGION');
  if (!endpoint.apiKey && !(accessKeyId && secretAccessKey && region)) {
    throw new InputError(
      endpoint.keyPlace ?? endpoint.name,
      `it is not set, and ${endpoint.name} needs a key`,
      'Set it, or set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION.',
    );
  }
  const access = { apiKey: endpoint.apiKey ?? '', region, accessKeyId, secretAccessKey, sessionToken };
  const dialect: Dialect = {
    modelOver: (send) =>
      createAmazonBedrock({ ...access, baseURL: baseUrl, fetch: withQuery(send, query) }).languageModel(
        modelId,
      ),
    reasoningForms: (request) => reasoningForms(modelId, request),
    marksCache: () => /anthropic\.|amazon\.nova/.test(modelId),
    extendOptions(options, sent) {
      markPrompt(options, sent, { bedrock: { cachePoint: { type: 'default' } } });
      if (sent.reasoningForm)
        options.providerOptions = { bedrock: { additionalModelRequestFields: sent.reasoningForm } };
    },
  };
  const secrets = [...(endpoint.secrets ?? []), sessionToken ?? ''];
  return adaptiveModel(dialect, {
    ...endpoint,
    secrets,
    ...(!endpoint.apiKey && { keyPlace: 'AWS_ACCESS_KEY_ID' }),
  });
}
