import { fingerprint } from '../core/json.ts';
import type { FrozenLesson } from '../protocol/types.ts';
import { TextIndex } from '../stats/text-index.ts';
import { areNearDuplicates } from './duplicates.ts';
import { wordsOf } from './retrieve.ts';

/** How many of the closest lessons a new one is compared with. */
const DUPLICATE_CANDIDATES = 8;
/** A lesson that has spoilt this many more answers than it has mended goes, even if there is room. */
const INTOLERABLE_HARM = 3;

export interface Lesson extends FrozenLesson {
  /** The hash of its content when it was learned. A lesson that does not match it is a person's own. */
  id?: string;
  /** Rows that were right with it in the prompt, and wrong with no lessons. */
  helpful: number;
  /** Rows that were wrong with it in the prompt, and right with no lessons. */
  harmful: number;
  sources: string[];
}

export interface Library {
  /** Oldest first. */
  lessons: Lesson[];
  /** The keys of the rows that have been learned from. None is read twice. */
  rows: Set<string>;
}

/** What one row taught. */
export interface Teaching {
  row: string;
  lessons: FrozenLesson[];
  /** The lessons that changed the row's outcome, and which way. */
  credit?: { count: 'helpful' | 'harmful'; lessons: FrozenLesson[] };
}

export interface Changes {
  added: number;
  merged: number;
  evicted: number;
}

function idOf({ zone, text, cue, input, answer }: FrozenLesson): string {
  return fingerprint({ zone, text, cue, input, answer }).slice(0, 12);
}

/** The copy that a protocol carries. It has no counts, which change no prompt. */
export function frozen(lessons: readonly Lesson[]): FrozenLesson[] {
  return lessons.map(({ id, helpful, harmful, sources, ...content }) =>
    sources.length === 0 ? content : { ...content, sources: [...sources] },
  );
}

/** The chance that it helps where it matters, by the rule of succession. */
const usefulness = ({ helpful, harmful }: Lesson) => (helpful + 1) / (helpful + harmful + 2);

/** Drops the least useful, and among equals the oldest. What a person wrote or edited stays. */
function evict(library: Library, capacity: number): number {
  const { lessons } = library;
  const isLearned = (lesson: Lesson) => lesson.id === idOf(lesson);
  const leaving = new Set(
    lessons.filter((lesson) => lesson.harmful - lesson.helpful >= INTOLERABLE_HARM && isLearned(lesson)),
  );
  for (const lesson of lessons.toSorted((a, b) => usefulness(a) - usefulness(b))) {
    if (lessons.length - leaving.size <= capacity) break;
    if (isLearned(lesson)) leaving.add(lesson);
  }
  library.lessons = lessons.filter((lesson) => !leaving.has(lesson));
  return leaving.size;
}

/** Merges what rows taught into the library, in their order. A row that it already knows changes nothing. */
export function teach(library: Library, teachings: readonly Teaching[], capacity: number): Changes {
  const { lessons, rows } = library;
  const index = new TextIndex(lessons.map(wordsOf));
  const byContent = new Map(lessons.map((lesson) => [idOf(lesson), lesson]));
  const twinOf = (draft: FrozenLesson) =>
    index
      .search(draft.text ?? wordsOf(draft), DUPLICATE_CANDIDATES)
      .flatMap((position) => lessons[position] ?? [])
      .find((lesson) => areNearDuplicates(lesson, draft));
  let [added, merged] = [0, 0];

  for (const { row, lessons: drafts, credit } of teachings) {
    if (rows.has(row)) continue;
    rows.add(row);
    for (const used of credit?.lessons ?? []) {
      const lesson = byContent.get(idOf(used));
      if (lesson && credit) lesson[credit.count]++;
    }
    for (const draft of drafts) {
      const twin = twinOf(draft);
      if (twin) {
        twin.sources.push(row);
        merged++;
      } else {
        lessons.push({ id: idOf(draft), ...draft, helpful: 0, harmful: 0, sources: [row] });
        index.add(wordsOf(draft));
        added++;
      }
    }
  }
  return { added, merged, evicted: evict(library, capacity) };
}
