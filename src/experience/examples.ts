import { asText, type JsonObject } from '../core/json.ts';
import type { Example } from '../protocol/types.ts';
import { TextIndex } from '../stats/text-index.ts';

/** The words of an instance's visible fields, by which examples and lessons are found. */
export function queryOf(fields: JsonObject): string {
  return Object.values(fields).map(asText).join(' ');
}

/** Returns a function that gives the `count` examples most like an input, the nearest last: by `ranking`, or by words. */
export function exampleFinder(
  pool: readonly Example[],
): (fields: JsonObject, count: number, ranking?: number[]) => Example[] {
  const index = new TextIndex(pool.map(({ input }) => queryOf(input)));
  return (fields, count, ranking) => {
    const found = new Set(ranking?.slice(0, count) ?? index.search(queryOf(fields), count));
    for (let filler = 0; found.size < Math.min(count, pool.length); filler++) found.add(filler);
    return [...found].reverse().flatMap((position) => pool[position] ?? []);
  };
}

/** Reorders examples so that different answers take turns, and any first few are varied. */
export function interleavedByAnswer(examples: readonly Example[]): Example[] {
  const seen = new Map<string, number>();
  return examples
    .map((example) => {
      const turn = seen.get(example.answer) ?? 0;
      seen.set(example.answer, turn + 1);
      return { example, turn };
    })
    .sort((a, b) => a.turn - b.turn)
    .map(({ example }) => example);
}
