import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Content,
  LanguageModelV3FinishReason,
  LanguageModelV3GenerateResult,
  LanguageModelV3Message,
  LanguageModelV3Usage,
  SharedV3Warning,
} from '@ai-sdk/provider';
import { own, parseJson } from '../core/json.ts';
import { isAmount } from './prices.ts';
import type { Message, ModelRequest, Reply, Usage } from './types.ts';
import { schemaOnTheWire } from './wrapped-schema.ts';

type AssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

/**
 * Replies that called tools, by the id of their first call. Services sign reasoning and tool calls and want
 * them back unchanged, and a `Message` has no place for signatures.
 */
export type SignedTurns = ReadonlyMap<string, LanguageModelV3Content[]>;

function assistantParts(message: Message, signedTurns: SignedTurns): AssistantPart[] {
  const calls = message.toolCalls ?? [];
  const original = (calls[0] && signedTurns.get(calls[0].id)) ?? [];
  const parts: AssistantPart[] = original
    .filter((part) => part.type === 'reasoning')
    .map(({ text, providerMetadata }) => ({ type: 'reasoning', text, providerOptions: providerMetadata }));
  if (parts.length === 0 && message.reasoning) parts.push({ type: 'reasoning', text: message.reasoning });
  if (message.content) parts.push({ type: 'text', text: message.content });
  for (const call of calls) {
    const signed = original.find((part) => part.type === 'tool-call' && part.toolCallId === call.id);
    parts.push({
      type: 'tool-call',
      toolCallId: call.id,
      toolName: call.name,
      // The model's own broken JSON goes back to it inside an object, which is all that services accept.
      input: parseJson(call.arguments, { invalidJson: call.arguments }),
      providerOptions: signed?.providerMetadata,
    });
  }
  return parts;
}

function toPrompt(messages: Message[], signedTurns: SignedTurns): LanguageModelV3Message[] {
  const toolNames = new Map<string, string>();
  return messages.map((message): LanguageModelV3Message => {
    const { role, content, toolCallId = '' } = message;
    if (role === 'system') return { role, content };
    if (role === 'user') return { role, content: [{ type: 'text', text: content }] };
    if (role === 'assistant') {
      for (const call of message.toolCalls ?? []) toolNames.set(call.id, call.name);
      return { role, content: assistantParts(message, signedTurns) };
    }
    const toolName = toolNames.get(toolCallId) ?? '';
    return {
      role,
      content: [{ type: 'tool-result', toolCallId, toolName, output: { type: 'text', value: content } }],
    };
  });
}

export function toCallOptions(request: ModelRequest, signedTurns: SignedTurns): LanguageModelV3CallOptions {
  const { schema, tools, toolChoice } = request;
  return {
    prompt: toPrompt(request.messages, signedTurns),
    maxOutputTokens: request.maxTokens,
    temperature: request.temperature,
    responseFormat: schema && { type: 'json', schema: schemaOnTheWire(schema) },
    tools: tools?.map(({ name, description, parameters }) => ({
      type: 'function',
      name,
      description,
      inputSchema: parameters,
    })),
    toolChoice: toolChoice && { type: toolChoice },
  };
}

/** Usage from counts that nobody has checked: `null` unless both totals are real. Gateways fill gaps with zeros. */
export function usageFrom(counts: Partial<Record<keyof Usage, unknown>>): Usage | null {
  const { inputTokens, outputTokens } = counts;
  if (!isAmount(inputTokens) || !isAmount(outputTokens) || inputTokens + outputTokens === 0) return null;
  const usage: Usage = { inputTokens, outputTokens };
  for (const key of ['cachedTokens', 'cacheWriteTokens', 'reasoningTokens'] as const) {
    const count = counts[key];
    if (isAmount(count) && count > 0) usage[key] = count;
  }
  return usage;
}

function toUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage | null {
  return usageFrom({
    inputTokens: inputTokens.total,
    outputTokens: outputTokens.total,
    cachedTokens: inputTokens.cacheRead,
    cacheWriteTokens: inputTokens.cacheWrite,
    reasoningTokens: outputTokens.reasoning,
  });
}

/** What ended a generation early, if it would do so again. Such an ending is an outcome, and no fault. */
export function cutShortBy({ unified, raw }: LanguageModelV3FinishReason): Reply['finish'] | undefined {
  if (unified === 'length' || raw === 'model_context_window_exceeded') return 'length';
  // Gemini withholds a reply in a language that it does not support.
  return unified === 'content-filter' || raw === 'LANGUAGE' ? 'filtered' : undefined;
}

export function toReply({ content, finishReason, usage, response }: LanguageModelV3GenerateResult): Reply {
  const reply: Reply = { text: '', finish: 'stop', usage: toUsage(usage) };
  const servedBy = own(response?.body, 'modelVersion') ?? own(response?.body, 'model');
  if (typeof servedBy === 'string' && servedBy) reply.servedBy = servedBy;
  for (const part of content) {
    if (part.type === 'text') reply.text += part.text;
    if (part.type === 'reasoning' && part.text) reply.reasoning = (reply.reasoning ?? '') + part.text;
    if (part.type === 'tool-call') {
      reply.toolCalls ??= [];
      reply.toolCalls.push({ id: part.toolCallId, name: part.toolName, arguments: part.input });
    }
  }
  reply.finish = cutShortBy(finishReason) ?? (reply.toolCalls ? 'tool_calls' : 'stop');
  return reply;
}

export function warningText(warning: SharedV3Warning): string {
  if ('message' in warning) return warning.message;
  return warning.details ?? `${warning.feature} is not supported`;
}
