import { InputError } from '../core/errors.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import { readRows } from '../data/rows.ts';
import { composed } from '../domain/unicode.ts';
import type { Choices } from './choose.ts';

/** The records that a domain is written for. */
export interface Source {
  records: PlacedRow[];
  /** What was assumed in reading them. */
  notes: string[];
  /** The file's content, if `init` is to write it. */
  content?: string;
}

export async function readSource(
  paths: readonly string[],
  options: Choices & { encoding?: string },
): Promise<Source> {
  const { input = [], answer = [], encoding } = options;
  const source: Source = { records: [], notes: [] };
  const reading = {
    columns: [...input, ...answer],
    encoding,
    warn: (note: string) => source.notes.push(note),
  };
  for (const path of paths)
    for await (const { row, place } of readRows(path, reading))
      source.records.push({ row: composed(row), place });
  if (source.records.length > 1) return source;
  throw new InputError(
    paths.join(', '),
    source.records.length === 0 ? 'there are no rows' : 'there is only one row',
    'Put one example on each line below the header or, in JSON, in each item of a list.',
  );
}
