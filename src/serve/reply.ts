import type { Cost } from '../core/cost.ts';
import { asText } from '../core/json.ts';
import type { Domain } from '../domain/types.ts';
import type { Outcome } from '../engine/types.ts';
import { outputOf } from '../operations/run.ts';
import { ApiError } from './api-error.ts';
import type { Exchange } from './served.ts';

export const unixTime = () => Math.floor(Date.now() / 1000);

/** What a client is told, whichever API it uses. */
export interface Reply {
  id: string;
  /** The answer, or else why there is none. Only an answer may be sent as content, where a client looks for one. */
  text: string;
  inputTokens: number;
  outputTokens: number;
  espalier: { outcome: Outcome; cost: Cost; fallback?: string; warnings?: string[] };
}

/** Throws `ApiError` for a fault, which so keeps its HTTP status in a stream too. */
export function replyOf(domain: Domain, { id, result }: Exchange, warnings: string[]): Reply {
  const { outcome, cost, outputTokens, fallback, reason = 'The protocol gave no answer.' } = result;
  if (outcome === 'provider_error' || outcome === 'verifier_error') throw new ApiError(outcome, reason);
  return {
    id,
    text: outcome === 'answered' ? asText(outputOf(domain, result)) : reason,
    inputTokens: cost.tokens - outputTokens,
    outputTokens,
    espalier: { outcome, cost, fallback, warnings: warnings.length > 0 ? warnings : undefined },
  };
}

/** Server-sent events, each given as its lines. */
export function eventStream(events: readonly string[]): Response {
  return new Response(events.map((event) => `${event}\n\n`).join(''), {
    headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' },
  });
}
