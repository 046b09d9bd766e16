import { binomialCdf } from '../../src/stats/binomial.ts';

/** A sample as a vote sees it. `answer` is its normalised key, or nothing if it was empty. */
export interface Drawn {
  answer: string | undefined;
  right: boolean;
  usd: number;
}

/** The state of a vote after each draw: the two highest counts, and how many equal answers came last. */
interface Count {
  drawn: number;
  first: number;
  second: number;
  streak: number;
}

export interface Rule {
  family: string;
  setting: string;
  max: number;
  stops(count: Count): boolean;
}

const CAPS = [3, 5, 8, 10, 16, 32, 64];

/** The published stopping rules, over a grid of their settings, for a model with `samples` draws to give. */
export function rivalRules(samples: number): Rule[] {
  const caps = CAPS.filter((cap) => cap <= samples);
  const grid = (
    family: string,
    values: number[],
    stops: (count: Count, value: number) => boolean,
  ): Rule[] => [
    { family, setting: 'one call', max: 1, stops: () => false },
    ...values.flatMap((value) =>
      caps.map((max) => ({
        family,
        setting: `${value}, at most ${max}`,
        max,
        stops: (count: Count) => stops(count, value),
      })),
    ),
  ];
  const beliefs = Array.from({ length: samples + 1 }, (_, a) =>
    Array.from({ length: a + 1 }, (_, b) => binomialCdf(a, a + b + 1, 0.5)),
  );
  return [
    ...[1, 2, 4, 6, ...caps].map((max) => ({
      family: 'Fixed majority',
      setting: `${max}`,
      max,
      stops: () => false,
    })),
    ...grid(
      'Adaptive-Consistency',
      [0.7, 0.8, 0.85, 0.9, 0.95, 0.99],
      ({ first, second }, threshold) => (beliefs[first]?.[second] ?? 0) > threshold,
    ),
    ...grid('ESC', [2, 3, 4, 5, 8], ({ drawn, streak }, window) => drawn % window === 0 && streak >= window),
    ...grid('Ahead-by-k', [1, 2, 3, 4, 5, 6], ({ first, second }, margin) => first - second >= margin),
  ];
}

/** Whether each rule ends on a right answer, and what it pays, on one order of one question's samples. */
export function playRules(
  rules: readonly Rule[],
  order: readonly Drawn[],
): { right: boolean; usd: number }[] {
  const votes = new Map<string, number>();
  let [first, second, streak, usd] = [0, 0, 0, 0];
  let leader: Drawn | undefined;
  const states = order.map((sample, index) => {
    usd += sample.usd;
    streak = sample.answer === undefined ? 0 : sample.answer === order[index - 1]?.answer ? streak + 1 : 1;
    if (sample.answer !== undefined) {
      const count = (votes.get(sample.answer) ?? 0) + 1;
      votes.set(sample.answer, count);
      if (sample.answer === leader?.answer) first = count;
      else if (count > first) [second, first, leader] = [first, count, sample];
      else second = Math.max(second, count);
    }
    return { drawn: index + 1, first, second, streak, usd, right: leader?.right ?? false };
  });
  return rules.map(
    ({ max, stops }) =>
      states.find((state) => state.drawn >= max || stops(state)) ?? states.at(-1) ?? { right: false, usd: 0 },
  );
}
