import { plural } from '../core/format.ts';
import { fingerprint } from '../core/json.ts';
import type { Action, CarriedStudent, Example, FrozenLesson, Protocol } from './types.ts';

/** All that a protocol has learned from rows, and carries after its readable part. */
export type Learned = Pick<Protocol, 'examples' | 'lessons' | 'student'>;

export const NOTHING_LEARNED: Learned = { examples: [], lessons: [], student: undefined };

/** One learned thing. */
export interface Artefact {
  kind: keyof Learned;
  hash: string;
  /** The keys of the rows that taught it, which never score it. */
  sources: string[];
  /** Such as "12 examples". */
  words: string;
}

interface Kind<Item> {
  wordsFor(count: number): string;
  sourcesOf(item: Item): string[];
  /** The part of a pool that these actions can reach. */
  usedBy(actions: readonly Action[], pool: Item[]): Item[];
}

const examples: Kind<Example> = {
  wordsFor: (count) => plural(count, 'example'),
  sourcesOf: ({ input }) => [fingerprint(input)],
  usedBy(actions, pool) {
    if (actions.some((action) => action.examples?.pick === 'nearest')) return pool;
    return pool.slice(0, Math.max(0, ...actions.map((action) => action.examples?.count ?? 0)));
  },
};

const lessons: Kind<FrozenLesson> = {
  wordsFor: (count) => plural(count, 'lesson'),
  sourcesOf: ({ input, sources = [] }) => (input ? [...sources, fingerprint(input)] : sources),
  usedBy: (actions, pool) => (actions.some((action) => action.lessons) ? pool : []),
};

const student: Kind<CarriedStudent> = {
  wordsFor: () => 'student',
  sourcesOf: ({ sources }) => sources,
  usedBy: (actions, pool) => (actions.some((action) => action.student || action.shortlist) ? pool : []),
};

const KINDS = { examples, lessons, student };

/** Applies one function to each kind's items, whatever their type. */
function mapKinds(learned: Learned, map: <Item>(kind: Kind<Item>, items: Item[]) => Item[]): Learned {
  const [carried] = map(student, learned.student ? [learned.student] : []);
  return {
    examples: map(examples, learned.examples),
    lessons: map(lessons, learned.lessons),
    ...(carried && { student: carried }),
  };
}

/** The candidates of a search share what they carry, so each part is hashed once. */
const artefactsByPart = new WeakMap<object, Artefact>();

export function artefactsOf(learned: Learned): Artefact[] {
  return (Object.keys(KINDS) as Artefact['kind'][]).flatMap((kind) => {
    const part = learned[kind] ?? [];
    const items: unknown[] = [part].flat();
    if (items.length === 0) return [];
    const { wordsFor, sourcesOf } = KINDS[kind] as Kind<unknown>;
    const artefact = artefactsByPart.get(part) ?? {
      kind,
      hash: fingerprint(items),
      sources: items.flatMap(sourcesOf),
      words: wordsFor(items.length),
    };
    artefactsByPart.set(part, artefact);
    return [artefact];
  });
}

/** What a protocol of these actions must carry. */
export function usedBy(actions: readonly Action[], learned: Learned): Learned {
  return mapKinds(learned, (kind, pool) => kind.usedBy(actions, pool));
}

/** Without all that was learned from these rows. */
export function untaughtBy(keys: ReadonlySet<string>, learned: Learned): Learned {
  return mapKinds(learned, ({ sourcesOf }, items) =>
    items.filter((item) => !sourcesOf(item).some((key) => keys.has(key))),
  );
}
