import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { excerpt } from '../core/format.ts';
import type { AccessCheck } from './access.ts';
import { ApiError, apiErrorOf, jsonResponse } from './api-error.ts';
import type { Catalog, Served } from './catalog.ts';
import { completionOf, unixTime } from './completion.ts';
import { failureLog } from './failure-log.ts';
import { parseChatRequest, readBody } from './request.ts';
import { taskOfMessages } from './row.ts';
import type { Traffic } from './traffic.ts';

interface AppOptions {
  catalog: Catalog;
  checkAccess: AccessCheck;
  traffic: Traffic;
  maxBodyBytes: number;
  onWarning: ((warning: string) => void) | undefined;
}

function servedAs(catalog: Catalog, name: string): Served {
  const served = catalog.get(name);
  if (served) return served;
  const message = `There is no model \`${excerpt(name)}\`. This server has ${[...catalog.keys()].join(', ')}.`;
  throw new ApiError('model_not_found', message, { param: 'model' });
}

export function createApp({ catalog, checkAccess, traffic, maxBodyBytes, onWarning }: AppOptions) {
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
      const routes = 'POST /v1/chat/completions, GET /v1/models and GET /health';
      return new ApiError('unknown_url', `This server answers only ${routes}.`).toResponse();
    })
    .onError((cause) => {
      const error = apiErrorOf(cause);
      log(error);
      return error.toResponse();
    });
}
