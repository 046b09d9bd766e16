import { existsSync } from 'node:fs';
import { InputError } from '../core/errors.ts';
import { assertWritable } from '../core/files.ts';
import type { Json } from '../core/json.ts';
import { readRows } from '../data/rows.ts';
import { formatOf, writeTable } from '../data/write.ts';
import { isAscii } from '../domain/unicode.ts';
import type { KeptRequest } from '../store/served.ts';
import type { Trace } from './traces.ts';

const COLUMNS: Record<string, (trace: Trace) => Json | undefined> = {
  id: ({ id }) => id,
  task: ({ task }) => task,
  expected: ({ expected }) => expected,
  output: ({ output }) => output,
  outcome: ({ outcome }) => outcome,
  reason: ({ reason }) => reason,
  by: ({ by }) => by,
  slice: ({ slice }) => slice,
  calls: ({ cost }) => cost.calls,
  tokens: ({ cost }) => cost.tokens,
  usd: ({ cost }) => cost.usd,
};
/** Every exported row has these. */
const ALWAYS = ['task', 'outcome', 'slice', 'calls', 'tokens'];

async function isExport(path: string): Promise<boolean> {
  for await (const { row } of readRows(path)) return ALWAYS.every((name) => Object.hasOwn(row, name));
  return true;
}

/** Throws unless rows can be exported there. Only an earlier export is replaced, so that no dataset ever is. */
export async function prepareExport(path: string): Promise<void> {
  formatOf(path);
  assertWritable(path);
  if (existsSync(path) && !(await isExport(path)))
    throw new InputError(path, 'the export would replace a file that is no export', 'Name another file.');
}

function writeExport(path: string, names: string[], rows: (Json | undefined)[][]): void {
  writeTable(path, { names, rows, hasByteOrderMark: rows.some((cells) => !isAscii(cells.join())) });
}

/** Writes one line for each trace, in the format that the path's extension names. */
export function exportTraces(path: string, traces: readonly Trace[]): void {
  const rows = traces.map((trace) => Object.values(COLUMNS).map((cell) => cell(trace)));
  writeExport(path, Object.keys(COLUMNS), rows);
}

/** Writes served requests for people to label. Their labels would be lost, so such a file is never replaced. */
export function exportAudits(path: string, requests: readonly KeptRequest[]): void {
  const names = [...new Set(requests.flatMap(({ fields }) => Object.keys(fields)))];
  const rows = requests.map(({ id, at, fields, output }) => [
    id,
    new Date(at).toISOString(),
    ...names.map((name) => fields[name]),
    output,
  ]);
  writeExport(path, ['reply_id', 'served_at', ...names, 'served_answer'], rows);
}
