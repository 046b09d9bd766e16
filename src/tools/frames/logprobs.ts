import { isRecord, own } from '../../core/json.ts';
import type { TokenLogprobs } from '../../model/types.ts';
import { firstAt } from './frame.ts';

type Alternative = TokenLogprobs['top'][number];

/** From `[{ token, logprob }]` or `{ TOKEN: logprob }`. */
function alternativesIn(value: unknown): Alternative[] {
  const pairs = Array.isArray(value)
    ? value.map((entry) => [own(entry, 'token'), own(entry, 'logprob')])
    : Object.entries(isRecord(value) ? value : {});
  return pairs.flatMap(([token, logprob]) =>
    typeof token === 'string' && typeof logprob === 'number' ? [{ token, logprob }] : [],
  );
}

function positionOf(top: Alternative[]): TokenLogprobs[] {
  return top
    .toSorted((a, b) => b.logprob - a.logprob)
    .slice(0, 1)
    .map((likeliest) => ({ ...likeliest, top }));
}

function readPosition(entry: unknown): TokenLogprobs[] {
  const [written] = alternativesIn([entry]);
  const listed = firstAt(entry, ['top', 'top_logprobs', 'topLogprobs']);
  return written
    ? [{ ...written, top: alternativesIn(listed) }]
    : positionOf(alternativesIn(listed ?? entry));
}

function readOne(value: unknown, text: string): TokenLogprobs[] {
  const list = firstAt(value, ['content', 'logprobs', 'top_logprobs']) ?? value;
  if (!Array.isArray(list) || own(value, 'token') !== undefined) return readPosition(value);
  const positions = list.flatMap(readPosition);
  // Bare tokens that do not spell the reply are the alternatives for its first token.
  const spelled = positions.map(({ token }) => token).join('');
  const areAlternatives = positions.every(({ top }) => top.length === 0) && !text.includes(spelled.trim());
  return areAlternatives ? positionOf(alternativesIn(positions)) : positions;
}

/** Logprobs in our shape, OpenAI's (chat or completions), or as a map from token to logprob. */
export function readLogprobs(values: unknown[], text: string): TokenLogprobs[] {
  return values.flatMap((value) => readOne(value, text));
}
