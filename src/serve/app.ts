import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { excerpt } from '../core/format.ts';
import { inTraceOf, isTracing } from '../core/spans.ts';
import type { Session } from '../session/session.ts';
import type { AccessCheck } from './access.ts';
import type { Api } from './api.ts';
import { ApiError, apiErrorOf, jsonResponse } from './api-error.ts';
import type { Catalog } from './catalog.ts';
import { CHAT_COMPLETIONS } from './completion.ts';
import { failureLog } from './failure-log.ts';
import { takeFeedback } from './feedback.ts';
import { ignoredIn } from './ignored.ts';
import type { Metrics } from './metrics.ts';
import { replyOf, unixTime } from './reply.ts';
import { parseBody, readBody } from './request.ts';
import { RESPONSES } from './responses.ts';
import { taskOfMessages } from './row.ts';
import type { Served } from './served.ts';
import type { Traffic } from './traffic.ts';

interface AppOptions {
  catalog: Catalog;
  checkAccess: AccessCheck;
  traffic: Traffic;
  metrics: Metrics;
  session: Pick<Session, 'spent' | 'warn'>;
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

  const answerIn =
    (api: Api) =>
    ({ env }: { env: HttpBindings }) =>
      traffic.admit(env.outgoing, async (signal) => {
        const body = parseBody(await readBody(env.incoming, maxBodyBytes));
        const request = api.parse(body);
        const { domain, answer } = servedAs(catalog, request.model);
        const task = taskOfMessages(domain, request.messages, api.messagesParam);
        const ignored = ignoredIn(request, domain, task);
        session.warn(...ignored);
        return api.respond(body, replyOf(domain, await answer(task, signal, api.idPrefix), ignored));
      });

  return new Hono<{ Bindings: HttpBindings }>()
    .get('/health', () => {
      traffic.requireOpen();
      return jsonResponse({ status: 'ok' });
    })
    .use(({ env }, next) => {
      checkAccess(env.incoming.headers);
      return next();
    })
    .use(({ env }, next) => (isTracing() ? inTraceOf(env.incoming.headers, next) : next()))
    .get('/v1/status', () =>
      jsonResponse(Object.fromEntries([...catalog].map(([name, { status }]) => [name, status]))),
    )
    .get('/metrics', () => metrics.response({ catalog, spent: session.spent, inFlight: traffic.inFlight }))
    .get('/v1/models', () => jsonResponse({ object: 'list', data: [...catalog.keys()].map(describe) }))
    .get('/v1/models/:name{.+}', ({ req }) => {
      servedAs(catalog, req.param('name'));
      return jsonResponse(describe(req.param('name')));
    })
    .post('/v1/chat/completions', answerIn(CHAT_COMPLETIONS))
    .post('/v1/responses', answerIn(RESPONSES))
    .post('/v1/feedback', ({ env }) =>
      traffic.admit(env.outgoing, async () =>
        jsonResponse(await takeFeedback(catalog, parseBody(await readBody(env.incoming, maxBodyBytes)))),
      ),
    )
    .notFound(() => {
      const routes =
        'POST /v1/chat/completions, /v1/responses and /v1/feedback, and GET /v1/models, /v1/status, /metrics and /health';
      return new ApiError('unknown_url', `This server answers only ${routes}.`).toResponse();
    })
    .onError((cause) => {
      const error = apiErrorOf(cause);
      log(error);
      metrics.countError(error.code);
      return error.toResponse();
    });
}
