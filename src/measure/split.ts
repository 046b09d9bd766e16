import { InputError } from '../core/errors.ts';
import { timesOf } from '../domain/sampling.ts';
import type { Domain, Instance } from '../domain/types.ts';
import { artefactsOf, type Learned } from '../protocol/artefacts.ts';
import { requireCount, requireShare, type SplitOptions } from '../session/options.ts';
import { needsBuying } from './keys.ts';
import { groupedBy, inputOf, type Row, rowOf, type Sample, sampleOf, unitOf } from './sample.ts';

export { type Row, taskOf } from './sample.ts';
export type { SplitOptions };

export const DEFAULT_SEALED = 0.5;
/** Where most keys must be bought, about this many rows are sealed by default. A student chooses among all the rest. */
const BOUGHT_SEALED = 1200;
export const GENERATED_INSTANCES = 600;
/** The share of unsealed rows that is set aside for examples and lessons. */
const TRAINING_SHARE = 1 / 3;
/** Traffic that holds this share of all that a protocol learned from is the traffic that taught it. */
const SAME_TRAFFIC = 0.9;

export interface Split extends Pick<Sample, 'twins'> {
  sealedShare: number;
  /** One row of each sealed group, where there are groups: rows of one group are no independent trials. */
  sealed: Row[];
  /** The unsealed rows that may be measured. Groups take turns, so the first rows are of different groups. */
  search: Row[];
  /** The unsealed rows that examples and lessons may come from. Those that are used never score a protocol. */
  training: Row[];
  /** The rows that a person labelled for their difficulty. They teach a student, and are on neither side. */
  picked: Row[];
  /** Rows left out because an earlier one has the same input. */
  duplicates: number;
  /** All rows on each side, measured or not. */
  sides: Record<'sealed' | 'unsealed', Row[]>;
}

/** Two independent numbers in [0, 1) that depend on a key alone. They must never change. */
const positionOf = (key: string) => Number.parseInt(key.slice(0, 12), 16) / 16 ** 12;
const priorityOf = (key: string) => Number.parseInt(key.slice(12, 24), 16) / 16 ** 12;

/** Each gives a row's place in [0, 1): under the sealed share it is sealed, and at the far end it trains. */
type Placing = (row: Row) => number;

const byHash: Placing = (row) => positionOf(unitOf(row));

/** Whether the default split may seal an instance. In traffic or in time, only the other rows could rule that out. */
export function mayBeSealed(domain: Domain, instance: Instance, place?: string): boolean {
  const { repeats, time } = domain.sampling;
  return (
    repeats === 'traffic' || time !== undefined || byHash(rowOf(domain, instance, place)) < DEFAULT_SEALED
  );
}

/** Seals the newest. A group is as old as its first row, and rows of one time stay together. */
function byTime(units: readonly Row[][], sealedShare: number, domain: Domain): Placing {
  const startOf = (unit: Row[]) => unit.reduce((first, { time = 0 }) => Math.min(first, time), Infinity);
  const starts = new Map(units.map((unit) => [unitOf(unit[0] as Row), startOf(unit)]));
  const times = [...starts.values()].sort((a, b) => a - b);
  const offShare = (index: number) => Math.abs(1 - index / times.length - sealedShare);
  const [cut] = [...times.keys()]
    .filter((index) => index > 0 && times[index] !== times[index - 1])
    .sort((a, b) => offShare(a) - offShare(b));
  if (cut === undefined) {
    throw new InputError(
      `${domain.name}: dataset.time`,
      `every ${domain.sampling.group === undefined ? 'row has' : 'group begins at'} the same time, so none is the newest`,
      'Name another column, or remove `time`.',
    );
  }
  const isNewest = (row: Row) => (starts.get(unitOf(row)) as number) >= (times[cut] as number);
  return (row) => (isNewest(row) ? 0 : sealedShare + (1 - sealedShare) * byHash(row));
}

/** The first row of each group. They are in random order, so these are independent. */
export function oneOfEachGroup(rows: readonly Row[]): Row[] {
  return [...groupedBy(rows, unitOf).values()].flatMap((unit) => unit.slice(0, 1));
}

/** The rows that share no group with any of the `others`. */
export function apartFrom(others: readonly Row[], rows: readonly Row[]): Row[] {
  const taken = new Set(others.map(unitOf));
  return rows.filter((row) => !taken.has(unitOf(row)));
}

/** Those of some new rows that a student may learn from: none of a sealed group, or as new as the sealed rows. */
export function teachableAmong<Each extends Row>(
  rows: readonly Each[],
  sealed: readonly Row[],
  domain: Domain,
): Each[] {
  const apart = apartFrom(sealed, rows) as Each[];
  const { time } = domain.sampling;
  if (time === undefined) return apart;
  const times = timesOf(
    [...apart, ...sealed].map(({ instance }) => instance),
    time,
  );
  const firstSealed = times.slice(apart.length).reduce((first, each) => Math.min(first, each), Infinity);
  return apart.filter((_, index) => (times[index] as number) < firstSealed);
}

async function pickedRows(domain: Domain, rows: readonly Row[], sealed: readonly Row[]): Promise<Row[]> {
  const unsure = (await domain.sheets?.labelled())?.filter(({ picked }) => picked === 'unsure') ?? [];
  if (unsure.length === 0) return [];
  const known = new Set(rows.map(inputOf));
  const others = unsure
    .map(({ instance }) => rowOf(domain, instance))
    .filter((row) => !known.has(inputOf(row)));
  return teachableAmong(others, sealed, domain);
}

/** It depends on the rows alone, and never on a goal, so that every command seals the same ones. */
function defaultShare(domain: Domain, rows: readonly Row[], units: number): number {
  const bought = rows.filter((row) => needsBuying(domain, row));
  const sealsFew = bought.length > rows.length / 2 && !domain.generated && domain.sampling.time === undefined;
  return sealsFew ? Math.min(DEFAULT_SEALED, BOUGHT_SEALED / units) : DEFAULT_SEALED;
}

/**
 * Splits by a hash of the visible fields, so that seed and row order change nothing, and a row stays on its side
 * when others are added. In traffic the hash is of a request, and with groups it is of a group's name.
 */
export async function splitDomain(domain: Domain, options: SplitOptions): Promise<Split> {
  const asked = options.sealed === undefined ? undefined : requireShare('--sealed', options.sealed);
  const limit = options.instances === undefined ? undefined : requireCount('--instances', options.instances);
  const { rows, twins } = await sampleOf(domain, limit ?? GENERATED_INSTANCES);
  rows.sort((a, b) => priorityOf(a.task.key) - priorityOf(b.task.key));
  // A group's own hash orders it. By its first row, large groups would come first.
  const turnOf = ([row]: Row[]) => priorityOf(unitOf(row as Row));
  const units = [...groupedBy(rows, unitOf).values()].sort((a, b) => turnOf(a) - turnOf(b));
  const sealedShare = asked ?? defaultShare(domain, rows, units.length);
  const placeOf = domain.sampling.time === undefined ? byHash : byTime(units, sealedShare, domain);
  const isSealed = (row: Row) => placeOf(row) < sealedShare;
  const trains = (row: Row) => placeOf(row) >= 1 - (1 - sealedShare) * TRAINING_SHARE;

  // The claim weighs groups equally, so one that is larger than most must not rule the search.
  const usualSize = units.map(({ length }) => length).sort((a, b) => a - b)[units.length >> 1] ?? 1;
  const inTurns = Array.from({ length: usualSize }, (_, turn) =>
    units.flatMap((unit) => unit[turn] ?? []).filter((row) => turn === 0 || !isSealed(row)),
  );
  // Where few rows are sealed only to save on keys, a limit still gives the test up to half of its rows.
  const isThinned = limit !== undefined && asked === undefined && sealedShare < DEFAULT_SEALED;
  const reach = isThinned ? Math.max(2 * sealedShare, limit / rows.length) : Infinity;
  const measured = inTurns
    .flat()
    .filter((row) => placeOf(row) < reach)
    .slice(0, limit);
  const search = measured.filter((row) => !isSealed(row));
  const unsealed = rows.filter((row) => !isSealed(row));
  const spare = apartFrom(search, unsealed);
  const setAside = apartFrom(spare, unsealed).filter(trains);
  return {
    sealedShare,
    sealed: measured.filter(isSealed),
    search,
    training: spare.length >= setAside.length ? spare : [...spare, ...setAside],
    picked: await pickedRows(domain, rows, rows.filter(isSealed)),
    duplicates: twins.flat().length - rows.length,
    twins,
    sides: { sealed: rows.filter(isSealed), unsealed },
  };
}

/**
 * The rows that some sources name. An example names only an input, which traffic may repeat on both sides. It then
 * came from an unsealed request, and the sealed ones stay: production will repeat that input too.
 */
function rowsNamed(sources: readonly string[], { sealed, unsealed }: Split['sides']): Row[] {
  const byKey = new Map([
    ...sealed.map((row) => [row.task.key, row] as const),
    ...unsealed.map((row) => [inputOf(row), row] as const),
    ...unsealed.map((row) => [row.task.key, row] as const),
  ]);
  return sources.flatMap((key) => byKey.get(key) ?? []);
}

/** The keys of the rows that taught these protocols. */
export const sourcesOf = (protocols: readonly Learned[]): string[] => [
  ...new Set(protocols.flatMap(artefactsOf).flatMap(({ sources }) => sources)),
];

/** The rows that may score what learned from these sources: all but the sources, and the rest of their groups. */
export function unseenBy(sources: readonly string[], rows: readonly Row[], { sides }: Split): Row[] {
  return sources.length === 0 ? [...rows] : apartFrom(rowsNamed(sources, sides), rows);
}

/**
 * Whether these are other requests than those that taught a protocol. They then share keys with its sources only
 * where traffic repeats itself, and to leave those rows out would bias the sample.
 */
export function isNewTraffic(domain: Domain, sources: readonly string[], { sides, picked }: Split): boolean {
  const { repeats, group } = domain.sampling;
  if (repeats !== 'traffic' || group !== undefined) return false;
  return (
    rowsNamed(sources, { ...sides, unsealed: [...sides.unsealed, ...picked] }).length <
    SAME_TRAFFIC * sources.length
  );
}
