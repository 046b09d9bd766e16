import { InputError } from '../../core/errors.ts';
import { own, parseJson } from '../../core/json.ts';
import type { Connection } from '../connection.ts';
import { type ServiceRequest, serviceRequests } from '../service-requests.ts';

/** An upload or a download may be 200 MB. */
const TIMEOUT_MS = 900_000;
const NO_SUCH_ROUTE = [404, 405, 501];
/** How far a service's clock may be behind this machine's. */
const CLOCK_SKEW_MS = 86_400_000;

/** The requests of which both batch APIs are made. */
export function batchRequests(connection: Connection, access: Record<string, string>, signal: AbortSignal) {
  const { baseUrl, endpoint } = connection;
  const { once, retrying } = serviceRequests(connection, access, TIMEOUT_MS);

  async function ask(
    send: typeof once,
    path: string,
    init: Omit<ServiceRequest, 'url'> = {},
  ): Promise<Buffer> {
    const expects = (status: number) => NO_SUCH_ROUTE.includes(status);
    const { status, body } = await send({ ...init, url: baseUrl + path, expects }, { signal });
    if (!expects(status)) return body;
    throw new InputError(
      endpoint.name,
      `the service answered ${status} to ${path}, which is part of its batch API`,
      `Check ${endpoint.urlPlace}, or run it without batches.`,
    );
  }
  const json = (body: Buffer) => parseJson(String(body));

  return {
    /** For a request that may safely be made twice. */
    async upload(path: string, form: FormData): Promise<unknown> {
      const encoded = new Response(form);
      const headers = { 'content-type': encoded.headers.get('content-type') ?? '' };
      return json(await ask(retrying, path, { method: 'POST', headers, body: await encoded.arrayBuffer() }));
    },
    create: async (path: string, body: string) =>
      json(await ask(once, path, { method: 'POST', headers: { 'content-type': 'application/json' }, body })),
    /** Nothing, if the service does not know it. */
    async lookUp(path: string): Promise<unknown> {
      const { status, body } = await retrying(
        { url: baseUrl + path, expects: (each) => each === 404 },
        { signal },
      );
      return status === 404 ? undefined : json(body);
    },
    /** A line at a time, since the whole may be longer than any string. */
    async jsonLines(path: string): Promise<unknown[]> {
      const body = await ask(retrying, path);
      const lines: unknown[] = [];
      for (let start = 0; start < body.length; ) {
        const end = body.indexOf('\n', start) + 1 || body.length;
        lines.push(json(body.subarray(start, end)));
        start = end;
      }
      return lines;
    },
    /** The batches made since about a time. Both services list the newest first. */
    async listSince(
      path: string,
      after: string,
      since: number,
      timeOf: (batch: unknown) => number,
    ): Promise<unknown[]> {
      const batches: unknown[] = [];
      for (let cursor = ''; ; ) {
        const page = json(await ask(retrying, `${path}?limit=100${cursor}`));
        const data = own(page, 'data');
        const recent = (Array.isArray(data) ? data : []).filter(
          (each) => !(timeOf(each) < since - CLOCK_SKEW_MS),
        );
        batches.push(...recent);
        if (own(page, 'has_more') !== true || recent.length === 0) return batches;
        cursor = `&${after}=${encodeURIComponent(idOf(recent.at(-1)))}`;
      }
    },
  };
}

export const idOf = (object: unknown): string => String(own(object, 'id') ?? '');
