import { createHash } from 'node:crypto';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export type MaybePromise<T> = T | Promise<T>;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads an own property, so that no name reaches a prototype. */
export function own(value: unknown, key: string | number): unknown {
  if (value === null || (typeof value !== 'object' && typeof value !== 'string')) return undefined;
  const holder: Record<string | number, unknown> = Object(value);
  return Object.hasOwn(holder, key) ? holder[key] : undefined;
}

/** Reads `a.b.0` through own properties. A key that itself contains the dots wins. */
export function ownPath(value: unknown, path: string): unknown {
  const direct = own(value, path);
  return direct !== undefined || !path.includes('.') ? direct : path.split('.').reduce(own, value);
}

/** The value that a text holds, or `otherwise` if it is no JSON. */
export function parseJson(text: string, otherwise?: unknown): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return otherwise;
  }
}

const isScalar = (value: unknown) => typeof value !== 'object' || value === null;
const hasNoKeys = (value: unknown) => isScalar(value) || (Array.isArray(value) && value.every(isScalar));

/** JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  if (hasNoKeys(value)) return JSON.stringify(value) ?? 'null';
  if (!isRecord(value)) return `[${(value as unknown[]).map(canonicalJson).join(',')}]`;
  const members = Object.keys(value)
    .sort()
    .filter((key) => value[key] !== undefined)
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
  return `{${members.join(',')}}`;
}

export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** A 128-bit fingerprint of a JSON value. Stored draws and splits depend on it, so it must never change. */
export function fingerprint(value: unknown): string {
  return sha256(canonicalJson(value)).slice(0, 32);
}

/** Text stays as it is; anything else becomes JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}
