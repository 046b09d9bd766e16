import { isIPv6 } from 'node:net';
import type { JsonObject } from '../core/json.ts';
import type { ReasoningLevel } from '../core/reasoning.ts';

type LimitName = 'max_tokens' | 'max_completion_tokens';

/** How a Chat Completions service departs from the common form. */
export interface Habits {
  /** The name of the output cap that is tried first. Defaults to `max_tokens`, which no server ignores. */
  limitName?: LimitName;
  /** Smaller output caps are raised to this. */
  leastMaxTokens?: number;
  /** Added to a request that forces a tool call. */
  whenForcingTools?: JsonObject;
  ignoresTemperatureWhenReasoning?: true;
  /** The header that takes the key, where that is not `Authorization`. */
  keyHeader?: string;
  /** The fields that ask for a level of reasoning, best first. Defaults to `efforts`. */
  reasoningForms?: (level: ReasoningLevel) => JsonObject[];
  /**
   * How a model is told what to cache: fields for the last shared block of text, and for the request. Unless
   * `always`, it is told only if it charges for writing to its cache.
   */
  caching?: (modelId: string) => { mark: JsonObject; request?: JsonObject; always?: true } | undefined;
}

/** A model that cannot stop reasoning is asked for as little as it takes. */
export function efforts(
  level: ReasoningLevel,
  form = (effort: string): JsonObject => ({ reasoning_effort: effort }),
): JsonObject[] {
  return (level === 'none' ? [level, 'minimal', 'low'] : [level]).map(form);
}

const OPENAI_HABITS: Habits = {
  limitName: 'max_completion_tokens',
  caching: () => ({
    mark: { prompt_cache_breakpoint: { mode: 'explicit' } },
    request: { prompt_cache_options: { mode: 'explicit' } },
  }),
};

/** vLLM and llama.cpp turn thinking off through the chat template. A gateway to OpenAI refuses that field. */
const COMPATIBLE_HABITS: Habits = {
  caching: OPENAI_HABITS.caching,
  reasoningForms: (level) => [
    ...(level === 'none'
      ? [{ reasoning_effort: level, chat_template_kwargs: { enable_thinking: false } }]
      : []),
    ...efforts(level),
  ],
};

export interface Service {
  wire: 'chat-completions' | 'anthropic' | 'gemini' | 'bedrock';
  /** The service's own address, or how to make it of the first of some variables that is set. */
  defaultUrl: string | { variables: string[]; of: (value: string) => string };
  urlVariable: string;
  /** Makes a base URL of the variable's value, where that is not one already. */
  baseUrlOf?: (value: string) => string;
  keyVariable: string;
  /** Read when `keyVariable` is not set. */
  otherKeyVariable?: string;
  /** Holds a bearer token, which stands in when there is no key. */
  tokenVariable?: string;
  /** Whether the default address works without a key. Any other address may. */
  keyless?: true;
  /** Its id in the price list. */
  priceList?: string;
  hasFlex?: true;
  hasBatches?: true;
  habits?: Habits;
  /** Replaces `habits` at another address, where some other server speaks the same format. */
  habitsElsewhere?: Habits;
}

function withVersion(url: string): string {
  return url.endsWith('/v1') ? url : `${url}/v1`;
}

/** Ollama's variable may lack the scheme, and then the host or the port as well. */
function ollamaUrl(value: string): string {
  if (value.includes('://')) return withVersion(value);
  const [written = '', ...path] = value.split('/');
  const host = isIPv6(written) ? `[${written}]` : written.replace(/^:/, '127.0.0.1:');
  const origin = `http://${host}${/:\d+$/.test(host) ? '' : ':11434'}`;
  return withVersion([origin, ...path].join('/'));
}

export const SERVICES: ReadonlyMap<string, Service> = new Map<string, Service>([
  [
    'openai',
    {
      wire: 'chat-completions',
      defaultUrl: 'https://api.openai.com/v1',
      urlVariable: 'OPENAI_BASE_URL',
      keyVariable: 'OPENAI_API_KEY',
      priceList: 'openai',
      hasFlex: true,
      hasBatches: true,
      habits: OPENAI_HABITS,
      habitsElsewhere: COMPATIBLE_HABITS,
    },
  ],
  [
    'anthropic',
    {
      wire: 'anthropic',
      defaultUrl: 'https://api.anthropic.com/v1',
      urlVariable: 'ANTHROPIC_BASE_URL',
      baseUrlOf: withVersion,
      keyVariable: 'ANTHROPIC_API_KEY',
      tokenVariable: 'ANTHROPIC_AUTH_TOKEN',
      priceList: 'anthropic',
      hasBatches: true,
    },
  ],
  [
    'deepseek',
    {
      wire: 'chat-completions',
      defaultUrl: 'https://api.deepseek.com',
      urlVariable: 'DEEPSEEK_BASE_URL',
      keyVariable: 'DEEPSEEK_API_KEY',
      priceList: 'deepseek',
      habits: {
        whenForcingTools: { thinking: { type: 'disabled' } },
        ignoresTemperatureWhenReasoning: true,
        reasoningForms: (level) => (level === 'none' ? [{ thinking: { type: 'disabled' } }] : efforts(level)),
      },
    },
  ],
  [
    'openrouter',
    {
      wire: 'chat-completions',
      defaultUrl: 'https://openrouter.ai/api/v1',
      urlVariable: 'OPENROUTER_BASE_URL',
      keyVariable: 'OPENROUTER_API_KEY',
      priceList: 'openrouter',
      habits: {
        leastMaxTokens: 16,
        reasoningForms: (level) => efforts(level, (effort) => ({ reasoning: { effort } })),
        caching: (modelId) =>
          modelId.startsWith('anthropic/')
            ? { mark: { cache_control: { type: 'ephemeral' } }, always: true }
            : undefined,
      },
    },
  ],
  [
    'ollama',
    {
      wire: 'chat-completions',
      defaultUrl: 'http://127.0.0.1:11434/v1',
      urlVariable: 'OLLAMA_HOST',
      baseUrlOf: ollamaUrl,
      keyVariable: 'OLLAMA_API_KEY',
      keyless: true,
    },
  ],
  [
    'gemini',
    {
      wire: 'gemini',
      defaultUrl: 'https://generativelanguage.googleapis.com/v1beta',
      urlVariable: 'GEMINI_BASE_URL',
      baseUrlOf: (url) => (/\/v1\w*$/.test(url) ? url : `${url}/v1beta`),
      keyVariable: 'GEMINI_API_KEY',
      otherKeyVariable: 'GOOGLE_GENERATIVE_AI_API_KEY',
      priceList: 'google',
    },
  ],
  [
    'azure',
    {
      wire: 'chat-completions',
      defaultUrl: {
        variables: ['AZURE_RESOURCE_NAME'],
        of: (name) => `https://${name}.openai.azure.com/openai/v1`,
      },
      urlVariable: 'AZURE_BASE_URL',
      baseUrlOf: (url) => url.replace(/^(\w+:\/\/[^/]+)$/, '$1/openai').replace(/\/openai$/, '$&/v1'),
      keyVariable: 'AZURE_API_KEY',
      otherKeyVariable: 'AZURE_OPENAI_API_KEY',
      priceList: 'azure',
      habits: { ...OPENAI_HABITS, keyHeader: 'api-key' },
    },
  ],
  [
    'bedrock',
    {
      wire: 'bedrock',
      defaultUrl: {
        variables: ['AWS_REGION', 'AWS_DEFAULT_REGION'],
        of: (region) => `https://bedrock-runtime.${region}.amazonaws.com`,
      },
      urlVariable: 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME',
      keyVariable: 'AWS_BEARER_TOKEN_BEDROCK',
      // It may have access keys instead.
      keyless: true,
      priceList: 'aws',
    },
  ],
]);
