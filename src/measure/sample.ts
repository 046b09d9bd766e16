import { InputError } from '../core/errors.ts';
import { asText, canonicalJson, fingerprint, own } from '../core/json.ts';
import { inputKey } from '../core/spelling.ts';
import { groupOf, timesOf } from '../domain/sampling.ts';
import type { Domain, Instance } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';

/** A labelled instance, and the part of it that a protocol may see. */
export interface Row {
  task: Task;
  instance: Instance;
  /** Tells its group from others, where the dataset has groups. What learned from one row of a group scores none. */
  group?: string;
  /** In traffic, each repeat of an input has a key of its own, and so its own draws. This is then the input's key. */
  repeatOf?: string;
  /** Orders it in time, where the dataset has times. */
  time?: number;
}

export function taskOf(domain: Domain, instance: Instance, place?: string): Task {
  const fields = domain.fieldsOf(instance, place);
  const id = own(instance, 'id');
  return { key: inputKey(fields), id: id === undefined || id === null ? undefined : asText(id), fields };
}

export function rowOf(domain: Domain, instance: Instance, place?: string): Row {
  const { group } = domain.sampling;
  const row = { task: taskOf(domain, instance, place), instance };
  // A group's side depends on this, so it must never change.
  return group === undefined ? row : { ...row, group: fingerprint(['group', groupOf(instance, group)]) };
}

export const inputOf = ({ task, repeatOf }: Row): string => repeatOf ?? task.key;

/** What goes to one side of the split as a whole. */
export const unitOf = ({ task, group }: Row): string => group ?? task.key;

export function groupedBy(rows: readonly Row[], keyOf: (row: Row) => string): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) groups.get(keyOf(row))?.push(row) ?? groups.set(keyOf(row), [row]);
  return groups;
}

/** Of rows with one input, the lowest in rank stands for all, wherever it is in the file. It must never change. */
const rankOf = ({ task, instance }: Row) => `${task.id ?? ''}\0${canonicalJson(instance)}`;

/** In traffic, ids that count upwards keep their order, so a request keeps its number when later ones are added. */
function inOrder(twins: Row[], isTraffic: boolean): Row[] {
  if (twins.length === 1) return twins;
  const digits = ({ task }: Row) => (isTraffic ? (task.id?.length ?? 0) : 0);
  return twins
    .map((row) => ({ row, time: row.time ?? 0, digits: digits(row), rank: rankOf(row) }))
    .sort(
      (a, b) => a.time - b.time || a.digits - b.digits || Number(a.rank > b.rank) - Number(a.rank < b.rank),
    )
    .map(({ row }) => row);
}

/** The first request with an input keeps that input's key, its side and its draws. These keys must never change. */
export function asRequest(row: Row, repeat: number): Row {
  if (repeat === 0) return row;
  return { ...row, repeatOf: row.task.key, task: { ...row.task, key: fingerprint([row.task.key, repeat]) } };
}

export interface Sample {
  /** Every row that counts. Their order does not depend on the file's. */
  rows: Row[];
  /** The dataset's rows, gathered by input. */
  twins: Row[][];
}

/** Reads a domain's rows, and keeps one of each input or, in traffic, all. */
export async function sampleOf(domain: Domain, generated: number): Promise<Sample> {
  if (domain.visible.length === 0) {
    throw new InputError(
      `${domain.name}: taskTemplate`,
      'it names no field, so every task is the same',
      'Name one, such as {{text}}.',
    );
  }
  const { repeats, time } = domain.sampling;
  const instances = await domain.instances(generated);
  const times = time === undefined ? undefined : timesOf(instances, time);
  const all = instances.map((instance, index) => ({
    ...rowOf(domain, instance),
    ...(times && { time: times[index] }),
  }));
  const isTraffic = repeats === 'traffic';
  const twins = [...groupedBy(all, inputOf)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, each]) => inOrder(each, isTraffic));
  return { twins, rows: twins.flatMap((each) => (isTraffic ? each.map(asRequest) : each.slice(0, 1))) };
}
