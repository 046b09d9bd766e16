import { getProxyForUrl } from 'proxy-from-env';
import type { Dispatcher } from 'undici';
import { InputError, ProviderError } from '../core/errors.ts';
import { isLoopback } from './address.ts';

export type Fetch = typeof fetch;

/** By the address of their proxy, which is empty for none. */
const dispatchers = new Map<string, Dispatcher>();

/** The proxy that the standard variables name for an address. A server on this machine is always called directly. */
export function proxyFor(url: string): string {
  const proxy = getProxyForUrl(url);
  return proxy && !isLoopback(url) ? proxy : '';
}

/** Several times the longest honest reply, which is a batch of embeddings. */
export const MAX_REPLY_BYTES = 32 * 2 ** 20;

export const replyTooLarge = () =>
  new ProviderError(`the reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MB`, { retryable: false });

/** Stops reading an answer to a POST at the limit. What is fetched with GET is a file, which may be any size. */
function bounded(response: Response, init: RequestInit | undefined): Response {
  const { body, headers } = response;
  const declared = headers.has('content-encoding') ? undefined : headers.get('content-length');
  if (init?.method !== 'POST' || !body || (declared && Number(declared) <= MAX_REPLY_BYTES)) return response;
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) throw replyTooLarge();
      stream.enqueue(chunk);
    },
  });
  return new Response(body.pipeThrough(counter), response);
}

/** A request with no limit on the wait for a reply but its own signal. Node's `fetch` gives up after five minutes. */
export const fetchPatiently: Fetch = async (url, init) => {
  const proxy = proxyFor(String(url));
  if (proxy && !(/^https?:/i.test(proxy) && URL.canParse(proxy))) {
    const problem = 'the proxy is not an http or https address';
    throw new InputError('HTTPS_PROXY, HTTP_PROXY or ALL_PROXY', problem, 'Write it like http://proxy:3128.');
  }
  const undici = await import('undici');
  const limits = { headersTimeout: 0, bodyTimeout: 0 };
  const dispatcher =
    dispatchers.get(proxy) ??
    (proxy ? new undici.ProxyAgent({ ...limits, uri: proxy, proxyTunnel: false }) : new undici.Agent(limits));
  dispatchers.set(proxy, dispatcher);
  // The package and Node each declare the same types.
  return bounded(await (undici.fetch as unknown as Fetch)(url, { ...init, dispatcher } as RequestInit), init);
};

/** `fetch`, through a proxy if one is set. Node 20's own ignores the variables. */
export const fetchOutside: Fetch = async (url, init) =>
  proxyFor(String(url)) ? fetchPatiently(url, init) : bounded(await fetch(url, init), init);

/** Adds a query, such as `api-version=1`, to each request. */
export function withQuery(send: Fetch, query: string | undefined): Fetch {
  return query ? (url, init) => send(`${url}${String(url).includes('?') ? '&' : '?'}${query}`, init) : send;
}
