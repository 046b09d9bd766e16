import { estimateTokens } from '../core/cost.ts';
import type { Example, FrozenLesson } from '../protocol/types.ts';
import { TextIndex } from '../stats/text-index.ts';
import { queryOf } from './examples.ts';

/** The most lessons in one prompt, whatever the token budget. */
const MOST_LESSONS = 32;
/** What a chat template adds to a user turn and its reply. */
const TOKENS_AROUND_TURNS = 10;
/** The share of a budget that advice may take while worked cases still fit. */
const ADVICE_SHARE = 1 / 4;

const lineOf = ({ zone, text }: FrozenLesson) => `- ${zone === 'warning' ? 'Beware: ' : ''}${text}`;

function workedCaseOf({ input, answer }: FrozenLesson): Example | undefined {
  return input === undefined || answer === undefined ? undefined : { input, answer };
}

/** The words by which a lesson is found. */
export function wordsOf({ text = '', cue = '', input = {} }: FrozenLesson): string {
  return `${text} ${cue} ${queryOf(input)}`;
}

/** About what a lesson adds to a prompt. `framing` is what the task's template adds to a case's fields. */
export function tokensOf(lesson: FrozenLesson, framing = 0): number {
  const worked = workedCaseOf(lesson);
  return (
    (lesson.text ? estimateTokens(lineOf(lesson)) : 0) +
    (worked ? estimateTokens(queryOf(worked.input) + worked.answer) + framing + TOKENS_AROUND_TURNS : 0)
  );
}

/** Returns a function that gives the lessons most relevant to a query, best first, within a token budget. */
export function lessonFinder<Lesson extends FrozenLesson>(
  lessons: readonly Lesson[],
): (query: string, tokenBudget: number, framing?: number, ranking?: number[]) => Lesson[] {
  const index = new TextIndex(lessons.map(wordsOf));
  return (query, tokenBudget, framing, ranking) => {
    const positions = ranking?.slice(0, MOST_LESSONS) ?? index.search(query, MOST_LESSONS);
    const ranked = positions.flatMap((position) => lessons[position] ?? []);
    const taken = new Set<Lesson>();
    let left = tokenBudget;
    for (let leftForAdvice of [tokenBudget * ADVICE_SHARE, tokenBudget]) {
      for (const lesson of ranked) {
        const tokens = tokensOf(lesson, framing);
        const adviceTokens = workedCaseOf(lesson) ? 0 : tokens;
        if (taken.has(lesson) || tokens > left || adviceTokens > leftForAdvice) continue;
        taken.add(lesson);
        left -= tokens;
        leftForAdvice -= adviceTokens;
      }
    }
    return ranked.filter((lesson) => taken.has(lesson));
  };
}

/**
 * How lessons stand in a prompt: their advice as a list, and their cases as turns, which small models follow far
 * better than a list. The best of each comes last, nearest to the task.
 */
export function layOutLessons(lessons: readonly FrozenLesson[]): { advice: string; cases: Example[] } {
  const bestLast = lessons.toReversed();
  const lines = bestLast.filter(({ text }) => text).map(lineOf);
  return {
    advice: lines.length === 0 ? '' : `Lessons from earlier tasks:\n${lines.join('\n')}\n\n`,
    cases: bestLast.flatMap((lesson) => workedCaseOf(lesson) ?? []),
  };
}
