import { estimateTokens } from '../core/cost.ts';
import type { ModelRequest, Reply, Usage } from './types.ts';
import { capOnTheWire } from './wrapped-schema.ts';

/** Room for the markers that a chat template puts around a message, and around the whole prompt. */
const MESSAGE_OVERHEAD = 8;
const PROMPT_OVERHEAD = 32;
/** Room for the instructions that services add when a request has tools or a schema. */
const STRUCTURE_OVERHEAD = 600;

function measureInput(request: ModelRequest, measure: (text: string) => number): number {
  let total = 0;
  for (const message of request.messages) {
    total += measure(message.content);
    if (message.reasoning) total += measure(message.reasoning);
    if (message.toolCalls) total += measure(JSON.stringify(message.toolCalls));
  }
  if (request.tools) total += measure(JSON.stringify(request.tools));
  if (request.schema) total += measure(JSON.stringify(request.schema));
  return total;
}

export function estimateInputTokens(request: ModelRequest): number {
  return measureInput(request, estimateTokens);
}

export function estimateUsage(
  request: ModelRequest,
  reply: Pick<Reply, 'text' | 'reasoning' | 'toolCalls'>,
): Usage {
  const output =
    reply.text + (reply.reasoning ?? '') + (reply.toolCalls ? JSON.stringify(reply.toolCalls) : '');
  return {
    inputTokens: estimateInputTokens(request),
    outputTokens: Math.min(request.maxTokens, estimateTokens(output)),
  };
}

/** Whether a model thought before it answered, apart from its text or in it. */
export function hasReasoned({ reasoning, usage, text }: Reply): boolean {
  return Boolean(reasoning?.trim() || usage?.reasoningTokens) || /^\s*<think(ing)?>\s*[^<\s]/i.test(text);
}

/** The most that a request can use: no token is shorter than a byte, and the output has its cap. */
export function worstUsage(request: ModelRequest): Usage {
  const structure = request.tools || request.schema ? STRUCTURE_OVERHEAD : 0;
  const overhead = PROMPT_OVERHEAD + MESSAGE_OVERHEAD * request.messages.length + structure;
  return {
    inputTokens: measureInput(request, (text) => Buffer.byteLength(text)) + overhead,
    outputTokens: capOnTheWire(request),
  };
}

/** A reply of known length as a service would give it: one that is longer than the cap is cut off. */
export function replyWithinCap(request: ModelRequest, text: string, usage: Usage): Reply & { usage: Usage } {
  if (usage.outputTokens <= request.maxTokens) return { text, finish: 'stop', usage };
  return { text: '', finish: 'length', usage: { ...usage, outputTokens: request.maxTokens } };
}
