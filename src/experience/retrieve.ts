import { estimateTokens } from '../core/cost.ts';
import type { FrozenLesson } from '../protocol/types.ts';
import { TextIndex } from '../stats/text-index.ts';

/** The most lessons in one prompt, whatever the token budget. */
const MOST_LESSONS = 32;

const lineOf = ({ zone, text }: FrozenLesson) => `- ${zone === 'warning' ? 'Beware: ' : ''}${text}`;

/** Returns a function that gives the lessons most relevant to a query, best first, within a token budget. */
export function lessonFinder<Lesson extends FrozenLesson>(
  lessons: readonly Lesson[],
): (query: string, tokenBudget: number) => Lesson[] {
  const index = new TextIndex(lessons.map(({ text, cue = '' }) => `${text} ${cue}`));
  return (query, tokenBudget) => {
    let left = tokenBudget;
    return index.search(query, MOST_LESSONS).flatMap((position) => {
      const lesson = lessons[position];
      const tokens = lesson ? estimateTokens(lineOf(lesson)) : 0;
      if (!lesson || tokens > left) return [];
      left -= tokens;
      return [lesson];
    });
  };
}

/** The text that goes before the task. The best lesson comes last, nearest to it. */
export function formatLessons(lessons: readonly FrozenLesson[]): string {
  return lessons.length === 0
    ? ''
    : `Lessons from earlier tasks:\n${lessons.map(lineOf).reverse().join('\n')}\n\n`;
}
