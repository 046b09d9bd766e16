import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { excerpt } from '../core/format.ts';
import type { Session } from '../session/session.ts';
import type { AccessCheck } from './access.ts';
import { ApiError, apiErrorOf, jsonResponse } from './api-error.ts';
import type { Catalog } from './catalog.ts';
import { completionOf, unixTime } from './completion.ts';
import { failureLog } from './failure-log.ts';
import type { Metrics } from './metrics.ts';
import { parseChatRequest, readBody } from './request.ts';
import { taskOfMessages } from './row.ts';
import type { Served } from './served.ts';
import type { Traffic } from './traffic.ts';

interface AppOptions {
  catalog: Catalog;
  checkAccess: AccessCheck;
  traffic: Traffic;
  metrics: Metrics;
  session: Pick<Session, 'spent'>;
  maxBodyBytes: number;
  onWarning: ((warning: string) => void) | undefined;
}

function servedAs(catalog: Catalog, name: string): Served {
  const served = catalog.get(name);
  if (served) return served;
  const message = `There is no model \`${excerpt(name)}\`. This server has ${[...catalog.keys()].join(', ')}.`;
  throw new ApiError('model_not_found', message, { param: 'model' });
}

export function createApp(options: AppOptions) {
  const { catalog, checkAccess, traffic, metrics, session, maxBodyBytes, onWarning } = options;
  const created = unixTime();
  const describe = (id: string) => ({ id, object: 'model', created, owned_by: 'espalier' });
  const log = failureLog(onWarning);
  const warned = new Set<string>();
  const warnOnce = (warning: string) => {
    if (!warned.has(warning)) onWarning?.(warning);
    warned.add(warning);
  };

  return new Hono<{ Bindings: HttpBindings }>()
    .get('/health', () => {
      traffic.requireOpen();
      return jsonResponse({ status: 'ok' });
    })
    .use(({ env }, next) => {
      checkAccess(env.incoming.headers);
      return next();
    })
    .get('/v1/status', () =>
      jsonResponse(Object.fromEntries([...catalog].map(([name, { status }]) => [name, status]))),
    )
    .get('/metrics', () => metrics.response({ catalog, spent: session.spent, inFlight: traffic.inFlight }))
    .get('/v1/models', () => jsonResponse({ object: 'list', data: [...catalog.keys()].map(describe) }))
    .get('/v1/models/:name{.+}', ({ req }) => {
      servedAs(catalog, req.param('name'));
      return jsonResponse(describe(req.param('name')));
    })
    .post('/v1/chat/completions', ({ env }) =>
      traffic.admit(env.outgoing, async (signal) => {
        const request = parseChatRequest(await readBody(env.incoming, maxBodyBytes));
        const { domain, answer } = servedAs(catalog, request.model);
        const task = taskOfMessages(domain, request.messages, warnOnce);
        return completionOf(request, domain, await answer(task, signal));
      }),
    )
    .notFound(() => {
      const routes = 'POST /v1/chat/completions, and GET /v1/models, /v1/status, /metrics and /health';
      return new ApiError('unknown_url', `This server answers only ${routes}.`).toResponse();
    })
    .onError((cause) => {
      const error = apiErrorOf(cause);
      log(error);
      metrics.countError(error.code);
      return error.toResponse();
    });
}
