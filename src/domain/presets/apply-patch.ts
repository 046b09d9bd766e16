import { messageOf } from '../../core/errors.ts';
import { asText, canonicalJson, isRecord, type Json, type JsonObject, own } from '../../core/json.ts';
import { assertShallow } from '../../data/limits.ts';

const MAX_OPERATIONS = 200;
/** Each `copy` can double a document. */
const MAX_COPIED_LENGTH = 100_000;

/** The document under one key, so that the root has a parent like any other place. */
type Holder = JsonObject;
interface Place {
  pointer: string;
  parent: Json[] | JsonObject;
  key: string;
}

function locate(holder: Holder, pointer: unknown): Place {
  if (typeof pointer !== 'string' || !/^(?:\/|$)/.test(pointer) || /~(?![01])/.test(pointer)) {
    throw new Error(`${JSON.stringify(pointer) ?? 'a missing path'} is not a JSON Pointer`);
  }
  let place: Place = { pointer, parent: holder, key: 'document' };
  for (const token of pointer.split('/').slice(1)) {
    const parent = valueAt(place);
    if (typeof parent !== 'object' || parent === null) throw new Error(`there is nothing at ${pointer}`);
    place = { pointer, parent, key: token.replaceAll('~1', '/').replaceAll('~0', '~') };
  }
  return place;
}

const isIndex = (key: string) => /^(?:0|[1-9]\d*)$/.test(key);

function valueAt({ pointer, parent, key }: Place): Json {
  const value = Array.isArray(parent) && !isIndex(key) ? undefined : own(parent, key);
  if (value === undefined) throw new Error(`there is nothing at ${pointer}`);
  return value as Json;
}

function add({ pointer, parent, key }: Place, value: Json): void {
  if (!Array.isArray(parent)) {
    // Assignment would reach the prototype through `__proto__`.
    Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  } else if (key === '-') parent.push(value);
  else if (isIndex(key) && Number(key) <= parent.length) parent.splice(Number(key), 0, value);
  else throw new Error(`${pointer} is outside the array`);
}

function remove(place: Place): Json {
  const value = valueAt(place);
  if (Array.isArray(place.parent)) place.parent.splice(Number(place.key), 1);
  else delete place.parent[place.key];
  return value;
}

function copyOf(value: unknown): Json {
  const text = JSON.stringify(value);
  if (text === undefined) throw new Error('`value` is missing');
  if (text.length > MAX_COPIED_LENGTH) throw new Error('the value is too large');
  return JSON.parse(text);
}

function applyOperation(holder: Holder, operation: unknown): void {
  if (!isRecord(operation)) throw new Error('it is not an object');
  const { op, path, from, value } = operation;
  if (op === 'move') {
    if (asText(path).startsWith(`${asText(from)}/`)) throw new Error('a value cannot move into itself');
    const taken = remove(locate(holder, from));
    add(locate(holder, path), taken);
    return;
  }
  const place = locate(holder, path);
  if (op === 'remove' || op === 'replace') remove(place);
  if (op === 'add' || op === 'replace') add(place, copyOf(value));
  else if (op === 'copy') add(place, copyOf(valueAt(locate(holder, from))));
  else if (op === 'test') {
    if (canonicalJson(valueAt(place)) !== canonicalJson(copyOf(value))) throw new Error('the test fails');
  } else if (op !== 'remove') throw new Error('`op` must be add, remove, replace, move, copy or test');
}

/** Applies an RFC 6902 patch to a copy of the document. */
export function applyPatch(document: Json, patch: readonly unknown[]): { result: Json } | { error: string } {
  if (patch.length > MAX_OPERATIONS) return { error: `The patch has over ${MAX_OPERATIONS} operations.` };
  const holder: Holder = { document: structuredClone(document) };
  for (const [index, operation] of patch.entries()) {
    try {
      applyOperation(holder, operation);
      assertShallow(holder.document, 'the result');
    } catch (error) {
      return { error: `Operation ${index} fails: ${messageOf(error)}` };
    }
  }
  return { result: holder.document ?? null };
}
