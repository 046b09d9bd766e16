import type { TokenLogprobs } from '../model/types.ts';

/** The two labels of a binary question. Confidence is the probability of `choice`. */
export interface Labels {
  choice: string;
  other: string;
}

type Side = keyof Labels;

const WORD = /[\p{L}\p{N}]+/gu;
const YES = new Set(['true', 'yes', 'correct', 'sufficient']);
const NO = new Set(['false', 'no', 'incorrect', 'insufficient']);

/** Tokens come as `A`, ` A` and `(A`. A single letter keeps its case, because "a" is an article. */
function sideOf(token: string, labels: Labels): Side | undefined {
  const word = token.match(WORD)?.join('') ?? '';
  const same = (label: string) =>
    label.length > 1 ? word.toLowerCase() === label.toLowerCase() : word === label;
  if (same(labels.choice)) return 'choice';
  return same(labels.other) ? 'other' : undefined;
}

function afterReasoning(tokens: TokenLogprobs[]): TokenLogprobs[] {
  const text = tokens.map(({ token }) => token).join('');
  const tag = [...text.matchAll(/<(\/?)think(?:ing)?>/gi)].at(-1);
  if (!tag) return tokens;
  if (tag[1] !== '/') return [];
  let end = 0;
  return tokens.filter(({ token }) => {
    end += token.length;
    return end > tag.index + tag[0].length;
  });
}

function shareAt({ token, logprob, top }: TokenLogprobs, labels: Labels): number | undefined {
  const listed = top.some((entry) => entry.token === token) ? top : [{ token, logprob }, ...top];
  const mass = { choice: 0, other: 0, neither: 0 };
  for (const entry of listed) mass[sideOf(entry.token, labels) ?? 'neither'] += Math.exp(entry.logprob);
  if (!(mass.choice + mass.other > 0)) return undefined;
  // A label that is not listed has at most the unlisted mass, and no more than the least likely token listed.
  const least = listed.length > 1 ? Math.min(...listed.map((entry) => Math.exp(entry.logprob))) : 1;
  const unlisted = Math.min(least, Math.max(0, 1 - mass.choice - mass.other - mass.neither));
  const choice = mass.choice || unlisted;
  return choice / (choice + (mass.other || unlisted));
}

/** P(choice) / (P(choice) + P(other)) where the model wrote a label, or else where it first could have. */
export function confidenceFromLogprobs(logprobs: TokenLogprobs[], labels: Labels): number | undefined {
  const tokens = afterReasoning(logprobs);
  const written = tokens.find(({ token }) => sideOf(token, labels));
  const position = written ?? tokens.find(({ token }) => token.match(WORD));
  return position && shareAt(position, labels);
}

/** The side that a reply takes: by its first label, or else by a first word such as "True" or "No". */
export function sideFromText(text: string, labels: Labels): Side | undefined {
  const withoutArticles = text.replace(/\bA (?!is\b|because\b|true\b)(?=[a-z])/g, '');
  const words = withoutArticles.match(WORD) ?? [];
  const labelled = words.map((word) => sideOf(word, labels)).find((side) => side !== undefined);
  if (labelled) return labelled;
  const first = words[0]?.toLowerCase() ?? '';
  if (YES.has(first)) return 'choice';
  if (NO.has(first)) return 'other';
  return words.length === 1 ? sideOf(first.toUpperCase(), labels) : undefined;
}

/** The first number as a probability: 0.8, 80, 80% and 8/10 are the same. */
export function statedProbability(text: string): number | undefined {
  const found = /(-?(?:\d+(?:\.\d+)?|\.\d+)) ?(?:(%|percent)|(?:\/|out of) ?([1-9]\d*))?/.exec(text);
  if (!found) return undefined;
  const value = Number(found[1]);
  const scale = found[3] ? Number(found[3]) : found[2] || value > 1 ? 100 : 1;
  return Math.min(1, Math.max(0, value / scale));
}
