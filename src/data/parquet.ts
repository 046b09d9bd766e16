import { parquetMetadata, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { EspalierError, InputError, messageOf } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import { wholeFile } from './bytes.ts';
import { respell } from './columns.ts';
import { MAX_WHOLE_SIZE, MB } from './limits.ts';
import type { PlacedRow, Reading } from './placed-row.ts';

/** Rows are unpacked a group at a time, and writers put up to a million in one. */
const MAX_GROUP_SIZE = 4 * MAX_WHOLE_SIZE;
const MAX_GROUP_ROWS = 2 ** 22;

/** As JSON Lines would give it: a long integer is its digits, NaN is null, and a time is ISO text. */
function asJson(value: unknown): Json {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value === undefined || Number.isNaN(value)) return null;
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value as Json;
  if (value instanceof Date) return value.toJSON()?.replace('T00:00:00.000Z', '') ?? null;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, asJson);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asJson(item)]));
}

/** The number that was stored in 32 bits: 0.1, and not 0.10000000149011612. */
const shortest = (value: unknown) =>
  [6, 7, 8]
    .map((digits) => Number(Number(value).toPrecision(digits)))
    .find((near) => Math.fround(near) === value) ?? value;

export async function* parquetRows(
  bytes: AsyncIterable<Buffer>,
  reading: Reading,
): AsyncGenerator<PlacedRow> {
  const { name, columns } = reading;
  const tooLarge = (what: string, limit: number) =>
    new InputError(
      name,
      `${what} may be at most ${limit / MB} MB`,
      'Convert it to JSON Lines, which has no limit.',
    );
  const file = new Uint8Array(await wholeFile(bytes, () => tooLarge('a Parquet file', MAX_WHOLE_SIZE)))
    .buffer;
  try {
    const metadata = parquetMetadata(file);
    const floats = new Set(
      metadata.schema.filter(({ type }) => type === 'FLOAT').map((column) => column.name),
    );
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      if (group.total_byte_size > MAX_GROUP_SIZE || group.num_rows > MAX_GROUP_ROWS) {
        throw tooLarge('a group of Parquet rows, once unpacked,', MAX_GROUP_SIZE);
      }
      const rowEnd = rowStart + Number(group.num_rows);
      const rows = await parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd });
      const names = Object.keys(rows[0] ?? {});
      const respelled = respell(names, columns, name);
      for (const [index, cells] of rows.entries()) {
        const values = names.map((key) => asJson(floats.has(key) ? shortest(cells[key]) : cells[key]));
        const row = Object.fromEntries(respelled.map((key, at) => [key, values[at] ?? null]));
        yield { row, place: `${name}, row ${rowStart + index + 1}`, written: { names, values } };
      }
      rowStart = rowEnd;
    }
  } catch (cause) {
    if (cause instanceof EspalierError) throw cause;
    const problem = `the Parquet data cannot be read (${messageOf(cause)})`;
    throw new InputError(name, problem, 'Download or write it again.', { cause });
  }
}
