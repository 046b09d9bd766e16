import { pick, type Random, randomInteger, seededRandom } from '../../src/core/random.ts';
import type { ChatAnswer, ChatBody } from './chat-server.ts';

/** Reasoning tokens, and the share of hard rows that they solve, at each `reasoning_effort`. */
const EFFORTS: Record<string, { tokens: number; solves: number }> = {
  none: { tokens: 0, solves: 0 },
  low: { tokens: 80, solves: 0.5 },
  medium: { tokens: 400, solves: 1 },
};

const WORDS = 'a customer asked us to check this figure again before Friday'.split(' ');

/** Each row has a note of 10 to 60 words, which changes nothing but the length of its prompt. */
export const sums = (count: number, first = 0) =>
  Array.from({ length: count }, (_, at) => {
    const [n, random] = [first + at, seededRandom('note', first + at)];
    const note = Array.from({ length: randomInteger(random, 10, 60) }, () => pick(random, WORDS)).join(' ');
    return { id: `${n}`, note, n: `${n}`, twice: `${2 * n}` };
  });

export const SUMS = {
  name: 'sums',
  taskTemplate: 'Double this number, and reply with the result alone.\n{{note}}: {{n}}',
  verifier: { rules: [{ type: 'equals' as const, fieldRef: 'twice' }] },
};

/** A simulated model that reasons unless told not to, and bills for it. On a hard row that it fails, it guesses. */
export function reasoningService(hardShare: number) {
  const sampling: Random = seededRandom('sampling');
  const reasonedOn = new Set<number>();
  const isHard = (n: number) => seededRandom('hard', n)() < hardShare;

  function handler({ messages, reasoning_effort = 'medium', temperature }: ChatBody): ChatAnswer {
    const n = Number(/(\d+)\s*$/.exec(messages.at(-1)?.content ?? '')?.[1]);
    const { tokens = 0, solves = 0 } = EFFORTS[String(reasoning_effort)] ?? {};
    if (tokens > 0) reasonedOn.add(n);
    const guess = temperature === 0 ? seededRandom('guess', n)() : sampling();
    const isRight = !isHard(n) || seededRandom('depth', n)() < solves;
    const usage = {
      prompt_tokens: Math.ceil(JSON.stringify(messages).length / 4),
      completion_tokens: tokens + 2,
      completion_tokens_details: { reasoning_tokens: tokens },
    };
    return { text: `${2 * n + (isRight ? 0 : 1 + Math.floor(guess * 20))}`, usage };
  }

  return { handler, isHard, reasonedOn };
}
