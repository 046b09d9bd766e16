import { EspalierError, messageOf, ProviderError, StoppedError } from '../core/errors.ts';
import type { ApiError } from './api-error.ts';

/** In an outage every request fails alike, so one kind of failure is logged no more often than this. */
const INTERVAL_MS = 10_000;

/** What a service or a rule says of a failed request may quote the customer, so only its status is kept. */
function lineOf({ code, cause, message }: ApiError): string | undefined {
  if (cause instanceof Error && !(cause instanceof EspalierError)) return cause.stack;
  if (cause instanceof StoppedError && cause.cause instanceof ProviderError && cause.cause.status) {
    return `${cause.message.split(' (')[0]} (HTTP ${cause.cause.status}).`;
  }
  if (cause !== undefined) return messageOf(cause);
  if (code !== 'provider_error' && code !== 'verifier_error') return undefined;
  const [status] = /^\S+ HTTP \d+/.exec(message) ?? [];
  return `${status ? `${status}. ` : ''}The client was told why.`;
}

/** Tells the operator of the failures that are not a client's doing. */
export function failureLog(onWarning: ((warning: string) => void) | undefined): (error: ApiError) => void {
  const loggedAt = new Map<string, number>();
  return (error) => {
    const line = lineOf(error);
    // A client that is sent to the log must find its failure there, whatever else has the same code.
    const kind = `${error.code} ${error.cause !== undefined}`;
    const now = performance.now();
    if (line === undefined || now - (loggedAt.get(kind) ?? -Infinity) < INTERVAL_MS) return;
    loggedAt.set(kind, now);
    onWarning?.(`A request failed (${error.code}). ${line}`);
  };
}
