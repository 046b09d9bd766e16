import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { codeOf, InputError, messageOf, StoppedError } from '../../core/errors.ts';
import { own } from '../../core/json.ts';

const RECONNECT_MS = 250;

export interface Libraries {
  bull: typeof Bull;
  Redis: typeof Redis;
}

export async function loadLibraries(): Promise<Libraries> {
  try {
    const [bull, ioredis] = await Promise.all([import('bullmq'), import('ioredis')]);
    return { bull, Redis: ioredis.Redis };
  } catch (cause) {
    if (!codeOf(cause)?.endsWith('MODULE_NOT_FOUND')) throw cause;
    const remedy = 'Install them with: npm install bullmq@6 ioredis';
    throw new InputError('--queue', 'it needs two packages that are optional', remedy, { cause });
  }
}

export interface Address {
  /** It may hold a password, so it is never shown. */
  url: string;
  shown: string;
  database: number;
  tls: ConnectionOptions | undefined;
}

function isDecodable(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

/** Node sends the host's name only when asked, and hosted services choose the server by it. */
function tlsOptions({ protocol, hostname }: URL): ConnectionOptions | undefined {
  if (protocol !== 'rediss:') return undefined;
  return isIP(hostname) || hostname.startsWith('[') ? {} : { servername: hostname };
}

export function parseAddress(text: string): Address {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (
    !url?.hostname ||
    !/^rediss?:$/.test(url.protocol) ||
    !/^(\/\d*)?$/.test(url.pathname + url.search + url.hash) ||
    !isDecodable(url.username + url.password)
  ) {
    throw new InputError(
      '--queue',
      'this is no Redis address',
      'Write it as redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], with the password percent-encoded; rediss:// is TLS.',
    );
  }
  const shown = `${url.protocol}//${url.host}${url.pathname}`;
  url.password ||= encodeURIComponent(process.env.REDISCLI_AUTH ?? '');
  return { url: url.href, shown, database: Number(url.pathname.slice(1)), tls: tlsOptions(url) };
}

/** The first connection must succeed, so that a wrong address is an error. After that, it reconnects for ever. */
export async function connect({ Redis }: Libraries, { url, shown, tls }: Address): Promise<Redis> {
  const redis = new Redis(url, {
    tls,
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: () => RECONNECT_MS,
    // Closing while Redis is away would otherwise hold the process for two seconds.
    disconnectTimeout: 100,
  });
  let failure: unknown;
  redis.on('error', (error) => {
    failure ??= error;
  });
  await redis.connect().catch((error) => {
    failure ??= error;
  });
  if (failure === undefined) return redis;
  redis.disconnect();
  // The error itself is dropped, because it holds the command that failed, which may be the login.
  const problem = messageOf(failure) || codeOf(failure);
  if (failure instanceof Error && failure.name === 'ReplyError') {
    const remedy = 'Check the user, password and database in the address, or set REDISCLI_AUTH.';
    throw new InputError(`--queue ${shown}`, `Redis refused the connection (${problem})`, remedy);
  }
  if (own(redis.stream, 'authorizationError')) {
    const remedy = 'Use a host name that it lists, and give a private authority in NODE_EXTRA_CA_CERTS.';
    throw new InputError(`--queue ${shown}`, `the certificate of Redis is not trusted (${problem})`, remedy);
  }
  const remedy =
    codeOf(failure) === 'ECONNREFUSED'
      ? 'Start it'
      : `Check the address and whether Redis needs ${tls ? 'redis://' : 'rediss://'}`;
  throw new StoppedError(
    'outage',
    `Redis at ${shown} cannot be reached (${problem}). ${remedy}, and run the same command again.`,
  );
}
