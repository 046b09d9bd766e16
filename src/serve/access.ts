import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';
import { InputError } from '../core/errors.ts';
import { ApiError } from './api-error.ts';

/** Throws `ApiError` unless a request with these headers may be served. */
export type AccessCheck = (headers: IncomingHttpHeaders) => void;

function isLoopback(host: string): boolean {
  return (
    ['localhost', '::1', '[::1]'].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith('127.'))
  );
}

/**
 * Any web page can post to loopback, which its `Origin` gives away, or point a name of its own there, which
 * its `Host` gives away.
 */
const requireLocalProgram: AccessCheck = ({ host = '', origin }) => {
  if (origin === undefined && isLoopback(host.replace(/:\d+$/, ''))) return;
  throw new ApiError(
    'not_local',
    'Without a key, this server answers no web page and no name but localhost. Start it with ESPALIER_API_KEY set.',
  );
};

/** Digests have one length, so that comparing them reveals nothing of the key, its length included. */
const digestOf = (key: string) => createHash('sha256').update(key).digest();

function requireKey(key: string): AccessCheck {
  const expected = digestOf(key);
  return ({ authorization = '' }) => {
    const given = /^Bearer +(.+)$/i.exec(authorization)?.[1] ?? '';
    if (timingSafeEqual(digestOf(given), expected)) return;
    throw new ApiError('invalid_api_key', "Send this server's key as `Authorization: Bearer KEY`.");
  };
}

/** The check for a server on `host`. Throws `InputError` if others could reach it and there is no key. */
export function accessCheckFor(host: string, apiKey: string | undefined): AccessCheck {
  const key = apiKey?.trim();
  if (key && /[^\x20-\x7e]/.test(key)) {
    throw new InputError('ESPALIER_API_KEY', 'no header can carry this key', 'Use printable ASCII only.');
  }
  if (key) return requireKey(key);
  if (isLoopback(host)) return requireLocalProgram;
  throw new InputError(
    `--host ${host}`,
    'anyone who reaches this address could spend your money',
    'Set ESPALIER_API_KEY to a key that clients must send, or leave out --host.',
  );
}
