import { type Json, type JsonObject, own } from '../core/json.ts';
import type { PlacedRow } from '../data/placed-row.ts';
import { readRows } from '../data/rows.ts';
import type { Domain } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';
import { taskOf } from '../measure/split.ts';
import { untilAborted } from '../model/waiting.ts';
import type { RunOptions } from '../session/options.ts';
import type { Session } from '../session/session.ts';

/** A row to answer, or why there is nothing in it to answer. */
export type InputRow = { id: Json | undefined } & ({ task: Task } | { skipped: string });

type Input = Pick<RunOptions, 'input' | 'encoding'>;

const ID_NAME = /(^|[\W_])(id|Id|ID)$|\p{Ll}(Id|ID)$/u;

/** The column `id`, or else the first with a name such as `ticket_id`. */
const idOf = (row: JsonObject) =>
  own(row, Object.hasOwn(row, 'id') ? 'id' : (Object.keys(row).find((name) => ID_NAME.test(name)) ?? 'id')) as
    | Json
    | undefined;

const isEmpty = (value: Json) => value === null || (typeof value === 'string' && value.trim() === '');

function inputRowOf({ row, place, filler, uncalculated }: PlacedRow, domain: Domain): InputRow {
  const id = idOf(row);
  const formula = uncalculated?.find((name) => domain.visible.includes(name));
  if (formula !== undefined)
    return { id, skipped: `\`${formula}\` is a formula with no result. Calculate the sheet and save it.` };
  if (filler) return { id, skipped: `This is ${filler}.` };
  const task = taskOf(domain, row, place);
  const values = Object.values(task.fields);
  return values.length > 0 && values.every(isEmpty) ? { id, skipped: 'The input is empty.' } : { id, task };
}

async function* placedRows(
  { input, encoding }: Input,
  domain: Domain,
  session: Session,
): AsyncGenerator<PlacedRow> {
  if (typeof input === 'string') {
    const columns = [...new Set(domain.visible.flatMap((path) => [path, path.replace(/\..*/, '')]))];
    return yield* readRows(input, { columns, encoding, fillers: true, warn: (text) => session.warn(text) });
  }
  let count = 0;
  for await (const row of input as AsyncIterable<JsonObject>) yield { row, place: `input row ${++count}` };
}

/** The rows of `run`, each passed to `onRead` first. It ends at an abort even while the source is silent. */
export async function* inputRows(
  options: Input,
  domain: Domain,
  session: Session,
  onRead: (row: PlacedRow) => void,
): AsyncGenerator<InputRow> {
  const source = placedRows(options, domain, session);
  const next = () => untilAborted(session.signal, () => source.next());
  try {
    for (let read = await next(); !read.done; read = await next()) {
      const row = inputRowOf(read.value, domain);
      onRead(read.value);
      yield row;
    }
  } finally {
    // Not awaited: it waits for the read that is pending.
    source.return(undefined).catch(() => {});
  }
}
