import { InputError } from '../core/errors.ts';
import { fingerprint } from '../core/json.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
/** Where the ports begin that a system hands out to a server that asks for any. */
const FIRST_ASSIGNED_PORT = 32768;

export const isLoopback = (url: string): boolean => LOOPBACK.test(new URL(url).hostname);

/** An address as a user wrote it, apart from its query. */
export function splitQuery(value: string): { address: string; query?: string } {
  const [, address = '', query] = /^([^?]*)(?:\?([^#]*))?$/s.exec(value.trim()) ?? [value, value];
  return { address: withoutEndSlashes(address), ...(query && { query }) };
}

function withoutEndSlashes(url: string): string {
  return url.trim().replace(/\/+$/, '');
}

/** An address to which paths can be appended. The value is never quoted, because it can hold a password. */
export function checkedUrl(value: string, place: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !['http:', 'https:'].includes(url.protocol)) {
    throw new InputError(place, 'this is not an http or https address', 'Start it with http:// or https://.');
  }
  if (url.username || url.password) {
    throw new InputError(place, 'the address holds a user name or password', 'Remove it, and give a key.');
  }
  const [mark] = /#/.exec(value) ?? /\?/.exec(value) ?? [];
  if (mark) throw new InputError(place, `the address holds a \`${mark}\``, 'Give only the part before it.');
  return withoutEndSlashes(value);
}

/** A key that fits in a header, or nothing if it is blank. */
export function checkedKey(value: string | undefined, place: string): string | undefined {
  const key = value?.trim();
  if (key && /[^\x20-\x7e]/.test(key)) {
    throw new InputError(
      place,
      'the key holds a line break or a character that is not ASCII',
      'Copy it again.',
    );
  }
  return key || undefined;
}

/**
 * What tells one server from another. Stored draws are filed under it, so it must never change. A port that the
 * system assigned is left out, because the same server gets another at its next start. It is a hash because
 * some gateways take a secret in the path.
 */
export function serverAt(baseUrl: string, query?: string): string {
  if (query) return fingerprint([serverAt(baseUrl), query]);
  const { hostname, port, pathname } = new URL(baseUrl);
  if (!LOOPBACK.test(hostname)) return fingerprint([hostname, port, pathname]);
  return fingerprint(['localhost', Number(port) >= FIRST_ASSIGNED_PORT ? 'assigned' : port, pathname]);
}
