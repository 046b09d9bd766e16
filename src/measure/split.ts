import { InputError } from '../core/errors.ts';
import { plural } from '../core/format.ts';
import { asText, canonicalJson, fingerprint, own } from '../core/json.ts';
import type { Domain, Instance } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';
import { artefactsOf, type Learned } from '../protocol/artefacts.ts';
import { requireCount, requireShare, type SplitOptions } from '../session/options.ts';

export const DEFAULT_SEALED = 0.5;
export const GENERATED_INSTANCES = 600;
/** The share of unsealed rows that is set aside for examples and lessons. */
const TRAINING_SHARE = 1 / 3;

/** A labelled instance, and the part of it that a protocol may see. */
export interface Row {
  task: Task;
  instance: Instance;
  /** Tells its group from others, where the dataset has groups. What learned from one row of a group scores none. */
  group?: string;
}

export type { SplitOptions };

export interface Split {
  sealedShare: number;
  sealed: Row[];
  /** The unsealed rows that may be measured. */
  search: Row[];
  /** The unsealed rows that examples and lessons may come from. Those that are used never score a protocol. */
  training: Row[];
  /** Rows left out because an earlier one has the same input. */
  duplicates: number;
}

export function taskOf(domain: Domain, instance: Instance, place?: string): Task {
  const fields = domain.fieldsOf(instance, place);
  const id = own(instance, 'id');
  return { key: fingerprint(fields), id: id === undefined || id === null ? undefined : asText(id), fields };
}

/** Two independent numbers in [0, 1) that depend on a row's visible fields alone. They must never change. */
const positionOf = ({ task }: Row) => Number.parseInt(task.key.slice(0, 12), 16) / 16 ** 12;
const priorityOf = ({ task }: Row) => Number.parseInt(task.key.slice(12, 24), 16) / 16 ** 12;

/** Of rows with one input, the lowest in rank stands for all, wherever it is in the file. */
const rankOf = ({ task, instance }: Row) => `${task.id ?? ''}\0${canonicalJson(instance)}`;

export const isSealedAt = (sealedShare: number, row: Row): boolean => positionOf(row) < sealedShare;

/**
 * Splits by a hash of the visible fields, so that seed and row order change nothing, and a row stays on its side
 * when others are added. Equal inputs count once: repeating a question adds nothing to a certificate.
 */
export async function splitDomain(domain: Domain, options: SplitOptions): Promise<Split> {
  const sealedShare = requireShare('--sealed', options.sealed ?? DEFAULT_SEALED);
  const limit = options.instances === undefined ? undefined : requireCount('--instances', options.instances);
  if (domain.visible.length === 0) {
    throw new InputError(
      `${domain.name}: taskTemplate`,
      'it names no field, so every task is the same',
      'Name one, such as {{text}}.',
    );
  }
  const instances = await domain.instances(limit ?? GENERATED_INSTANCES);
  const byKey = new Map<string, Row>();
  for (const instance of instances) {
    const row = { task: taskOf(domain, instance), instance };
    const twin = byKey.get(row.task.key);
    if (!twin || rankOf(row) < rankOf(twin)) byKey.set(row.task.key, row);
  }
  const rows = [...byKey.values()].sort((a, b) => priorityOf(a) - priorityOf(b));
  const isSealed = (row: Row) => isSealedAt(sealedShare, row);
  const measured = rows.slice(0, limit);
  const spare = rows.slice(measured.length).filter((row) => !isSealed(row));
  const search = measured.filter((row) => !isSealed(row));
  const setAside = search.filter((row) => positionOf(row) >= 1 - (1 - sealedShare) * TRAINING_SHARE);
  return {
    sealedShare,
    sealed: measured.filter(isSealed),
    search,
    training: spare.length >= setAside.length ? spare : [...spare, ...setAside],
    duplicates: instances.length - rows.length,
  };
}

export function duplicatesWarning({ duplicates }: Split): string | undefined {
  return duplicates === 0
    ? undefined
    : `${plural(duplicates, 'row')} left out for repeating an earlier input.`;
}

/** The rows that may score these protocols: all but those that taught them. */
export function unseenBy(protocols: readonly Learned[], rows: readonly Row[]): Row[] {
  const seen = new Set(protocols.flatMap(artefactsOf).flatMap(({ sources }) => sources));
  return rows.filter(({ task }) => !seen.has(task.key));
}
