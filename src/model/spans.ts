import { capturesText, inSpan, isTracing } from '../core/spans.ts';
import type { Model, ModelRequest, NamedModel, Reply } from './types.ts';

/** Where OpenTelemetry's name for a provider is not ours. */
const PROVIDERS = new Map([
  ['azure', 'azure.ai.openai'],
  ['bedrock', 'aws.bedrock'],
  ['gemini', 'gcp.gemini'],
]);

const partsOf = (content: string) => [{ type: 'text', content }];

function textOf({ messages }: ModelRequest, { text, finish }: Reply) {
  const input = messages.map(({ role, content }) => ({ role, parts: partsOf(content) }));
  const output = [{ role: 'assistant', parts: partsOf(text), finish_reason: finish }];
  return { 'gen_ai.input.messages': JSON.stringify(input), 'gen_ai.output.messages': JSON.stringify(output) };
}

const attributesOf = ({ servedBy, finish, usage }: Reply) => ({
  'gen_ai.response.model': servedBy,
  'gen_ai.response.finish_reasons': [finish],
  'gen_ai.usage.input_tokens': usage?.inputTokens,
  'gen_ai.usage.output_tokens': usage?.outputTokens,
  'gen_ai.usage.cache_read.input_tokens': usage?.cachedTokens,
  'gen_ai.usage.cache_write.input_tokens': usage?.cacheWriteTokens,
  'gen_ai.usage.reasoning.output_tokens': usage?.reasoningTokens,
});

/** Gives each call a span, retries included, by OpenTelemetry's conventions for generative AI. */
export function withSpan(call: Model, { name, embeds }: NamedModel): Model {
  const [, provider = 'custom', model = name] = /^([^:]+):(.+)$/.exec(name) ?? [];
  const operation = embeds ? 'embeddings' : 'chat';
  return (request, context) => {
    if (!isTracing()) return call(request, context);
    const asked = {
      'gen_ai.operation.name': operation,
      'gen_ai.provider.name': PROVIDERS.get(provider) ?? provider,
      'gen_ai.request.model': model,
      'gen_ai.request.max_tokens': embeds ? undefined : request.maxTokens,
      'gen_ai.request.temperature': request.temperature,
    };
    return inSpan(`${operation} ${model}`, 'CLIENT', asked, async (describe) => {
      const reply = await call(request, context);
      describe({ ...attributesOf(reply), ...(capturesText() && !embeds && textOf(request, reply)) });
      return reply;
    });
  };
}
