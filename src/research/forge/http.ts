import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';
import { writeFileAtomic } from '../../core/files.ts';
import { own, parseJson, sha256 } from '../../core/json.ts';
import { fetchOutside } from '../../model/http.ts';
import { ForgeError } from '../errors.ts';
import { redacted } from './address.ts';

interface HttpOptions {
  apiUrl: string;
  token: string;
  /** Where replies are kept for conditional requests. */
  cacheFolder: string;
  signal: AbortSignal;
  beforeRequest(): Promise<void>;
  sleep(ms: number): Promise<void>;
  warn(text: string): void;
  trace(text: string): void;
}

interface Reply {
  /** 0 when no reply came. */
  status: number;
  headers: Record<string, string | undefined>;
  data: unknown;
}

type Method = 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';

const TIMEOUT_MS = 60_000;
const OUTAGE_WAITS = [5, 10, 20];
const LIMIT_WAITS = [90, 180, 300];
const cachedReply = z.object({ etag: z.string(), data: z.unknown() });

const jittered = (seconds = 0) => seconds * 1000 * (0.5 + Math.random());
const explanation = (reply: Reply) => String(own(reply.data, 'message') ?? '').slice(0, 300);

/** How long to wait before asking again, or `undefined` if that cannot help or might post twice. */
function retryDelay(method: Method, reply: Reply, retries: number): number | undefined {
  const { status, headers } = reply;
  if (retries >= LIMIT_WAITS.length) return undefined;
  if (status === 403 || status === 429) {
    const retryAfter = Number(headers['retry-after']);
    if (retryAfter >= 0) return retryAfter * 1000;
    const reset = Number(headers['x-ratelimit-reset']);
    if (String(headers['x-ratelimit-remaining']) === '0' && reset > 0) {
      const serverNow = Date.parse(String(headers.date)) || Date.now();
      return Math.max(0, reset * 1000 - serverNow) + 1000;
    }
    if (status === 429 || /secondary rate limit|abuse/i.test(explanation(reply))) {
      return Math.max(60_000, jittered(LIMIT_WAITS[retries]));
    }
  }
  return method === 'GET' && [502, 503, 504].includes(status) ? jittered(OUTAGE_WAITS[retries]) : undefined;
}

function remedyFor(method: Method, status: number): string {
  if (status === 401) return 'Check the token.';
  if (status === 403 || status === 404) return 'Check the repository and what the token may do there.';
  if (status === 410) return 'Turn issues on: run `polyresearch bootstrap`.';
  if (status !== 0 && status < 500) return '';
  return method === 'GET'
    ? 'Check the address of the forge, and try again.'
    : 'It may have taken effect. Run the same command again; nothing is posted twice.';
}

/** JSON over REST, with spacing, conditional reads, paging and both kinds of rate limit. */
export class Http {
  readonly #options: HttpOptions;
  #whyNoWrites: string | undefined;

  constructor(options: HttpOptions) {
    this.#options = options;
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.#parse(path, schema, (await this.#read(path)).data);
  }

  /** Every page of a listing. Pages are asked for by number, so a `Link` header cannot send the token elsewhere. */
  async list<T>(path: string, item: z.ZodType<T>, pageSize: number): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; ; page++) {
      const { status, headers, data } = await this.#read(`${path}&page=${page}`);
      const batch = this.#parse(path, z.array(item), data ?? []);
      items.push(...batch);
      // An unchanged full page says nothing of whether another has been added behind it.
      const more =
        /rel="next"/.test(String(headers.link)) ||
        items.length < Number(headers['x-total-count']) ||
        (status === 304 && batch.length >= pageSize);
      if (!more || batch.length === 0) return items;
    }
  }

  async write(method: Exclude<Method, 'GET'>, path: string, body?: object): Promise<void> {
    await this.#send(method, path, body);
  }

  async create<T>(path: string, body: object, schema: z.ZodType<T>): Promise<T> {
    return this.#parse(path, schema, (await this.#send('POST', path, body)).data);
  }

  /** A GraphQL query. GitHub Enterprise Server has these beside its REST API, and not under it. */
  query<T>(query: string, schema: z.ZodType<T>): Promise<T> {
    return this.create(
      this.#options.apiUrl.endsWith('/api/v3') ? '/../graphql' : '/graphql',
      { query },
      schema,
    );
  }

  /** Makes every later write fail with this message. */
  refuseWrites(message: string): void {
    this.#whyNoWrites = message;
  }

  #parse<T>(path: string, schema: z.ZodType<T>, data: unknown): T {
    const parsed = schema.safeParse(data);
    if (parsed.success) return parsed.data;
    const [problem] = parsed.error.issues;
    const detail = `${problem?.path.join('.') || 'body'}: ${problem?.message}`;
    throw new ForgeError(
      `${this.#options.apiUrl}${path}: unexpected reply (${detail}). Check the forge's address.`,
    );
  }

  async #read(path: string): Promise<Reply> {
    const file = join(this.#options.cacheFolder, `${sha256(this.#options.apiUrl + path)}.json`);
    const cached = await readFile(file, 'utf8')
      .then((text) => cachedReply.parse(JSON.parse(text)))
      .catch(() => undefined);
    const reply = await this.#send('GET', path, undefined, cached?.etag);
    if (reply.status === 304) return { ...reply, data: cached?.data };
    try {
      const { etag } = reply.headers;
      if (etag) writeFileAtomic(file, JSON.stringify({ etag, data: reply.data }));
    } catch (error) {
      this.#options.trace(`not cached: ${messageOf(error)}`);
    }
    return reply;
  }

  async #send(method: Method, path: string, body?: object, etag?: string): Promise<Reply> {
    const { apiUrl, beforeRequest, sleep, warn, trace } = this.#options;
    if (method !== 'GET' && this.#whyNoWrites) throw new ForgeError(this.#whyNoWrites);
    for (let retries = 0; ; retries++) {
      await beforeRequest();
      const reply = await this.#exchange(method, path, body, etag);
      trace(`${method} ${path} ${reply.status}`);
      if ((reply.status >= 200 && reply.status < 300) || reply.status === 304) return reply;
      const delay = retryDelay(method, reply, retries);
      const problem =
        `${method} ${apiUrl}${path}: ${reply.status || 'no reply:'} ${explanation(reply)}`.trim();
      if (delay === undefined) {
        const message = `${problem.replace(/\.$/, '')}. ${remedyFor(method, reply.status)}`;
        throw new ForgeError(message.trim(), reply.status || undefined);
      }
      warn(`${problem}; trying again in ${Math.ceil(delay / 1000)} s.`);
      await sleep(delay);
    }
  }

  async #exchange(method: Method, path: string, body?: object, etag?: string): Promise<Reply> {
    const { apiUrl, token, signal } = this.#options;
    try {
      const response = await fetchOutside(apiUrl + path, {
        method,
        headers: {
          accept: 'application/vnd.github.v3+json',
          authorization: `token ${token}`,
          'user-agent': 'espalier',
          ...(etag && { 'if-none-match': etag }),
          ...(body && { 'content-type': 'application/json; charset=utf-8' }),
        },
        body: body && redacted(JSON.stringify(body), token),
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      });
      const headers = Object.fromEntries(response.headers);
      const text = await response.text();
      return { status: response.status, headers, data: parseJson(text, text) };
    } catch (error) {
      signal.throwIfAborted();
      return { status: 0, headers: {}, data: { message: messageOf(own(error, 'cause') ?? error) } };
    }
  }
}
