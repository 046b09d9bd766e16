import { ProviderError } from '../core/errors.ts';
import type { Connection } from './connection.ts';
import { Unreachable } from './faults.ts';
import { fetchOutside, withQuery } from './http.ts';
import { withRetry, withTimeout } from './retry.ts';
import { complaintIn, errorForComplaint, errorForSilence } from './service-errors.ts';
import type { CallContext } from './types.ts';

export interface ServiceRequest extends Pick<RequestInit, 'method' | 'body'> {
  url: string;
  headers?: Record<string, string>;
  /** Statuses that are an answer, and no failure. */
  expects?: (status: number) => boolean;
}

export interface ServiceReply {
  status: number;
  body: Buffer;
}

/**
 * Makes requests to a service that are no calls to a model, such as for a list of its models. `once` is for one that
 * must not be made twice.
 */
export function serviceRequests(
  { query, endpoint }: Connection,
  access: Record<string, string>,
  timeoutMs: number,
) {
  const send = withQuery(fetchOutside, query);
  const once = withTimeout(
    async (
      { url, expects, headers, ...init }: ServiceRequest,
      context?: CallContext,
    ): Promise<ServiceReply> => {
      let response: Response;
      let body: Buffer;
      try {
        response = await send(url, { ...init, headers: { ...access, ...headers }, signal: context?.signal });
        body = Buffer.from(await response.arrayBuffer());
      } catch (error) {
        const fault = errorForSilence(error, endpoint);
        const wasCut = fault instanceof ProviderError && !(fault instanceof Unreachable);
        throw wasCut ? new ProviderError(fault.message, { retryable: true }) : fault;
      }
      const { ok, status } = response;
      if (ok || expects?.(status)) return { status, body };
      throw errorForComplaint(
        complaintIn(String(body), status, Object.fromEntries(response.headers)),
        endpoint,
      );
    },
    timeoutMs,
  );
  return { once, retrying: withRetry(once, { name: endpoint.name }) };
}

export const bearerOf = ({ endpoint: { apiKey } }: Connection): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}` } : {};
