import { InputError } from '../core/errors.ts';
import { isRecord, type Json, type JsonObject, own, ownPath } from '../core/json.ts';
import { foldName } from './columns.ts';
import type { Reading } from './placed-row.ts';

const SPLIT_NAME = /(^|[^a-z])(train(ing)?|test(ing)?|dev|val|valid|validation|eval)($|[^a-z])/i;

const isRow = (item: unknown) => isRecord(item) || Array.isArray(item);
const listed = (names: readonly string[]) => names.map((name) => `\`${name}\``).join(', ');

/** The keys that every one of several objects has, if they all have the same. */
function sharedKeys(values: readonly unknown[]): string[] | undefined {
  const [first] = values;
  if (values.length < 2 || !isRecord(first)) return undefined;
  const keys = Object.keys(first);
  return values.every((value) => isRecord(value) && Object.keys(value).join() === keys.join())
    ? keys
    : undefined;
}

/** The rows of a table whose every column is a list of values, or maps the rows' numbers to them as pandas does. */
function byColumns(table: unknown): JsonObject[] | undefined {
  const columns = Object.entries(isRecord(table) ? table : {});
  const numbers = sharedKeys(columns.map(([, cells]) => (Array.isArray(cells) ? { ...cells } : cells)));
  if (!numbers || numbers.length < 2 || !numbers.every((key) => /^\d+$/.test(key))) return undefined;
  return numbers.map((at) =>
    Object.fromEntries(columns.map(([key, cells]) => [key, own(cells, at) as Json])),
  );
}

/** An object of lists alone may as well be one row. */
const pandasRows = (document: object) =>
  Object.values(document).every(isRecord) ? byColumns(document) : undefined;

/** Whether a value is an object that has a wanted column, and so no wrapper around rows. */
export function isOneRow(value: unknown, columns: readonly string[]): boolean {
  return (
    isRecord(value) &&
    columns.some((key) => key !== 'id' && ownPath(value, key) !== undefined) &&
    !pandasRows(value)
  );
}

/** Several lists are one table if they are its splits. Otherwise the wanted columns must tell which is meant. */
function joined(lists: [string, Json[]][], { name, columns, warn }: Reading): Json[] {
  const wanted = new Set(columns.map(foldName));
  const hasWanted = ([, [first]]: [string, Json[]]) =>
    isRecord(first) && Object.keys(first).some((key) => wanted.has(foldName(key)));
  const splits = lists.filter(([key]) => SPLIT_NAME.test(key));
  const likely = splits.length > 1 || lists.length === 1 ? lists : lists.filter(hasWanted);
  if (splits.length === lists.length && lists.length > 1) {
    warn(`${name} holds the splits ${listed(splits.map(([key]) => key))}. They are read as one table.`);
  } else if (likely.length !== 1) {
    const keys = listed(lists.map(([key]) => key));
    throw new InputError(name, `it holds several lists of rows (${keys})`, 'Keep one of them.');
  }
  return likely.flatMap(([, items]) => items);
}

/** The rows of a JSON document, in any of the usual layouts. A row is an object, or a list of cells. */
export function rowsIn(document: Json, reading: Reading): Json[] {
  if (Array.isArray(document)) return document;
  if (!isRecord(document) || isOneRow(document, reading.columns)) return [document];
  const members = Object.entries(document as JsonObject);
  const table = pandasRows(document);
  if (table) return table;
  if (members.length > 1 && members.every(([key, split]) => SPLIT_NAME.test(key) && byColumns(split)))
    return joined(
      members.map(([key, split]) => [key, byColumns(split) ?? []]),
      reading,
    );
  if (sharedKeys(Object.values(document)))
    return members.map(([id, row]) => ({ id, ...(row as JsonObject) }));

  const arrays = members.filter((member): member is [string, Json[]] => Array.isArray(member[1]));
  const ofObjects = arrays.filter(([, items]) => items.some(isRecord));
  const lists = ofObjects.length > 0 ? ofObjects : arrays.filter(([, items]) => items.some(isRow));
  if (lists.length === 0) return (members.length === 1 ? arrays[0]?.[1] : undefined) ?? [document];
  const rows = joined(lists, reading);
  const { columns: names } = document;
  if (!Array.isArray(names) || ofObjects.length > 0) return rows;
  return rows.map((cells) => Object.fromEntries(names.map((key, at) => [key, own(cells, at) ?? null])));
}
