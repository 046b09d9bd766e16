import { excerpt } from '../core/format.ts';
import type { JsonObject } from '../core/json.ts';
import { stripReasoning } from '../core/reasoning.ts';
import type { Message, Reply } from '../model/types.ts';
import type { FrozenLesson } from '../protocol/types.ts';
import { termsOf } from '../stats/text-index.ts';
import { queryOf } from './examples.ts';

const LONGEST_ADVICE = 320;
const FEWEST_WORDS = 5;
/** A run of this many words from the request is an echo of it. */
const ECHO_WORDS = 8;
const CHATTER = /^(?:sorry|sure|as an ai|here(?: is|'s|’s)|i(?:'m|’m| am| cannot| can't| can’t| apologi))/i;
/** Small models tend to describe the task, where advice says what to do, or when. */
const ADVISING = /\b(?:when|whenever|if|always|never|avoid|prefer|use|check|do not|don['’]t)\b/i;

const INSTRUCTION =
  'Write one sentence of advice that would lead to the right answer on similar tasks. ' +
  'Begin with "When", and name the sign to look for and what to do then. Reply with that sentence alone.';

/** What happened on one training row. */
export interface Episode {
  /** The task as the model saw it, without lessons. */
  task: string;
  input: JsonObject;
  /** A right answer, if one is known. */
  answer: string | undefined;
  /** Whether answers come from a fixed list. */
  isLabel: boolean;
  /** An answer that was rejected, and the critique of it. */
  mistake: { answer: string; critique: string } | undefined;
}

export function distillationPrompt({ task, answer, mistake }: Episode): Message[] {
  const parts = [
    `A model was given this task:\n${task}`,
    mistake && `It answered:\n${mistake.answer || '(nothing)'}\n\nThat was rejected: ${mistake.critique}`,
    answer !== undefined && `A right answer:\n${answer}`,
    INSTRUCTION,
  ];
  return [{ role: 'user', content: parts.filter(Boolean).join('\n\n') }];
}

const phraseOf = (words: readonly string[]) => ` ${words.join(' ')} `;

function echoes(words: readonly string[], source: string): boolean {
  const phrase = phraseOf(termsOf(source));
  const length = Math.min(ECHO_WORDS, words.length);
  return words.slice(length - 1).some((_, at) => phrase.includes(phraseOf(words.slice(at, at + length))));
}

/** The advice in a reply, unless it is cut off, chatter, a description, an echo, a loop or about something else. */
export function adviceIn({ text, finish }: Reply, episode: Episode): string | undefined {
  const { task, input, answer = '', isLabel, mistake } = episode;
  const advice = stripReasoning(text)
    .replace(/^(?:[-*] +)?(?:\**(?:advice|lesson|rule)\**:\**\s*)?/i, '')
    .replace(/^"([^"]*)"$/, '$1');
  if (finish !== 'stop' || advice.length > LONGEST_ADVICE || advice.includes('\n')) return undefined;
  const words = termsOf(advice);
  if (words.length < FEWEST_WORDS || new Set(words).size < words.length / 2) return undefined;
  if (CHATTER.test(advice) || !ADVISING.test(advice)) return undefined;
  if (echoes(words, INSTRUCTION) || echoes(words, task)) return undefined;
  const given = new Set(termsOf(`${queryOf(input)} ${answer} ${mistake?.answer} ${mistake?.critique}`));
  if (words.every((word) => given.has(word))) return undefined;
  const isOnTopic =
    isLabel && answer
      ? phraseOf(words).includes(phraseOf(termsOf(answer)))
      : words.some((word) => given.has(word) && !/^[a-z]{1,3}$/.test(word));
  return isOnTopic ? advice : undefined;
}

/** The lessons of an episode. They need no model: `advice`, if a model gave any, only improves on them. */
export function lessonsOf({ input, answer, mistake }: Episode, advice: string | undefined): FrozenLesson[] {
  const cue = excerpt(queryOf(input), LONGEST_ADVICE);
  const lessons: FrozenLesson[] = answer === undefined ? [] : [{ zone: 'golden', input, answer }];
  if (advice) lessons.push({ zone: mistake ? 'warning' : 'golden', text: advice, cue });
  else if (mistake) {
    const given = mistake.answer ? `"${excerpt(mistake.answer)}"` : 'the reply';
    const text = `For "${excerpt(cue, 100)}", ${given} was rejected: ${excerpt(mistake.critique, 160)}`;
    lessons.push({ zone: 'warning', text, ...(cue.length > 100 && { cue }) });
  }
  return lessons;
}
