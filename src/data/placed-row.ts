import type { Json, JsonObject } from '../core/json.ts';
import type { StoredNumber } from './cells.ts';

export interface PlacedRow {
  row: JsonObject;
  /** Where the row starts, such as `tickets.csv, line 12`. */
  place: string;
  /** The row as its file has it, for writing it out again. A column with no name has the empty one. */
  written?: {
    names: readonly string[];
    values: readonly Json[];
    delimiter?: string;
    numbers?: StoredNumber[];
  };
  /** What this is, if it only holds a place among the rows: `a blank row`. */
  filler?: string;
  /** The columns whose formulas have no result. */
  uncalculated?: string[];
}

/** One reading of one file. */
export interface Reading {
  /** The file, as messages call it. */
  name: string;
  /** Headers that match one of these, or `id`, despite case, spaces and underscores come back in this spelling. */
  columns: readonly string[];
  encoding: string | undefined;
  /** Told of each thing that was assumed about the file. */
  warn(message: string): void;
}
