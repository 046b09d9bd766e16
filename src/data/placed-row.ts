import type { JsonObject } from '../core/json.ts';

export interface PlacedRow {
  row: JsonObject;
  /** Where the row starts, such as `tickets.csv, line 12`. */
  place: string;
}
