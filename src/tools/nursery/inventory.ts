import { InputError } from '../../core/errors.ts';
import { own } from '../../core/json.ts';

export interface PackageRole {
  name: string;
  role: string;
}

export type PackageInventory = readonly (string | { name: string; role?: string })[];

/** Each name is a word of the protocol language. */
const BUILDING_BLOCKS = {
  action: 'one model call',
  condition: 'tests a value',
  check: 'verifies an answer, and leaves a critique',
  sequence: 'runs steps in order',
  selector: 'falls back to the next branch',
  parallel: 'runs branches side by side',
  optional: 'forgives a failed step',
  retry: 'tries again with the critique',
  loop: 'repeats steps, within a bound',
  vote: 'samples until one answer leads',
  poll: 'pools ballots across models',
  settle: 'ends a poll by a rule',
  best: 'has a judge pick among samples',
  abstain: 'declines to answer',
  flag: 'discards a suspect reply',
  temperature: 'varies later samples',
  examples: 'adds solved training rows',
  lessons: 'adds learned advice',
  repeat: 'states the prompt twice',
  constrain: "forces the answer's shape",
  confidence: 'measures how sure an answer is',
  weight: 'weighs a ballot',
};

export const DEFAULT_PACKAGE_ROLES: readonly Readonly<PackageRole>[] = Object.freeze(
  Object.entries(BUILDING_BLOCKS).map(([name, role]) => Object.freeze({ name, role })),
);

/** Gives `{ name, role }` for each entry. A building block that comes with no role gets its usual one. */
export function summarizePackageInventory(packages?: PackageInventory | null): PackageRole[] {
  const entries = packages ?? DEFAULT_PACKAGE_ROLES;
  if (!Array.isArray(entries)) {
    throw new InputError('packageInventory', 'it is no array', 'Give names, or `{ name, role }` objects.');
  }
  return entries.map((entry, index) => {
    const name = typeof entry === 'string' ? entry : own(entry, 'name');
    if (typeof name !== 'string') {
      throw new InputError(
        `packageInventory[${index}]`,
        'it has no name',
        'Give a name, or `{ name, role }`.',
      );
    }
    return { name, role: String(own(entry, 'role') ?? own(BUILDING_BLOCKS, name) ?? 'unspecified') };
  });
}
