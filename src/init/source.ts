import { InputError } from '../core/errors.ts';
import type { JsonObject } from '../core/json.ts';
import { readRows } from '../data/rows.ts';
import { composed } from '../domain/unicode.ts';
import type { Choices } from './choose.ts';

/** The rows that a domain is written for. */
export interface Source {
  /** The file that the domain points at. */
  path: string;
  rows: JsonObject[];
  /** What was assumed in reading them. */
  notes: string[];
  /** The file's content, if `init` is to write it. */
  content?: string;
}

export async function readSource(path: string, options: Choices & { encoding?: string }): Promise<Source> {
  const { input = [], answer = [], encoding } = options;
  const source: Source = { path, rows: [], notes: [] };
  const reading = {
    columns: [...input, ...answer],
    encoding,
    warn: (note: string) => source.notes.push(note),
  };
  for await (const { row } of readRows(path, reading)) source.rows.push(composed(row));
  if (source.rows.length > 1) return source;
  throw new InputError(
    path,
    source.rows.length === 0 ? 'there are no rows' : 'there is only one row',
    'Put one example on each line below the header or, in JSON, in each item of a list.',
  );
}
