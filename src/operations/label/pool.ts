import { fingerprint } from '../../core/json.ts';
import { refOf } from '../../domain/sheets.ts';
import type { Domain, Instance, SheetRow } from '../../domain/types.ts';
import { asRequest, groupedBy, inputOf, rowOf, unitOf } from '../../measure/sample.ts';
import { apartFrom, oneOfEachGroup, type Row, type Split, teachableAmong } from '../../measure/split.ts';
import type { LabelOptions } from '../../session/options.ts';
import type { Session } from '../../session/session.ts';
import { inputRows } from '../run-input.ts';

/** A row that could go on a sheet. */
export interface Candidate extends Row {
  ref: string;
}

/** The share of the input that is never picked for its difficulty, and so stays a fair sample in every round. */
const RESERVE = 0.25;

const isReserved = (row: Row) => Number.parseInt(unitOf(row).slice(24), 16) / 16 ** 8 < RESERVE;

export const candidateOf = (row: Row, repeat = 0): Candidate => ({
  ...row,
  ref: refOf(inputOf(row), repeat),
});

/** The input's rows in a random order that later rounds keep. In traffic, each repeat is a row. */
export async function readPool(
  options: LabelOptions,
  domain: Domain,
  session: Session,
): Promise<Candidate[]> {
  const counts = new Map<string, number>();
  const pool: { row: Candidate; turn: string }[] = [];
  let instance: Instance = {};
  for await (const read of inputRows(options, domain, session, ({ row }) => (instance = row))) {
    if ('skipped' in read) continue;
    const repeat = counts.get(read.task.key) ?? 0;
    counts.set(read.task.key, repeat + 1);
    if (repeat > 0 && domain.sampling.repeats !== 'traffic') continue;
    const row = candidateOf(asRequest(rowOf(domain, instance), repeat), repeat);
    pool.push({ row, turn: fingerprint(['label', row.ref]) });
  }
  return pool.sort((a, b) => (a.turn < b.turn ? -1 : 1)).map(({ row }) => row);
}

export const oneOfEachInput = <Each extends Row>(rows: readonly Each[]): Each[] =>
  [...groupedBy(rows, inputOf).values()].map(([first]) => first as Each);

/** Parts the rows that no person has labelled into those that may be scored, and those that may only teach. */
export function sidesOf(
  pool: readonly Candidate[],
  domain: Domain,
  split: Split | undefined,
  given: readonly SheetRow[],
) {
  const { sealed = [], unsealed = [] } = split?.sides ?? {};
  const keysOf = (rows: readonly Row[]) => new Set(rows.map(({ task }) => task.key));
  const [sealedKeys, unsealedKeys] = [keysOf(sealed), keysOf(unsealed)];
  const hasKey = new Set(domain.teacher ? [] : [...sealed, ...unsealed].map(inputOf));
  const sample = given.filter(({ picked }) => picked === 'random');
  const doneRefs = new Set(sample.map(({ input, repeat }) => refOf(input, repeat)));
  const doneInputs = new Set(given.map(({ input }) => input));

  // A student learns from a teacher's unsealed rows, so of its rows only the sealed can test it.
  const isFair = (row: Row) =>
    domain.teacher
      ? sealedKeys.has(row.task.key) || (!unsealedKeys.has(row.task.key) && isReserved(row))
      : isReserved(row) && (domain.sampling.repeats === 'traffic' || !hasKey.has(row.task.key));
  const tested = sample.map(({ instance }) => rowOf(domain, instance));
  const fair = pool.filter((row) => isFair(row) && !doneRefs.has(row.ref));
  const others = pool.filter(
    (row) => !isFair(row) && !hasKey.has(inputOf(row)) && !doneInputs.has(inputOf(row)),
  );
  return {
    random: (domain.sampling.group === undefined
      ? fair
      : oneOfEachGroup(apartFrom(tested, fair))) as Candidate[],
    teaching: oneOfEachInput(teachableAmong(others, sealed, domain)),
  };
}
