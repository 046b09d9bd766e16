import { asText } from '../core/json.ts';
import type { Domain } from '../domain/types.ts';
import type { Result } from '../engine/types.ts';
import { outputOf } from '../operations/run.ts';
import { ApiError, jsonResponse } from './api-error.ts';
import type { ChatRequest } from './request.ts';
import type { Exchange } from './served.ts';

export const unixTime = () => Math.floor(Date.now() / 1000);

/** Only an answer is content, so that a client which knows nothing of outcomes cannot take anything else for one. */
function messageFor(domain: Domain, result: Result) {
  const { outcome, reason = 'The protocol gave no answer.' } = result;
  if (outcome === 'provider_error' || outcome === 'verifier_error') throw new ApiError(outcome, reason);
  return outcome === 'answered'
    ? { role: 'assistant', content: asText(outputOf(domain, result)), refusal: null }
    : { role: 'assistant', content: null, refusal: reason };
}

function usageOf({ cost, outputTokens }: Result) {
  return {
    prompt_tokens: cost.tokens - outputTokens,
    completion_tokens: outputTokens,
    total_tokens: cost.tokens,
  };
}

function eventStream(chunks: readonly object[]): Response {
  const events = [...chunks.map((chunk) => JSON.stringify(chunk)), '[DONE]'];
  return new Response(events.map((data) => `data: ${data}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' },
  });
}

/**
 * Throws `ApiError` for a fault. No token is final until a protocol ends, so a stream begins only then, and a
 * fault keeps its HTTP status.
 */
export function completionOf(request: ChatRequest, domain: Domain, { id, result }: Exchange): Response {
  const message = messageFor(domain, result);
  const head = { id, created: unixTime(), model: request.model };
  const ending = {
    index: 0,
    logprobs: null,
    finish_reason: result.outcome === 'truncated' ? 'length' : 'stop',
  };
  const usage = usageOf(result);
  const espalier = { outcome: result.outcome, cost: result.cost };
  if (!request.stream) {
    return jsonResponse({
      ...head,
      object: 'chat.completion',
      choices: [{ ...ending, message }],
      usage,
      espalier,
    });
  }
  const chunk = { ...head, object: 'chat.completion.chunk', ...(request.includeUsage && { usage: null }) };
  return eventStream([
    { ...chunk, choices: [{ ...ending, delta: message, finish_reason: null }] },
    { ...chunk, choices: [{ ...ending, delta: {} }], espalier },
    ...(request.includeUsage ? [{ ...chunk, choices: [], usage }] : []),
  ]);
}
