import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Cost } from '../core/cost.ts';
import { codeOf, InputError, messageOf } from '../core/errors.ts';
import { requireCount } from '../session/options.ts';
import { Session, type SessionOptions } from '../session/session.ts';
import { accessCheckFor } from './access.ts';
import { createApp } from './app.ts';
import { type Catalog, type CatalogOptions, closeCatalog, loadCatalog } from './catalog.ts';
import { Metrics } from './metrics.ts';
import { Traffic } from './traffic.ts';

const DEFAULT_MAX_REQUESTS = 1024;
const DEFAULT_MAX_BODY_BYTES = 2 ** 20;
const HTTP_TIMEOUTS = {
  /** For receiving a request, so that a stalled upload gives its place back. */
  requestTimeout: 30_000,
  connectionsCheckingInterval: 5000,
  /** Longer than the minute for which load balancers reuse an idle connection. */
  keepAliveTimeout: 75_000,
};

interface ServeOptions extends Omit<SessionOptions, 'signal'>, CatalogOptions {
  host: string;
  /** 0 takes any free port. */
  port: number;
  /** The bearer key that clients must send. Without one, `host` must be loopback. */
  apiKey?: string;
  maxRequests?: number;
  maxBodyBytes?: number;
}

interface RunningServer {
  /** The base URL for clients, ending in `/v1`. */
  url: string;
  models: string[];
  /** Resolves when the audits and the training that have begun have ended. */
  settled(): Promise<unknown>;
  /** Stops listening, lets the requests in flight finish, and resolves with all that was spent. */
  close(): Promise<Cost>;
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const [place, problem, remedy] =
      codeOf(cause) === 'EADDRINUSE'
        ? [`--port ${port}`, 'it is in use', 'Choose another, or give 0 for any free one.']
        : [`--host ${host} --port ${port}`, messageOf(cause), 'Choose an address that you may listen on.'];
    throw new InputError(place, problem, remedy, { cause });
  }
  const bound = server.address() as AddressInfo;
  return `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}/v1`;
}

/** Serves protocols as models of an OpenAI-compatible API. */
export async function startServer(options: ServeOptions): Promise<RunningServer> {
  const { host, port, onWarning } = options;
  const checkAccess = accessCheckFor(host, options.apiKey);
  const maxRequests = requireCount('--max-requests', options.maxRequests ?? DEFAULT_MAX_REQUESTS);
  const maxBodyBytes = requireCount('--max-body-bytes', options.maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES);
  // Loading may take over the stored state from the very server that has the port, so the port is tried first.
  const trial = createServer();
  await listen(trial, host, port);
  trial.close().closeAllConnections();
  // The session gets no signal, because a drain must leave the calls in flight running.
  const session = new Session({
    ...options,
    concurrency: options.concurrency ?? maxRequests,
    signal: undefined,
  });
  let catalog: Catalog = new Map();
  try {
    const metrics = new Metrics();
    catalog = await loadCatalog(session, options, metrics.observe);
    const traffic = new Traffic(maxRequests);
    const app = createApp({ catalog, checkAccess, traffic, metrics, session, maxBodyBytes, onWarning });
    const server = createServer(HTTP_TIMEOUTS, getRequestListener(app.fetch));
    return {
      url: await listen(server, host, port),
      models: [...catalog.keys()],
      settled: () => Promise.all([...catalog.values()].map(({ watch }) => watch?.settled())),
      async close() {
        server.close();
        await traffic.drain();
        server.closeAllConnections();
        await closeCatalog(catalog);
        await session.close();
        return session.spent;
      },
    };
  } catch (error) {
    await closeCatalog(catalog);
    await session.close();
    throw error;
  }
}
