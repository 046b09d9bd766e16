import { getProxyForUrl } from 'proxy-from-env';
import type { Dispatcher } from 'undici';
import { InputError } from '../core/errors.ts';
import { isLoopback } from './address.ts';

export type Fetch = typeof fetch;

/** By the address of their proxy, which is empty for none. */
const dispatchers = new Map<string, Dispatcher>();

/** The proxy that the standard variables name for an address. A server on this machine is always called directly. */
export function proxyFor(url: string): string {
  const proxy = getProxyForUrl(url);
  return proxy && !isLoopback(url) ? proxy : '';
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
  return (undici.fetch as unknown as Fetch)(url, { ...init, dispatcher } as RequestInit);
};

/** `fetch`, through a proxy if one is set. Node 20's own ignores the variables. */
export const fetchOutside: Fetch = (url, init) => (proxyFor(String(url)) ? fetchPatiently : fetch)(url, init);

/** Adds a query, such as `api-version=1`, to each request. */
export function withQuery(send: Fetch, query: string | undefined): Fetch {
  return query ? (url, init) => send(`${url}${String(url).includes('?') ? '&' : '?'}${query}`, init) : send;
}
